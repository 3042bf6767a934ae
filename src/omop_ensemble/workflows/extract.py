"""A study's population and covariates, without any model."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import csr_array

from omop_ensemble.data import ENTRY
from omop_ensemble.db.connect import Address
from omop_ensemble.extraction.covariates import extract_covariates
from omop_ensemble.extraction.selection import select_population
from omop_ensemble.files import output_folder, replacing
from omop_ensemble.results.rows import attrition_rows
from omop_ensemble.study.file import StudySource, read_study
from omop_ensemble.workflows.places import Places
from omop_ensemble.workflows.stages import Stages, Watcher

_ENTRIES_AT_ONCE = 5000


@dataclass(frozen=True, repr=False)
class Extraction:
    """`matrix` has a row for each of `population` and a column for each of `covariate_ref`."""

    population: pd.DataFrame
    matrix: csr_array
    covariate_ref: pd.DataFrame
    attrition: pd.DataFrame
    notes: list[str]

    @property
    def covariates(self) -> pd.DataFrame:
        """The matrix's stored cells, one to a row."""
        return self._cells(slice(None)).to_pandas(date_as_object=False)

    def _cells(self, rows: slice) -> pa.Table:
        cells = self.matrix[rows].tocoo()
        entries = pa.Table.from_pandas(self.population[rows], ENTRY, preserve_index=False)
        ids = self.covariate_ref["covariate_id"].to_numpy()[cells.col]
        return pa.table(
            [*entries.take(cells.row).columns, ids, cells.data],
            [*ENTRY.names, "covariate_id", "covariate_value"],
        )

    def save(self, folder: Path) -> None:
        """No file is replaced until all three are written."""
        with ExitStack() as files:
            population, covariates, ref = (
                files.enter_context(replacing(folder / f"{name}.parquet"))
                for name in ("population", "covariates", "covariate_ref")
            )
            labelled = ENTRY.append(pa.field("label", pa.int8()))
            pq.write_table(pa.table(self.population, schema=labelled), population)
            self.covariate_ref.to_parquet(ref, index=False)
            with pq.ParquetWriter(covariates, self._cells(slice(0)).schema) as writer:
                for first in range(0, len(self.population), _ENTRIES_AT_ONCE):
                    writer.write_table(self._cells(slice(first, first + _ENTRIES_AT_ONCE)))


def extract(
    study: StudySource,
    cdm: Address,
    out: str | Path | None = None,
    *,
    watcher: Watcher | None = None,
    **options: Any,
) -> Extraction:
    """Extracts, and with `out` writes Parquet files. `options` are the fields of `Places`."""
    study_file, places, stage = read_study(study), Places(cdm, **options), Stages(watcher)
    folder = output_folder(out) if out else None
    with places.thread_limit(), places.open_cdm() as site, study_file.locating():
        with stage("cohort"):
            selection = select_population(site, study_file.study)
            selection.require_entries()
        with stage("covariates"):
            size = len(selection.population)
            covariates = extract_covariates(selection.events, study_file.study, size)
    extraction = Extraction(
        selection.population.entries,
        covariates.matrix,
        covariates.ref,
        attrition_rows(selection.attrition)["attrition"],
        [*places.notes, *selection.events.notes],
    )
    if folder:
        with stage("files"):
            extraction.save(folder)
    return extraction
