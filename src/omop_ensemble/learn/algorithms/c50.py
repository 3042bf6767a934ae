"""Boosted C5.0 trees, after Quinlan (1993, 1996) and Kuhn and Johnson (2013, section 14.6)."""

from collections.abc import Iterator
from itertools import count
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from numba import njit
from scipy.special import ndtri
from sklearn.utils._param_validation import Interval

from omop_ensemble.data import Floats, Integers
from omop_ensemble.learn.algorithms.base import Algorithm
from omop_ensemble.learn.algorithms.dense import Limits, Table, share_fits
from omop_ensemble.learn.algorithms.exact_trees import LEAF, Tree, cells_of, grow
from omop_ensemble.learn.algorithms.tree_vote import NO_DEPTH_LIMIT, TreeVote, vote_share, votes_of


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
            _prune_pessimistically(tree.left, tree.totals, self.confidence, -ndtri(self.confidence))
            _prune_weakest_links(tree.left, tree.totals)
            # Confidence in each class: the leaf's cases and one more, shared out as at the root.
            prior = tree.totals[0] / tree.totals[0].sum()
            shares = (tree.totals + prior) / (tree.totals.sum(axis=1, keepdims=True) + 1)
            tree = tree._replace(totals=shares, gains=tree.gains * _live_splits(tree.left))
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


@njit(cache=True, nogil=True)
def _live_splits(left: Integers) -> Floats:
    """1 at each split that pruning has not cut off."""
    reached = np.zeros(len(left))
    reached[0] = 1
    for node in range(len(left)):
        if left[node] == LEAF:
            reached[node] = 0
        else:
            reached[left[node]] = reached[left[node] + 1] = reached[node]
    return reached


@njit(cache=True, nogil=True)
def _pessimistic_errors(cases: float, errors: float, confidence: float, z: float) -> float:
    """The upper confidence limit of a binomial count: exact at 0, and Wilson's from 1 upwards."""
    if_none = cases * (1 - confidence ** (1 / cases))
    seen = max(errors, 1.0) + 0.5
    limit = cases
    if seen < cases:
        spread = z * np.sqrt(seen * (1 - seen / cases) + z * z / 4)
        limit = cases * (seen + z * z / 2 + spread) / (cases + z * z)
    return if_none + min(errors, 1.0) * (limit - if_none)


@njit(cache=True, nogil=True)
def _prune_pessimistically(left: Integers, totals: Floats, confidence: float, z: float) -> None:
    expected = np.zeros(len(left))
    for node in range(len(left) - 1, -1, -1):
        others, cases = totals[node, 0], totals[node, 1]
        expected[node] = _pessimistic_errors(others + cases, min(others, cases), confidence, z)
        if left[node] != LEAF:
            as_subtree = expected[left[node]] + expected[left[node] + 1]
            if expected[node] <= as_subtree + 0.1:
                left[node] = LEAF
            else:
                expected[node] = as_subtree


@njit(cache=True, nogil=True)
def _prune_weakest_links(left: Integers, totals: Floats) -> None:
    """Cost-complexity pruning, for as long as it adds under one standard error to the errors."""
    size = len(left)
    errors, leaves, cost = np.zeros(size), np.zeros(size), np.zeros(size)
    allowed = np.inf
    while left[0] != LEAF:
        weakest = np.arange(size)  # of the links at or under each node
        for node in range(size - 1, -1, -1):
            as_leaf = min(totals[node, 0], totals[node, 1])
            errors[node], leaves[node], cost[node] = as_leaf, 1, np.inf
            if left[node] != LEAF:
                errors[node] = errors[left[node]] + errors[left[node] + 1]
                leaves[node] = leaves[left[node]] + leaves[left[node] + 1]
                cost[node] = (as_leaf - errors[node]) / (leaves[node] - 1)
                for child in (left[node], left[node] + 1):
                    if cost[weakest[child]] < cost[weakest[node]]:
                        weakest[node] = weakest[child]
        if allowed == np.inf:
            cases = totals[0, 0] + totals[0, 1]
            allowed = errors[0] + np.sqrt(errors[0] * (1 - errors[0] / cases))
        link = weakest[0]
        if errors[0] + cost[link] * (leaves[link] - 1) > allowed:
            return
        left[link] = LEAF


ALGORITHM = Algorithm(
    estimator=BoostedC50,
    default_grid=lambda rows: {"n_estimators": [10, 20, 40], "confidence": [0.05, 0.25, 0.5]},
    predict_grid=share_fits,
    needs_calibration=True,
    refusal=Limits(
        "every node of every deep tree tries every column",
        rows=100_000,
        columns=5_000,
        stored=2_000_000,
    ),
)
