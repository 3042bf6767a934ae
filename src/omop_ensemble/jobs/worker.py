"""Taking jobs from a queue, one at a time."""

import logging
import os
import socket
import time
import traceback
from contextlib import suppress
from typing import Any

import psycopg2

from omop_ensemble.db.base import Database
from omop_ensemble.errors import InputError, QueryError
from omop_ensemble.jobs.execution import execute
from omop_ensemble.jobs.queue import LOST, Job, Queue, Retry, SupersededError
from omop_ensemble.jobs.schema import QueueSchema, connect, open_queue
from omop_ensemble.results.recording import cause_of
from omop_ensemble.workflows.places import Places

POLL_SECONDS = 1
log = logging.getLogger(__name__)


class Worker:
    def __init__(self, results_schema: str, **options: Any) -> None:
        """`options` are fields of `Places`, and are tried at once so that a slip costs no job."""
        self._options: dict[str, Any] = options | {"results_schema": results_schema}
        self._places, self._results_schema = Places(**self._options), results_schema
        self._address = self._places.results or self._places.cdm
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._failures: list[Retry] = []
        with open_queue(self._address, results_schema) as schema:
            schema.require_owner()
        self._reach_databases()

    def drain(self) -> int:
        """Works until no job is queued, and gives the exit status for those that it ended."""
        with open_queue(self._address, self._results_schema) as schema:
            while True:
                if self._work(schema):
                    continue
                if not Queue(schema).has_queued():
                    break
                time.sleep(POLL_SECONDS)
        if not self._failures:
            return 0
        return 2 if set(self._failures) == {"never"} else 1

    def serve(self) -> None:
        """Works until it is stopped, and outlasts restarts of the server."""
        while True:
            try:
                with self._connect_patiently() as db:
                    schema = QueueSchema(db, self._results_schema)
                    log.info("Waiting for jobs in %s.", schema.name)
                    while True:
                        schema.check()  # it may be upgraded while we live
                        if not self._work(schema):
                            time.sleep(POLL_SECONDS)
            except QueryError as error:
                log.warning("Lost the queue, and will connect again: %s", error.cause)
                time.sleep(POLL_SECONDS)

    def _connect_patiently(self) -> Database:
        wait = POLL_SECONDS
        while True:
            try:
                return connect(self._address)
            except InputError as error:
                log.warning("%s", error)
                time.sleep(wait)
                wait = min(2 * wait, 60)

    def _work(self, schema: QueueSchema) -> bool:
        """Deals with the first due job that no other worker holds. False if there is none."""
        queue = Queue(schema)
        job_id = next(filter(queue.claim, queue.due()), None)
        if job_id is None:
            return False
        self._note_failure(job_id, queue.end_lost_attempt(job_id), LOST, "now")
        if job := queue.start(job_id, self._name):
            self._attempt(job, schema)
        queue.release(job_id)
        return True

    def _attempt(self, job: Job, schema: QueueSchema) -> None:
        log.info("Job %d: %s %s, attempt %d.", job.job_id, job.kind, job.name, job.attempt)
        queue = Queue(schema)
        try:
            execute(job, schema, self._options)
        except SupersededError:
            log.warning(
                "Job %d was taken from this worker, so its results are dropped.", job.job_id
            )
        except KeyboardInterrupt as stop:
            with suppress(QueryError):
                queue.fail(job, cause_of(stop), "now")
            raise
        except Exception as error:
            if not isinstance(error, InputError | QueryError):
                # Without its message, which could quote a patient's data.
                log.error(
                    "%s at\n%s", cause_of(error), "".join(traceback.format_tb(error.__traceback__))
                )
            cause, retry = cause_of(error), self._retry_after(error)
            self._note_failure(job.job_id, queue.fail(job, cause, retry), cause, retry)
        else:
            log.info("Job %d succeeded.", job.job_id)

    def _retry_after(self, error: Exception) -> Retry:
        """Bad input stays bad. But a database that is away is reported as bad input too."""
        if not isinstance(error, InputError) or _began_in_the_server(error):
            return "later"
        try:
            self._reach_databases()
        except InputError, QueryError:
            return "later"
        return "never"

    def _reach_databases(self) -> None:
        with self._places.open_results(), self._places.open_cdm():
            pass

    def _note_failure(self, job_id: int, status: str | None, cause: str, retry: Retry) -> None:
        if status == "failed":
            self._failures.append(retry)
            log.error("Job %d failed: %s", job_id, cause)
        elif status:
            log.warning("Job %d will be tried again: %s", job_id, cause)


def _began_in_the_server(error: BaseException | None) -> bool:
    """As a refused connection does, though the server may be back a moment later."""
    return error is not None and (
        isinstance(error, psycopg2.OperationalError) or _began_in_the_server(error.__context__)
    )
