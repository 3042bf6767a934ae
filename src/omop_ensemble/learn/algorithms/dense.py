"""What the learners that work on a dense table share: input, grid fitting and size limits."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import issparse

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Params, Rows
from omop_ensemble.learn.algorithms.classifier import BinaryClassifier, alike_but_for

MAX_CELLS = 25_000_000
BLOCK_ROWS = 2048


def densified(matrix: Any) -> Floats:
    array = matrix.toarray() if issparse(matrix) else matrix
    return np.ascontiguousarray(array, dtype=np.float64)


@dataclass(frozen=True)
class Table:
    """Distinct training rows with labels of 0 or 1. A row counts as often as its weight says."""

    values: Floats
    labels: Floats
    weights: Floats

    @classmethod
    def of(cls, matrix: Any, labels: Any, weights: Floats | None) -> Self:
        """Sorts and merges equal rows: order never matters, and a weight of 2 is a repeat."""
        cases = np.column_stack([densified(matrix), labels])
        as_bytes = cases.view(f"V{cases.itemsize * cases.shape[1]}").ravel()
        _, first, group = np.unique(as_bytes, return_index=True, return_inverse=True)
        totals = np.bincount(group, weights).astype(np.float64)
        kept = cases[first[totals > 0]]
        return cls(kept[:, :-1].copy(), kept[:, -1].copy(), totals[totals > 0])

    def mean(self, values: Floats) -> Floats:
        return self.weights @ values / self.weights.sum()

    def standardised(self) -> tuple[Floats, Floats, Floats]:
        """The values at mean 0 and variance 1, with the centre and the factor that make them so.

        A constant column gets the factor 0, so that nothing in it can move a prediction.
        """
        centre = self.mean(self.values)
        spread = np.sqrt(self.mean((self.values - centre) ** 2))
        factor = 1 / np.where(np.ptp(self.values, axis=0) > 0, spread, np.inf)
        return (self.values - centre) * factor, centre, factor


class DenseClassifier(BinaryClassifier):
    # Models that differ only in these parameters can share the work of one fit.
    _shared_over: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def _fit_together(self, models: Sequence[Self], table: Table) -> None:
        """Fits each of `models`, which equal this one but for the `_shared_over` parameters."""

    @abstractmethod
    def _risk(self, values: Floats) -> Floats:
        """The probability of the second class."""

    def _fit(self, rows: Rows) -> None:
        self._fit_together([self], Table.of(rows.matrix, rows.labels, rows.weights))

    def _risks(self, matrix: Any) -> Floats:
        starts = range(0, matrix.shape[0], BLOCK_ROWS)
        return np.concatenate([self._risk(densified(matrix[i : i + BLOCK_ROWS])) for i in starts])


def share_fits(
    estimator: DenseClassifier, candidates: Sequence[Params], train: Rows, held_out: Rows
) -> Floats:
    """What `fit_each` gives, from one fit for each group of candidates that can share it."""
    table = Table.of(train.matrix, train.labels, train.weights)
    models: dict[int, DenseClassifier] = {}
    for group in alike_but_for(estimator._shared_over, estimator, candidates):
        together = list(group.values())
        together[0]._fit_together(together, table)
        models |= group
    values = densified(held_out.matrix)
    return np.array([models[position]._risks(values) for position in sorted(models)])


@dataclass(frozen=True)
class Limits:
    """An algorithm's `refusal`. `why` gives the reason for its limits of size."""

    why: str
    rows: int
    columns: int
    stored: int = MAX_CELLS
    # For a learner that gives every column a say, and so cannot pass over nearly empty ones.
    uses_every_column: bool = False

    def __call__(self, rows: int, columns: int, stored: int) -> str | None:
        fix = "Choose lasso or xgboost, which are made for large sparse data"
        narrow = f"{fix}, or a feature set with fewer covariates."
        if rows > self.rows:
            return f"{rows:,} rows exceed its limit of {self.rows:,}: {self.why}. {fix}."
        if columns > self.columns:
            return f"{columns:,} columns exceed its limit of {self.columns:,}: {self.why}. {narrow}"
        if rows * columns > MAX_CELLS:
            return (
                f"{rows:,} rows by {columns:,} columns exceed its limit of {MAX_CELLS:,} cells: "
                f"it holds the whole table in memory, zeros included. {narrow}"
            )
        if stored > self.stored:
            return f"{stored:,} values exceed its limit of {self.stored:,}: {self.why}. {narrow}"
        if self.uses_every_column and stored < 10 * columns:
            return (
                f"The data are too sparse, with {stored / columns:.1f} values per column where it "
                f"needs 10: it selects no columns, so the rare ones would swamp it. {narrow}"
            )
        return None
