"""The start and the end that runs, validations and scorings share."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from omop_ensemble.files import replacing
from omop_ensemble.model_file.archive import write_model
from omop_ensemble.model_file.model import TrainedModel
from omop_ensemble.reporting.notebook import Reported
from omop_ensemble.results import rows
from omop_ensemble.results.recording import Recording, recording
from omop_ensemble.study.file import StudyFile
from omop_ensemble.workflows.places import Places
from omop_ensemble.workflows.report import reported
from omop_ensemble.workflows.stages import Stages


@contextmanager
def started(kind: str, study_file: StudyFile, places: Places) -> Iterator[Recording]:
    with (
        places.thread_limit(),
        places.open_results() as store,
        recording(store, kind, study_file, places.cdm_label) as record,
        study_file.locating(),
    ):
        yield record


def finish(
    record: Recording,
    places: Places,
    stage: Stages,
    tables: rows.Tables,
    model: TrainedModel | None = None,
    model_path: Path | None = None,
) -> Reported:
    """Commits the results with the status `succeeded`. Only then do the files appear."""
    with ExitStack() as files:
        if model and model_path:
            with stage("model file"):
                write_model(model, files.enter_context(replacing(model_path)))
        with stage("results"):
            record.add(tables)
        record.add(rows.timing_rows(stage.seconds))
        if places.before_commit:
            places.before_commit(record, model)
        record.commit()
    with stage("report"):
        return reported(record.store, record.run_id, places.folder, tables)
