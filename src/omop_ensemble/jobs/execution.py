"""One attempt at one job: the workflow that the plain command would call."""

from dataclasses import replace
from typing import Any

from omop_ensemble.jobs.queue import Job, Queue
from omop_ensemble.jobs.registry import Registry, zipped
from omop_ensemble.jobs.schema import QueueSchema
from omop_ensemble.model_file.model import TrainedModel
from omop_ensemble.results.recording import Recording
from omop_ensemble.workflows.run import run
from omop_ensemble.workflows.score import score
from omop_ensemble.workflows.stages import Watcher
from omop_ensemble.workflows.validate import validate


class _StageNotes(Watcher):
    def __init__(self, queue: Queue, job: Job) -> None:
        self.queue, self.job = queue, job

    def started(self, stage: str) -> None:
        self.queue.note_stage(self.job, stage)


def execute(job: Job, schema: QueueSchema, options: dict[str, Any]) -> None:
    """`options` are the fields of `Places`."""
    entry = Registry(schema).entry(job.registry_id)

    def end_job(record: Recording, model: TrainedModel | None) -> None:
        committing, new_name = replace(schema, db=record.store.db), None
        if model:
            # Always a new name: no job can change the model that a schedule uses.
            new_name = f"{job.name.partition('@')[0]}@{job.job_id}"
            Registry(committing).add(new_name, replace(entry, study=None, model=zipped(model)))
        Queue(committing).succeed(job, record.run_id, new_name)

    shared: dict[str, Any] = options | {
        "before_commit": end_job,
        "watcher": _StageNotes(Queue(schema), job),
    }
    if job.kind == "run":
        run(entry.study_file(), **shared)
        return
    trained, shared = entry.trained(job.name), shared | {"allow_sql": entry.allow_sql}
    if job.kind == "score":
        score(trained, as_of=job.as_of, only_new=job.only_new, return_rows=False, **shared)
    else:
        validate(trained, recalibrate=job.recalibrate, **shared)
