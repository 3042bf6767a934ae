"""The best stump in each round of boosting, without a pass over the whole matrix.

A round multiplies a row's weight by a factor that depends only on its class and its side of the
last split. So each flag's weight in either class can be updated from the smaller side's rows.
"""

from typing import Any

import numpy as np
from numba import njit

from omop_ensemble.data import Floats, Labels
from omop_ensemble.learn.algorithms.base import Rows
from omop_ensemble.learn.algorithms.level_trees import Grown, Growth, grow
from omop_ensemble.learn.algorithms.sparse import weights_of
from omop_ensemble.learn.algorithms.sweep import Columns

# Updates can magnify rounding errors. Past this factor the tallies are made afresh.
MAX_DRIFT = 1e4
STUMP = Growth(max_features=1, max_depth=1)


class Stumps:
    """`tallies[c, j]` is the weight of class c's rows that have a value in column j."""

    def __init__(self, rows: Rows) -> None:
        self.labels, self.columns = rows.labels, Columns.of(rows.matrix)
        self.by_row = rows.matrix.indptr.view(np.uint32), rows.matrix.indices.view(np.uint32)
        self.weights = weights_of(rows) / weights_of(rows).sum()
        self._tally_afresh()

    def best(self) -> Grown:
        """The best flag competes with the columns whose thresholds have to be searched."""
        total, cases = self.weights.sum(), np.sum(self.weights * self.labels)
        present = self.tallies.sum(axis=0)
        spread = present * (total - present)
        splits = self.columns.is_flag & (spread > 1e-10)
        excess = self.tallies[1] * total - cases * present
        gains = np.where(splits, excess**2 / np.maximum(spread, 1e-10), -1.0)
        rivals = ~self.columns.is_flag
        rivals[np.argmax(gains >= gains.max() - 1e-9 * abs(gains.max()))] = True
        order = np.flatnonzero(rivals)
        growth = STUMP._replace(max_features=len(order))
        return grow(
            self.columns, order, self.labels, self.weights, growth, np.random.default_rng(0)
        )

    def reweigh(self, leaves: Any, factors: Floats) -> None:
        """Multiplies each weight by `factors[leaf, class]`, and scales the sum back to 1."""
        factors = factors / np.sum(self.weights * factors[leaves, self.labels])
        updated = self.weights * factors[leaves, self.labels]
        larger = np.bincount(leaves).argmax()
        self.tallies *= factors[larger, :, None]
        rest = updated - self.weights * factors[larger, self.labels]
        _tally(*self.by_row, self.labels, rest, self.tallies)
        self.weights = updated
        self.drift *= factors[larger].max() / factors.min()
        if self.drift > MAX_DRIFT:
            self._tally_afresh()

    def _tally_afresh(self) -> None:
        self.tallies, self.drift = np.zeros((2, len(self.columns.is_flag))), 1.0
        _tally(*self.by_row, self.labels, self.weights, self.tallies)


@njit(cache=True, nogil=True)
def _tally(starts: Any, columns: Any, labels: Labels, weights: Floats, tallies: Floats) -> None:
    for row, weight in enumerate(weights):
        if weight != 0:
            of_class = tallies[labels[row]]
            for cell in range(starts[row], starts[row + 1]):
                of_class[columns[cell]] += weight
