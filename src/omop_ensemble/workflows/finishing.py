"""The start and the end that runs, validations and scorings share."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from omop_ensemble.files import flush, owner_only, replacing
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
        owner_only(),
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
    with ExitStack() as committing, ExitStack() as files:
        if model and model_path:
            with stage("model file"):
                draft = files.enter_context(replacing(model_path))
                write_model(model, draft)
                flush(draft)
        with stage("results"):
            record.add(tables)
        record.add(rows.timing_rows(stage.seconds))
        if places.before_commit:
            places.before_commit(record, model)
        committing.enter_context(_uninterrupted())
        record.commit()
        if model_path and model_path.exists():
            _set_aside(model_path, record.run_id, leaving_it=model is not None)
    try:
        with stage("report"):
            return reported(record.store, record.run_id, places.folder, tables)
    except OSError as error:
        raise OSError(
            f"Run {record.run_id} is stored, but its report is not: {error.strerror or error}. "
            "`omop-ensemble report` writes it."
        ) from error


def _set_aside(earlier: Path, run_id: str, leaving_it: bool) -> None:
    """It may be the only copy of a model in use. Left in place, it is replaced in one step."""
    aside = earlier.with_stem(f"{earlier.stem}-before-{run_id}")
    # Not a copy: the run is committed, and a full disk must not cost it its model.
    if leaving_it:
        with suppress(OSError):  # some disks have no links
            aside.hardlink_to(earlier)
    if not aside.exists():
        earlier.rename(aside)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C waits, so that it cannot part a committed run from its model file."""
    is_main = threading.current_thread() is threading.main_thread()  # no other thread hears it
    heard: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: heard.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
        if is_main and signal.getsignal(number) is not None
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if heard:
            signal.raise_signal(heard[0])
