"""How a model's new patients differ from those it was trained on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from omop_ensemble.data import Floats, Integers
from omop_ensemble.kernels import kernel

RISK_BANDS = 10


@dataclass(frozen=True)
class Moments:
    """Sums over a matrix's stored cells, by column. Those of several batches add up."""

    entries: int
    sums: Floats  # three rows: of ones, of the values and of their squares

    @classmethod
    def of(cls, matrix: csr_array) -> Self:
        return cls(matrix.shape[0], _sums(matrix.indices, matrix.data, matrix.shape[1]))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.entries + other.entries, self.sums + other.sums)

    def summary(self, ref: pd.DataFrame) -> pd.DataFrame:
        """Where an absent value is missing, prevalence is the share measured, and mean theirs."""
        stored, total, squares = self.sums
        counted = np.where(ref["missing_means_zero"].to_numpy(np.bool_), self.entries, stored)
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = total / counted
            columns = {
                "entries": stored.astype(np.int64),
                "prevalence": stored / self.entries,
                "mean": mean,
                "variance": (squares / counted - mean**2).clip(0),
            }
        return pd.DataFrame(columns, ref.index)


@kernel()
def _sums(columns: Integers, values: Floats, width: int) -> Floats:
    sums = np.zeros((width, 3))
    for cell, column in enumerate(columns):
        value = np.float64(values[cell])
        sums[column, 0] += 1
        sums[column, 1] += value
        sums[column, 2] += value * value
    return sums.T.copy()


def standardised_difference(one: pd.DataFrame, other: pd.DataFrame) -> Floats:
    """Between two summaries' means; NaN where neither varies."""
    spread = np.sqrt((one["variance"] + other["variance"]) / 2)
    varies = spread > 1e-6 * np.maximum(one["mean"].abs(), other["mean"].abs())
    return ((one["mean"] - other["mean"]) / spread.where(varies)).to_numpy()


def risk_bands(risks: Floats) -> Floats:
    """Cuts that make bands of about equal size; rounded, so that none is one patient's risk."""
    return np.unique(np.quantile(risks, np.arange(1, RISK_BANDS) / RISK_BANDS).round(4))


def band_counts(risks: Floats, cuts: Floats) -> Floats:
    return np.bincount(np.searchsorted(cuts, risks), minlength=len(cuts) + 1).astype(np.float64)


def stability_index(training: Floats, now: Floats) -> float:
    """The population stability index of two band counts, each with half an entry added."""
    before, after = ((counts + 0.5) / (counts + 0.5).sum() for counts in (training, now))
    return float(((after - before) * np.log(after / before)).sum())
