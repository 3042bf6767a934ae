"""The life of a run in the results schema: `running`, then all of its results or none."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from secrets import token_hex

import pandas as pd

from omop_ensemble.errors import InputError, QueryError
from omop_ensemble.results.rows import Tables, frame
from omop_ensemble.results.schema import FORMAT_VERSION
from omop_ensemble.results.store import ABANDONED, Store, now
from omop_ensemble.study.file import StudyFile
from omop_ensemble.versions import versions


@dataclass
class Recording:
    store: Store
    run_id: str
    _is_writing: bool = False
    _written: set[str] = field(default_factory=set)

    def add(self, tables: Tables) -> None:
        """Nothing that is added is seen before `commit`; on Spark, it counts only from then on."""
        if not self._is_writing:
            self.store.db.begin()
            self._is_writing = True
        for name, rows in tables.items():
            self._written.add(name)
            self.store.insert(self.run_id, name, rows)

    def commit(self) -> None:
        self.store.end_run(self.run_id, "succeeded")
        self.store.db.commit()
        self._is_writing = False

    def fail(self, cause: str) -> None:
        with suppress(QueryError):  # if the database is gone, the next run marks this one
            if self._is_writing:
                self.store.discard(self.run_id, self._written)
            self.store.end_run(self.run_id, "failed", cause)


@contextmanager
def recording(store: Store, kind: str, study_file: StudyFile, cdm: str) -> Iterator[Recording]:
    """Commits the run's row at once, and marks it `failed` if the block raises."""
    started = now()
    run = Recording(store, f"{started:%Y%m%d-%H%M%S}-{token_hex(3)}")
    # The lock ends with the session, so it tells a live run from one whose process was killed.
    store.db.claim(run.run_id)
    row = {
        "study": study_file.study.name,
        "kind": kind,
        "status": "running",
        "started_at": started,
        "finished_at": pd.NaT,
        "error": None,
        "cdm": cdm,
        "format_version": FORMAT_VERSION,
        "study_text": study_file.text,
    }
    packages = ({"package": name, "version": number} for name, number in versions().items())
    store.db.claim("setting up", wait=True)
    with store.db.transaction():
        store.create_missing()
        for run_id in store.abandoned_runs():
            store.end_run(run_id, "failed", ABANDONED)
        store.insert(run.run_id, "run", frame("run", [row]))
        store.insert(run.run_id, "study_file", _texts(study_file.linked))
        if site := study_file.cohorts:
            store.insert(run.run_id, "cohorts_file", _texts({"": site.text, **site.linked}))
        store.insert(run.run_id, "version", frame("version", packages))
    store.db.release("setting up")
    try:
        yield run
    except BaseException as error:
        run.fail(cause_of(error))
        raise


def _texts(files: Mapping[str, str]) -> pd.DataFrame:
    return pd.DataFrame(list(files.items()), columns=["name", "content"])


def cause_of(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, QueryError):
        return error.cause
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted."
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return type(error).__name__  # another library's message could quote a patient's data
