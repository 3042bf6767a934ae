"""Where a queue is: beside its results, so that a job and its results end in one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from omop_ensemble.db.base import Database
from omop_ensemble.db.connect import Address, open_database
from omop_ensemble.db.templates import render
from omop_ensemble.errors import CdmError, InputError, require_known_format

FORMAT_VERSION = 1
_SUFFIX = "_jobs"
_MAX_NAME_BYTES = 63  # Postgres cuts longer names short


@dataclass(frozen=True)
class QueueSchema:
    db: Database
    results_schema: str

    def __post_init__(self) -> None:
        if len(self.name.encode()) > _MAX_NAME_BYTES:
            raise InputError(f"'{self.name}' is too long a name. Give a shorter --results-schema.")

    @property
    def name(self) -> str:
        return self.results_schema.lower() + _SUFFIX

    def sql(self, name: str) -> str:
        """One of its tables, views or functions."""
        return self.db.quote(self.name, name)

    def run(self, template: str, **values: object) -> list[tuple[Any, ...]]:
        queue = self.db.quote(self.name)
        return self.db.rows(render(self.db, f"jobs/{template}.sql", queue=queue, **values))

    def is_installed(self) -> bool:
        return bool(
            self.db.rows(
                f"SELECT 1 FROM pg_views WHERE schemaname = {self.db.literal(self.name)} "
                "AND viewname = 'job_status'"
            )
        )

    def check(self) -> None:
        if not self.is_installed():
            raise InputError(
                f"{self.db.label} has no queue {self.name}. Create it with "
                "`omop-ensemble jobs install`, or give the --results-schema that has one."
            )
        with self.as_submitter():
            found = self.db.scalar(f"SELECT format_version FROM {self.sql('settings')}")
        require_known_format(f"The queue {self.name}", found, FORMAT_VERSION)

    def require_owner(self) -> None:
        [(owner, is_ours)] = self.db.rows(
            "SELECT relowner::regrole::text, pg_has_role(relowner, 'USAGE') FROM pg_class "
            f"WHERE oid = {self.db.literal(self.sql('job'))}::regclass"
        )
        if not is_ours:
            raise InputError(f"Only the queue's owner may do this. Connect as {owner}.")

    @contextmanager
    def as_submitter(self) -> Iterator[None]:
        """Names the missing grant, where Postgres denies permission."""
        try:
            yield
        except CdmError:
            role = self.db.scalar("SELECT current_user")
            raise InputError(
                f"The role {role} may not use the queue {self.name}. Its owner can allow it: "
                f"omop-ensemble jobs install --submitter {role}"
            ) from None


def connect(address: Address | None) -> Database:
    if not address:
        raise InputError("Say where the queue is, with --results or, if it is beside it, --cdm.")
    if not str(address).startswith(("postgresql:", "postgres:", "postgresql+")):
        raise InputError(
            "A queue needs Postgres: give its URL as --results. With DuckDB alone, schedule the "
            "plain commands, such as `omop-ensemble score --only-new`."
        )
    return open_database(address)


@contextmanager
def open_queue(address: Address | None, results_schema: str) -> Iterator[QueueSchema]:
    with connect(address) as db:
        schema = QueueSchema(db, results_schema)
        schema.check()
        yield schema
