"""A job's way from `queued` to `succeeded` or `failed`.

A worker holds a lock on its job. The lock ends with its session, so a running job whose lock is
free has lost its worker. Should that worker still be computing, it can no longer end the job:
only the current attempt can, and the results commit only together with that.
"""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from omop_ensemble.jobs.schema import QueueSchema

Retry = Literal["now", "later", "never"]
LOST = "Its worker ended, or lost its connection."


@dataclass(frozen=True)
class Job:
    job_id: int
    attempt: int
    kind: str
    name: str
    registry_id: int
    as_of: date | None
    only_new: bool
    recalibrate: bool


class SupersededError(Exception):
    """The job was given to another worker while this one computed."""


class Queue:
    def __init__(self, schema: QueueSchema) -> None:
        self._schema, self._db = schema, schema.db

    def due(self) -> list[int]:
        return [job_id for (job_id,) in self._schema.run("next")]

    def has_queued(self) -> bool:
        """Whether any job waits, due or not."""
        sql = f"SELECT EXISTS (SELECT FROM {self._schema.sql('job')} WHERE status = 'queued')"
        return self._db.scalar(sql)

    def claim(self, job_id: int) -> bool:
        return self._db.claim(self._lock(job_id))

    def release(self, job_id: int) -> None:
        self._db.release(self._lock(job_id))

    def end_lost_attempt(self, job_id: int) -> str | None:
        """For a claimed job. Gives its new status, if it was left running."""
        attempt = f"(SELECT attempts FROM {self._schema.sql('job')} WHERE job_id = {job_id})"
        return self._end("fail", job_id, attempt, error=LOST, retry="now")

    def start(self, job_id: int, worker: str) -> Job | None:
        """For a claimed job. None if it is no longer due."""
        started = self._schema.run("start", job_id=job_id, worker=worker)
        return Job(*started[0]) if started else None

    def note_stage(self, job: Job, stage: str) -> None:
        self._db.execute(
            f"UPDATE {self._schema.sql('attempt')} SET stage = {self._db.literal(stage)} "
            f"WHERE job_id = {job.job_id} AND attempt = {job.attempt} AND finished_at IS NULL"
        )

    def succeed(self, job: Job, run_id: str, new_model: str | None) -> None:
        """To be called inside the transaction that holds the job's results."""
        if not self._end("succeed", job.job_id, job.attempt, run_id=run_id, new_model=new_model):
            raise SupersededError

    def fail(self, job: Job, error: str, retry: Retry) -> str | None:
        """Gives the job's new status; None if this attempt had ended already."""
        return self._end("fail", job.job_id, job.attempt, error=error, retry=retry)

    def _end(self, template: str, job_id: int, attempt: int | str, **values: object) -> str | None:
        ended = self._schema.run(template, job_id=job_id, attempt=attempt, **values)
        return ended[0][0] if ended else None

    def _lock(self, job_id: int) -> str:
        return f"job {self._schema.name} {job_id}"
