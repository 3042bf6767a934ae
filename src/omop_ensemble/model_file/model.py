"""All that a model file holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict
from scipy.sparse import csr_array

from omop_ensemble.data import Covariates, Floats, Integers, Population
from omop_ensemble.evaluate.decisions import Decisions
from omop_ensemble.evaluate.shift import band_counts, risk_bands
from omop_ensemble.extraction.concepts import ResolvedSet
from omop_ensemble.learn.features import columns_by_id
from omop_ensemble.learn.predictor import Predictor
from omop_ensemble.study.file import StudyFile

# What is kept of each covariate that the models use. Statistics are NaN where unknown.
COVARIATE_TYPES = {
    "covariate_id": "int64",
    "covariate_name": "str",
    "analysis_id": "int64",
    "concept_id": "int64",
    "missing_means_zero": "bool",
    "prevalence": "float64",  # this and the next two, among the training entries
    "mean": "float64",
    "variance": "float64",
    "slope": "float64",  # this and the next three: its term in the recommended model's log-odds
    "offset": "float64",
    "lowest": "float64",
    "highest": "float64",
    "weight": "float64",  # its share of all terms' size
}


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class RiskProfile(Record):
    """How the recommended model's risks were spread over the training entries."""

    mean: float
    cuts: tuple[float, ...]
    counts: tuple[float, ...]

    @classmethod
    def of(cls, risks: Floats) -> Self:
        cuts = risk_bands(risks)
        return cls(mean=risks.mean(), cuts=tuple(cuts), counts=tuple(band_counts(risks, cuts)))


class Origin(Record):
    model_id: str
    # For each CDM that it learnt from, by a digest: the end of the month of the latest entry.
    learnt_until: dict[str, date] = {}
    risks: RiskProfile | None = None
    explanation_fidelity: float | None = None
    needs_cohorts: bool = False  # its study names cohorts that only its own site has


@dataclass(frozen=True)
class TrainedModel:
    study_file: StudyFile
    concept_sets: Mapping[int, ResolvedSet]
    predictor: Predictor
    decisions: Decisions
    covariates: pd.DataFrame  # the columns of COVARIATE_TYPES, in order of id
    origin: Origin

    @property
    def covariate_ids(self) -> Integers:
        return self.covariates["covariate_id"].to_numpy(np.int64)

    def aligned(self, covariates: Covariates) -> csr_array:
        """The matrix with a column for each of the model's covariates, in their order."""
        return columns_by_id(covariates, self.covariate_ids)


def covariate_table(columns: pd.DataFrame) -> pd.DataFrame:
    """In order, with the weights scaled to add up to 1."""
    table = columns.reindex(columns=list(COVARIATE_TYPES)).astype(COVARIATE_TYPES)
    table["weight"] /= table["weight"].sum() or 1
    return table.sort_values("covariate_id", ignore_index=True)


def learnt_until(cdm_id: str, population: Population) -> dict[str, date]:
    latest = population.entries["cohort_start_date"].max()
    return {cdm_id: (latest + pd.offsets.MonthEnd(0)).date()}
