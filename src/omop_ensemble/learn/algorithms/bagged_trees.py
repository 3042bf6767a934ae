"""Bagged CART (Breiman, 1996)."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval

from omop_ensemble.learn.algorithms.base import Algorithm
from omop_ensemble.learn.algorithms.dense import Table, share_fits
from omop_ensemble.learn.algorithms.exact_trees import Tree, cells_of, grow
from omop_ensemble.learn.algorithms.tree_vote import (
    DEEP_TREE_LIMITS,
    NO_DEPTH_LIMIT,
    TreeVote,
    with_shares,
)


class BaggedTrees(TreeVote):
    """The mean of unpruned Gini trees, each grown on a bootstrap sample and on every column."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_estimators": [Interval(Integral, 1, 10_000, closed="both")],
        "min_samples_leaf": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self, n_estimators: int = 50, min_samples_leaf: int = 1, random_state: int | None = None
    ) -> None:
        self.n_estimators = n_estimators
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def _trees(self, table: Table) -> Iterator[Tree]:
        random = check_random_state(self.random_state)
        cells = cells_of(table.values)
        cases = table.weights.sum()
        draws = max(round(cases), len(table.weights))
        min_leaf = float(self.min_samples_leaf)
        while True:
            counts = random.multinomial(draws, table.weights / cases).astype(np.float64)
            yield with_shares(grow(cells, table.labels, counts, NO_DEPTH_LIMIT, min_leaf, False))


ALGORITHM = Algorithm(
    estimator=BaggedTrees,
    default_grid=lambda rows: {"n_estimators": [25, 50, 100], "min_samples_leaf": [20, 5, 1]},
    predict_grid=share_fits,
    needs_calibration=True,
    refusal=DEEP_TREE_LIMITS,
)
