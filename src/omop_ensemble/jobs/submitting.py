"""What a submitter may do: add a job, and see how jobs are getting on."""

from datetime import date
from typing import Any

from omop_ensemble.errors import InputError, QueryError
from omop_ensemble.jobs.schema import QueueSchema

LISTED = ("job_id", "kind", "name", "as_of", "status", "attempts", "seconds", "run_id", "new_model")


def submit(
    schema: QueueSchema,
    kind: str,
    name: str,
    as_of: date | None = None,
    only_new: bool = False,
    recalibrate: bool = False,
) -> int:
    db = schema.db
    if kind.strip().lower() == "score":
        as_of = as_of or date.today()  # the user's today; our session keeps UTC
    arguments = ", ".join(map(db.literal, (kind, name, as_of, only_new, recalibrate)))
    try:
        with schema.as_submitter():
            return db.scalar(f"SELECT {schema.sql('submit')}({arguments})")
    except QueryError as error:
        if db.is_usable():  # the function refused
            raise InputError(error.cause) from None
        raise


def latest_jobs(schema: QueueSchema, count: int) -> list[tuple[Any, ...]]:
    """The columns of `LISTED` and then the error, oldest job first."""
    with schema.as_submitter():
        return schema.db.rows(
            f"SELECT {', '.join(LISTED)}, error FROM {schema.sql('job_status')} "
            f"ORDER BY job_id DESC LIMIT {count}"
        )[::-1]
