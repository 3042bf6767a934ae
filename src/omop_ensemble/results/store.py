"""One results schema in one database. Only tables with our prefix are ever touched."""

from collections.abc import Iterable
from datetime import UTC, datetime

import pandas as pd
import pyarrow as pa

from omop_ensemble.db.base import Database, schema_among
from omop_ensemble.errors import InputError, require_known_format
from omop_ensemble.results.schema import FORMAT_VERSION, PREFIX, TABLES, stored_schema

ABANDONED = "Its process ended, or lost its connection."
_CDM_SIGNS = ({"person", "observation_period"}, {"concept", "concept_ancestor"})


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


class Store:
    def __init__(self, db: Database, schema: str) -> None:
        self.db = db
        catalog = db.catalog()
        self.schema = schema_among(catalog, schema) or schema.lower()
        self._found = catalog.get(self.schema, {})
        if any(signs <= self._found.keys() for signs in _CDM_SIGNS):
            raise InputError(
                f"The schema {self.schema} holds a CDM, which is only ever read. "
                "Give --results-schema another name."
            )
        if self.has("run"):
            newest = db.scalar(f"SELECT MAX(format_version) FROM {self.table('run')}")
            require_known_format(f"The schema {self.schema}", newest or 0, FORMAT_VERSION)

    def table(self, name: str) -> str:
        return self.db.quote(self.schema, PREFIX + name)

    def has(self, name: str) -> bool:
        return PREFIX + name in self._found

    def create_missing(self) -> None:
        """Where nothing is missing, a role needs no right to create."""
        if not self.db.has_schema(self.schema):
            self.db.execute(f"CREATE SCHEMA IF NOT EXISTS {self.db.quote(self.schema)}")
        for name in TABLES:
            if not self.has(name):
                self.db.create_table(self.table(name), stored_schema(name))
        self._found = self.db.catalog()[self.schema]

    def insert(self, run_id: str, name: str, rows: pd.DataFrame) -> None:
        if len(rows):
            table = pa.Table.from_pandas(rows, TABLES[name], preserve_index=False)
            run_ids = pa.repeat(run_id, len(table))
            self.db.append(self.table(name), table.add_column(0, "run_id", run_ids))

    def discard(self, run_id: str, names: Iterable[str]) -> None:
        """Takes back what was inserted into these tables since the transaction began."""
        self.db.roll_back()
        for name in names:
            self.db.take_back_run(self.table(name), run_id)

    def end_run(self, run_id: str, status: str, error: str | None = None) -> None:
        text = self.db.literal
        values = {"status": text(status), "error": text(error), "finished_at": text(now())}
        self.db.update_run(self.table("run"), run_id, values, where="status = 'running'")

    def abandoned_runs(self) -> list[str]:
        """Those stored as `running` whose lock is free, so that no session is at work on them."""
        sql = f"SELECT run_id FROM {self.table('run')} WHERE status = 'running'"
        free = []
        for (run_id,) in self.db.rows(sql) if self.has("run") else ():
            if self.db.claim(run_id):
                self.db.release(run_id)
                free.append(run_id)
        # One that has just finished is free too, so look again.
        return [run_id for (run_id,) in self.db.rows(sql) if run_id in free] if free else []

    def select(self, name: str, run_id: str | None = None) -> pd.DataFrame:
        """The rows of one run or of all, with their run_id."""
        schema = stored_schema(name)
        rows = schema.empty_table()
        if self.has(name):
            columns = ", ".join(map(self.db.quote, schema.names))
            where = "" if run_id is None else f"WHERE run_id = {self.db.literal(run_id)}"
            rows = self.db.read(f"SELECT {columns} FROM {self.table(name)} {where}", schema)
        return rows.to_pandas(date_as_object=False)
