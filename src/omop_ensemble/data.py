"""The values that pass between extraction, learning and evaluation.

Row i means the same cohort entry in every one of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Labels = NDArray[np.int8]

ENTRY = pa.schema([("subject_id", pa.int64()), ("cohort_start_date", pa.date32())])


@dataclass(frozen=True)
class Step:
    """A row of the attrition table: what is left after a rule."""

    rule: str
    entries: int
    persons: int
    cases: int | None = None  # entries with the outcome, once they are labelled


@dataclass(frozen=True)
class Population:
    """The cohort entries under study, sorted by person and index date.

    `entries` has the columns subject_id (int64), cohort_start_date (datetime64), label (int8),
    age (years; NaN if unknown), gender, race and ethnicity (names), time_at_risk (days observed),
    risk_end_date (the planned last day at risk) and left_early (observation ended before it).
    Entries that are being scored have only the first two.
    """

    entries: pd.DataFrame

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def subject_ids(self) -> Integers:
        return self.entries["subject_id"].to_numpy(np.int64)

    @property
    def labels(self) -> Labels:
        return self.entries["label"].to_numpy(np.int8)

    def take(self, rows: Integers) -> Self:
        return type(self)(self.entries.iloc[rows].reset_index(drop=True))


@dataclass(frozen=True)
class Covariates:
    """A float32 matrix of entries by covariates; `ref` describes its columns, in order of id.

    `ref` has the columns:

    - covariate_id, analysis_id, concept_id (int64) and covariate_name;
    - is_binary: every stored value is 1;
    - missing_means_zero: where false, as for a laboratory value, a cell that is not stored is
      missing and a measured zero is stored;
    - variable: for the levels of one categorical variable, its name; else the empty string.
    """

    matrix: csr_array
    ref: pd.DataFrame

    def take(self, rows: Integers) -> Self:
        return type(self)(self.matrix[rows], self.ref)


@dataclass(frozen=True)
class Split:
    """Row numbers of the training and test entries, and the folds that all models share.

    `folds[r, i]` is the fold that holds out row `train[i]` in repeat r.
    """

    train: Integers
    test: Integers
    folds: Integers


@dataclass(frozen=True)
class ModelInfo:
    """What a reader needs to know about a base model or an ensemble."""

    name: str
    algorithm: str  # for an ensemble, its way of combining
    feature_set: str | None  # None for an ensemble that spans several
    family: str  # its key under `models` or `ensembles` in the study file
    members: tuple[str, ...] = ()
    is_risk: bool = True  # a vote share ranks patients, but is not a risk
    params: Mapping[str, Any] = field(default_factory=dict)  # as chosen; fit for JSON
    note: str = ""

    @property
    def is_ensemble(self) -> bool:
        return bool(self.members)


@dataclass(frozen=True)
class Predictions:
    """`values` is entries by models."""

    models: tuple[ModelInfo, ...]
    values: Floats

    @property
    def names(self) -> list[str]:
        return [model.name for model in self.models]

    def of(self, name: str) -> Floats:
        return self.values[:, self.names.index(name)]
