"""Boosted C5.0 trees, after Quinlan (1993, 1996) and Kuhn and Johnson (2013, section 14.6)."""

from collections.abc import Iterator
from itertools import count
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Algorithm
from omop_ensemble.learn.algorithms.c50_pruning import prune
from omop_ensemble.learn.algorithms.dense import Table, share_fits
from omop_ensemble.learn.algorithms.exact_trees import LEAF, Tree, cells_of, grow
from omop_ensemble.learn.algorithms.tree_vote import (
    DEEP_TREE_LIMITS,
    NO_DEPTH_LIMIT,
    TreeVote,
    vote_share,
    votes_of,
)


class BoostedC50(TreeVote):
    """Up to `n_estimators` gain-ratio trees, each pruned pessimistically and then as a whole.

    A lower `confidence` prunes harder. A split leaves at least `min_cases` on either side.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_estimators": [Interval(Integral, 1, 10_000, closed="both")],
        "confidence": [Interval(Real, 0, 0.5, closed="right")],
        "min_cases": [Interval(Integral, 1, None, closed="left")],
    }

    def __init__(
        self, n_estimators: int = 20, confidence: float = 0.25, min_cases: int = 2
    ) -> None:
        self.n_estimators = n_estimators
        self.confidence = confidence
        self.min_cases = min_cases

    def _trees(self, table: Table) -> Iterator[Tree]:
        cells = cells_of(table.values)
        weights = table.weights
        for trial in count():
            tree = grow(cells, table.labels, weights, NO_DEPTH_LIMIT, float(self.min_cases), True)
            prune(tree, table.values, table.labels, weights, self.confidence)
            # Confidence in each class: the leaf's cases and one more, shared out as at the root.
            prior = tree.totals[0] / tree.totals[0].sum()
            shares = (tree.totals + prior) / (tree.totals.sum(axis=1, keepdims=True) + 1)
            tree = tree._replace(totals=shares)
            wrong = votes_of(tree, table.values).argmax(axis=1) != table.labels
            error, total = weights[wrong].sum(), weights.sum()
            useless = error >= 0.49 * total or tree.left[0] == LEAF
            if trial and useless:
                return
            yield tree
            if error < 0.1:
                return
            # The wrong cases gain, in equal parts, half of what they lack of half the weight.
            moved = (total / 2 - error) / 2
            raised = weights + moved * table.weights / table.weights[wrong].sum()
            weights = np.where(wrong, raised, weights * (1 - moved / (total - error)))

    def _risk(self, values: Floats) -> Floats:
        """One tree gives its confidence. Of several, each backs only the class that it predicts."""
        trees = Tree(*self.nodes_)
        if len(self.roots_) > 1:
            backed = trees.totals == trees.totals.max(axis=1, keepdims=True)
            trees = trees._replace(totals=trees.totals * backed)
        return vote_share(trees, self.roots_, values)


ALGORITHM = Algorithm(
    estimator=BoostedC50,
    default_grid=lambda rows: {"n_estimators": [10, 20, 40], "confidence": [0.05, 0.25, 0.5]},
    predict_grid=share_fits,
    needs_calibration=True,
    refusal=DEEP_TREE_LIMITS,
)
