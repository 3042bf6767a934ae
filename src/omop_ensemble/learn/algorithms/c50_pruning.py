"""The two prunings of a C5.0 tree: pessimistic (Quinlan, 1993), then by cost and complexity."""

import numpy as np
from scipy.special import ndtri

from omop_ensemble.data import Floats, Integers
from omop_ensemble.kernels import kernel
from omop_ensemble.learn.algorithms.exact_trees import LEAF, TINY, Tree

# The simpler tree wins unless it is expected to make this many more errors.
SLACK = 0.1


def prune(tree: Tree, values: Floats, labels: Floats, weights: Floats, confidence: float) -> None:
    """Prunes in place. The nodes that are cut off stay, with no gain to their name."""
    _prune_pessimistically(tree, values, labels, weights, confidence, -ndtri(confidence))
    _prune_weakest_links(tree.left, tree.totals)
    tree.gains[:] *= _live_splits(tree.left)


@kernel()
def _pessimistic_errors(others: float, positives: float, confidence: float, z: float) -> float:
    """The upper confidence limit of a binomial count: exact at 0, and Wilson's from 1 upwards."""
    cases, errors = others + positives, min(others, positives)
    if_none = cases * (1 - confidence ** (1 / cases))
    seen = max(errors, 1.0) + 0.5
    limit = cases
    if seen < cases:
        spread = z * np.sqrt(seen * (1 - seen / cases) + z * z / 4)
        limit = cases * (seen + z * z / 2 + spread) / (cases + z * z)
    return if_none + min(errors, 1.0) * (limit - if_none)


@kernel()
def _prune_pessimistically(
    tree: Tree, values: Floats, labels: Floats, weights: Floats, confidence: float, z: float
) -> None:
    """From the leaves up, a split stays, becomes a leaf, or gives way to its larger branch."""
    columns, thresholds, left, totals, gains = tree
    expected = np.zeros(len(left))
    pending = [(0, np.arange(len(labels)), False)]
    while pending:
        node, rows, children_pruned = pending.pop()
        child = left[node]
        if not children_pruned:
            totals[node, 0] = totals[node, 1] = 0.0
            for row in rows:
                totals[node, int(labels[row])] += weights[row]
            expected[node] = _pessimistic_errors(totals[node, 0], totals[node, 1], confidence, z)
            if child != LEAF:
                right = np.array([values[row, columns[node]] > thresholds[node] for row in rows])
                pending.append((node, rows, True))
                pending.append((child, rows[~right], False))
                pending.append((child + 1, rows[right], False))
            continue
        larger = child + (totals[child + 1].sum() > totals[child].sum())
        as_split = expected[child] + expected[child + 1]
        as_branch = _errors_from(tree, larger, rows, values, labels, weights, confidence, z)
        if expected[node] <= min(as_split, as_branch) + SLACK:
            left[node] = LEAF
        elif as_branch <= as_split + SLACK:
            columns[node], thresholds[node] = columns[larger], thresholds[larger]
            left[node], gains[node] = left[larger], gains[larger]
            pending.append((node, rows, False))
        else:
            expected[node] = as_split


@kernel()
def _errors_from(
    tree: Tree,
    start: int,
    rows: Integers,
    values: Floats,
    labels: Floats,
    weights: Floats,
    confidence: float,
    z: float,
) -> float:
    """The pessimistic errors if all of `rows` went down the subtree at `start`."""
    columns, thresholds, left, _, _ = tree
    reached = np.zeros((len(left), 2))
    for row in rows:
        node = start
        while left[node] != LEAF:
            node = left[node] + (values[row, columns[node]] > thresholds[node])
        reached[node, int(labels[row])] += weights[row]
    errors = 0.0
    for node in range(start, len(left)):
        if reached[node, 0] + reached[node, 1] > 0:
            errors += _pessimistic_errors(reached[node, 0], reached[node, 1], confidence, z)
    return errors


@kernel()
def _prune_weakest_links(left: Integers, totals: Floats) -> None:
    """Follows the cost-complexity sequence while it adds under one standard error to the errors."""
    errors, costs = _link_costs(left, totals)
    allowed = errors + np.sqrt(errors * (1 - errors / (totals[0, 0] + totals[0, 1])))
    while left[0] != LEAF:
        smaller = left.copy()
        weakest = np.inf
        for node, live in enumerate(_live_splits(left)):
            weakest = min(weakest, costs[node]) if live else weakest
        for node in range(len(left)):
            if costs[node] <= weakest + TINY:  # equally weak links go together
                smaller[node] = LEAF
        errors, costs = _link_costs(smaller, totals)
        if errors > allowed:
            return
        for node in range(len(left)):
            left[node] = smaller[node]


@kernel()
def _link_costs(left: Integers, totals: Floats) -> tuple[float, Floats]:
    """The tree's errors, and for each split the errors that its pruning adds per leaf saved."""
    errors, leaves, costs = np.zeros(len(left)), np.ones(len(left)), np.full(len(left), np.inf)
    for node in range(len(left) - 1, -1, -1):
        errors[node] = as_leaf = min(totals[node, 0], totals[node, 1])
        if left[node] != LEAF:
            errors[node] = errors[left[node]] + errors[left[node] + 1]
            leaves[node] = leaves[left[node]] + leaves[left[node] + 1]
            costs[node] = (as_leaf - errors[node]) / (leaves[node] - 1)
    return errors[0], costs


@kernel()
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
