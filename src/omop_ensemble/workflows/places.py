"""Where a workflow reads its CDM, and where its results go."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import joblib
import pyarrow as pa
from threadpoolctl import threadpool_limits

from omop_ensemble.db.base import Database
from omop_ensemble.db.cdm import Cdm
from omop_ensemble.db.connect import (
    RUNNING_SPARK,
    Address,
    is_spark,
    label_of,
    local_path,
    open_database,
)
from omop_ensemble.db.duck import DuckDb
from omop_ensemble.db.spark import Spark
from omop_ensemble.db.spark_session import own_session
from omop_ensemble.errors import InputError
from omop_ensemble.files import output_folder
from omop_ensemble.ingest import holds_files, open_files
from omop_ensemble.ingest.parquet_tables import parquet_tables
from omop_ensemble.results.recording import Recording
from omop_ensemble.results.store import Store
lazy from omop_ensemble.model_file.model import TrainedModel

RESULTS_FILE = "results.duckdb"
# An alias, as a dataclass evaluates its annotations, and `load` need not wait for scikit-learn.
type BeforeCommit = Callable[[Recording, TrainedModel | None], None]


@dataclass(frozen=True)
class Places:
    """The options that the verbs share. docs/commands.md describes them."""

    cdm: Address | None = field(default=None, repr=False)
    out: str | Path | None = None
    cdm_schema: str | None = None
    vocab_schema: str | None = None
    results: Address | None = field(default=None, repr=False)
    results_schema: str | None = None
    jobs: int | None = None
    engine: str | None = None
    # Called in the transaction that commits the results, so that a job can end in it too.
    before_commit: BeforeCommit | None = None
    notes: list[str] = field(default_factory=list, init=False)  # on the files that were read

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError("--jobs must be 1 or more.")
        if self.engine:
            self._settle_engine(self.engine)

    def _settle_engine(self, engine: str) -> None:
        if engine.lower() != "spark":
            raise InputError("--engine can only be spark. Without it, --cdm decides the engine.")
        path = local_path(self.cdm or "")
        if is_spark(self.cdm or "") or (path and path.is_dir()):
            return
        if not path or path.exists() or not re.fullmatch(r"\w+", str(self.cdm)):
            raise InputError(
                "With --engine spark, --cdm must be a folder of Parquet files, an sc:// URL, or "
                "the name of a schema in the current catalog."
            )
        object.__setattr__(self, "cdm_schema", self.cdm_schema or str(self.cdm))
        object.__setattr__(self, "cdm", RUNNING_SPARK)

    @property
    def threads(self) -> int:
        """By default the cores that we may use, also inside a container with a CPU limit."""
        return self.jobs or joblib.cpu_count()

    @property
    def cdm_label(self) -> str:
        return label_of(self.cdm or "") + (f" ({self.cdm_schema})" if self.cdm_schema else "")

    def identify(self, site: Cdm) -> str:
        """A digest that tells this CDM from others without saying where it is."""
        path = local_path(self.cdm or "")
        where = path.resolve() if path else site.db.identity()
        return hashlib.sha256(f"{where} {site.schema}".encode()).hexdigest()[:16]

    @property
    def folder(self) -> Path | None:
        return Path(self.out).expanduser() if self.out else None

    @property
    def results_address(self) -> Address | None:
        """None where the results are only returned."""
        if self.results:
            return self.results
        if self.results_schema and self.cdm:
            if self._cdm_files:
                raise InputError("Files cannot hold a results schema. Give --results as well.")
            return self.cdm
        return self.folder / RESULTS_FILE if self.folder else None

    @contextmanager
    def thread_limit(self) -> Iterator[None]:
        arrow_threads = pa.cpu_count()
        pa.set_cpu_count(self.threads)
        try:
            with threadpool_limits(self.threads):
                yield
        finally:
            pa.set_cpu_count(arrow_threads)

    @contextmanager
    def open_cdm(self, as_of: date | None = None) -> Iterator[Cdm]:
        """One unchanging view of the CDM; nothing done in it lasts."""
        with self._cdm_database() as db, db.scratch():
            yield Cdm(db, self.cdm_schema, self.vocab_schema, as_of)

    @contextmanager
    def open_results(self) -> Iterator[Store]:
        if self.out:
            output_folder(self.out)
        address = self.results_address
        if address and address == self.cdm and (path := local_path(address)) and not path.exists():
            raise InputError(f"There is no file {path}.")
        with (
            open_database(address, writable=True, threads=self.threads) if address else DuckDb()
        ) as db:
            yield Store(db, self.results_schema or "results")

    @property
    def _cdm_files(self) -> Path | None:
        path = local_path(self.cdm) if self.cdm else None
        return path if path and holds_files(path) else None

    def _cdm_database(self) -> AbstractContextManager[Database]:
        if not self.cdm:
            raise InputError("Say where the CDM is, with --cdm.")
        if (files := self._cdm_files) and self.engine:
            tables = parquet_tables(files, self.notes.append)
            return Spark(own_session(self.threads, may_start=True), str(files), tables)
        if files:
            return open_files(files, self.threads, self.notes.append)
        # DuckDB cannot have one file open both for reading only and for writing.
        path, results = local_path(self.cdm), local_path(self.results_address or "")
        shared = bool(path and results and path.exists() and path.resolve() == results.resolve())
        return open_database(self.cdm, writable=shared, threads=self.threads)
