"""Putting a CDM into a database: from files, or a synthetic one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from omop_ensemble.db.base import Database
from omop_ensemble.db.connect import Address, is_spark, local_path, open_database
from omop_ensemble.errors import InputError
from omop_ensemble.files import output_folder, owner_only
from omop_ensemble.ingest import Loaded, Progress, load_files, write_cdm
from omop_ensemble.workflows.places import Places
from omop_ensemble.workflows.stages import Stages, Watcher
lazy from omop_ensemble.synthetic import generate, load_scenario


def load(
    source: str | Path,
    into: Address,
    *,
    cdm_schema: str | None = None,
    vocab_schema: str | None = None,
    replace: bool = False,
    jobs: int | None = None,
    watcher: Watcher | None = None,
) -> Loaded:
    """Loads a folder or zip of CSV or Parquet files: all of it, or nothing."""
    stage = Stages(watcher)
    with _target(into, jobs) as db, stage("loading"):
        return load_files(
            Path(source).expanduser(),
            db,
            cdm_schema,
            vocab_schema=vocab_schema,
            replace=replace,
            progress=_by_table(stage.watcher),
        )


def synth(
    scenario: str = "opioid",
    *,
    into: Address,
    persons: int | None = None,
    seed: int = 1,
    cdm_schema: str | None = None,
    vocab_schema: str | None = None,
    replace: bool = False,
    jobs: int | None = None,
    watcher: Watcher | None = None,
) -> Loaded:
    """Writes a synthetic CDM, by default of the size that the demo uses."""
    stage = Stages(watcher)
    size = load_scenario(scenario).demo_persons if persons is None else persons
    with _target(into, jobs) as db:
        with stage("generating"):
            tables = generate(scenario, size, seed).tables
        with stage("loading"):
            return write_cdm(
                tables,
                db,
                cdm_schema,
                vocab_schema=vocab_schema,
                replace=replace,
                complete=True,
                progress=_by_table(stage.watcher),
            )


@contextmanager
def _target(into: Address, jobs: int | None) -> Iterator[Database]:
    """A DuckDB file that was not there before a failure is not there after it."""
    if not into:
        raise InputError("Say where the CDM is to go, with --into.")
    if is_spark(into):
        raise InputError(
            "Spark has no transactions to load a CDM in. Give --into a Postgres URL or a DuckDB "
            "file; `--engine spark` reads a Parquet folder where it lies."
        )
    places, path = Places(jobs=jobs), local_path(into)
    new_file = path if path and not path.exists() else None
    if new_file:
        output_folder(new_file.parent)
    with owner_only():
        db = open_database(into, writable=True, threads=places.threads)
        try:
            with db, places.thread_limit():
                yield db
        except BaseException:
            if new_file:
                new_file.unlink(missing_ok=True)
                Path(f"{new_file}.wal").unlink(missing_ok=True)
            raise


def _by_table(watcher: Watcher) -> Progress:
    return lambda table, done, total: watcher.advanced(done, total, table)
