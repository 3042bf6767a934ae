"""Classification trees on sparse columns, grown a level at a time.

The nodes of a level share one draw of candidate columns, which is what makes growing cheap. A
patient meets one node on each level, so along their path the draws are independent, as in
Breiman's forest, and their prediction has the same distribution.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from omop_ensemble.data import Floats, Integers, Labels
from omop_ensemble.learn.algorithms.sweep import GROUP, Columns, draw_thresholds, sweep

MEMBER = np.dtype([("weight", "f8"), ("cases", "f8"), ("group", "u4")], align=True)
UNLIMITED = 2**31 - 1


class Growth(NamedTuple):
    max_features: int
    max_depth: int
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    random_thresholds: bool = False


class Nodes(NamedTuple):
    """A value above the threshold leads to the node after `left`, which counts from the root.

    A leaf's `left` is 0. `values` starts as the weighted share of cases.
    """

    columns: Any
    thresholds: Floats
    left: Any
    values: Floats


class Grown(NamedTuple):
    nodes: Nodes
    gains: Floats  # by node
    leaves: Integers  # by training row; 0 for one that weighs nothing


def grow(
    columns: Columns, usable: Integers, labels: Labels, weights: Floats, growth: Growth, rng: Any
) -> Grown:
    """Gini splits on the `usable` columns. As in scikit-learn, sizes count rows, not weights."""
    room = 2 * min(len(labels), 2 ** min(growth.max_depth, 31))
    nodes = Nodes(np.zeros(room, "i4"), np.zeros(room), np.zeros(room, "i4"), np.zeros(room))
    gains, order = np.zeros(room), usable.copy()
    members, groups = np.empty(len(labels), MEMBER), np.empty(room // 2 + 1, GROUP)
    groups[:2] = 0
    size = _grow(columns, labels, weights, growth, rng, order, members, groups, nodes, gains)
    leaves = groups["node"][members["group"]]
    return Grown(Nodes(*(part[:size].copy() for part in nodes)), gains[:size].copy(), leaves)


@njit(cache=True, nogil=True, error_model="numpy")
def _grow(
    columns: Columns,
    labels: Labels,
    weights: Floats,
    growth: Growth,
    rng: Any,
    order: Integers,
    members: Any,
    groups: Any,
    nodes: Nodes,
    gains: Floats,
) -> int:
    """Fills `nodes`, and returns their number. Group 0 holds the rows that weigh nothing."""
    root = groups[1]
    for row in range(len(labels)):
        member = members[row]
        member.weight, member.cases = weights[row], weights[row] * labels[row]
        member.group = weights[row] > 0
        root.rows += member.group
        root.weight += member.weight
        root.cases += member.cases
    nodes.values[0] = root.cases / root.weight

    level, searching = np.empty(len(groups), np.int64), np.empty(len(groups), np.int64)
    level[0], width, last_group = 1, 1, 1
    for _ in range(growth.max_depth):
        _search(columns, growth, rng, order, members, groups, level[:width], searching)
        splits = 0
        for place in range(width):
            if groups[level[place]].gain >= 0:
                level[splits] = level[place]
                splits += 1
        if splits == 0:
            break
        for place in range(splits):
            last_group += 1
            level[splits + place] = groups[level[place]].far_group = last_group
            _split(groups[level[place]], groups[last_group], 2 * last_group - 3, nodes, gains)
        _move_rows(columns, members, groups, level[:splits])
        width = 2 * splits
    return 2 * last_group - 1


@njit(cache=True, nogil=True)
def _search(
    columns: Columns,
    growth: Growth,
    rng: Any,
    order: Integers,
    members: Any,
    groups: Any,
    level: Integers,
    searching: Integers,
) -> None:
    """Finds each group's best split. One with no varying column among its draw goes on drawing."""
    count = 0
    for number in level:
        group = groups[number]
        is_mixed = min(group.cases, group.weight - group.cases) > 1e-10 * group.weight
        is_large = group.rows >= max(growth.min_samples_split, 2 * growth.min_samples_leaf)
        group.searching, group.varies, group.gain = is_mixed and is_large, False, -1.0
        group.far_rows = group.far_weight = group.far_cases = 0.0
        searching[count] = number
        count += group.searching
    for drawn in range(len(order)):
        if drawn >= growth.max_features:
            count = _keep_unvaried(groups, searching[:count])
        if count == 0:
            break
        if growth.max_features < len(order):
            other = drawn + int(rng.random() * (len(order) - drawn))
            order[drawn], order[other] = order[other], order[drawn]
        column, busy, at_random = order[drawn], searching[:count], growth.random_thresholds
        if at_random and not columns.is_flag[column]:
            draw_thresholds(columns, column, members, groups, busy, rng)
        for half in range(2 * column, 2 * column + 2):
            if columns.starts[half] < columns.starts[half + 1]:
                sweep(columns, half, members, groups, busy, growth.min_samples_leaf, at_random)
    for number in level:
        groups[number].searching = False


@njit(cache=True, nogil=True)
def _keep_unvaried(groups: Any, searching: Integers) -> int:
    count = 0
    for number in searching:
        groups[number].searching = not groups[number].varies
        searching[count] = number
        count += groups[number].searching
    return count


@njit(cache=True, nogil=True, error_model="numpy")
def _split(near: Any, far: Any, left: int, nodes: Nodes, gains: Floats) -> None:
    """The group `near` becomes its own near side, so that those rows need not be touched."""
    node, is_negative = near.node, near.half % 2
    nodes.columns[node], nodes.left[node], gains[node] = near.half // 2, left, near.gain
    nodes.thresholds[node] = -near.cut if is_negative else near.cut
    far.rows, far.weight, far.cases = near.best_rows, near.best_weight, near.best_cases
    near.rows -= far.rows
    near.weight -= far.weight
    near.cases -= far.cases
    near.node, far.node, far.far_group = left + is_negative, left + 1 - is_negative, 0
    nodes.values[near.node] = min(max(near.cases / near.weight, 0.0), 1.0)
    nodes.values[far.node] = far.cases / far.weight


@njit(cache=True, nogil=True)
def _move_rows(columns: Columns, members: Any, groups: Any, split: Integers) -> None:
    """One pass for each half that some group splits on."""
    is_done = np.zeros(len(columns.starts), np.bool_)
    for number in split:
        half = groups[number].half
        if is_done[half]:
            continue
        is_done[half] = True
        for cell in range(columns.starts[half], columns.starts[half + 1]):
            member = members[columns.rows[cell]]
            group = groups[member.group]
            moves = (group.half == half) & (group.far_group > 0)
            if moves & (columns.magnitudes[cell] > group.cut):
                member.group = group.far_group
    for number in split:
        groups[number].far_group = 0


def summed_values(nodes: Nodes, roots: Integers, matrix: csr_array, max_depth: int) -> Floats:
    """For each row, the sum over the trees of its node's value, going no deeper than given."""
    indices = matrix.indices.view(np.uint32)
    row = np.zeros(matrix.shape[1], np.float32)
    return _summed_values(nodes, roots, matrix.indptr, indices, matrix.data, row, max_depth)


# The nodes may come from a model file, so their indices are checked.
@njit(cache=True, nogil=True, boundscheck=True)
def _summed_values(
    nodes: Nodes, roots: Integers, starts: Any, indices: Any, data: Any, row: Any, max_depth: int
) -> Floats:
    totals = np.zeros(len(starts) - 1)
    columns, thresholds, left, values = nodes
    reached, walking = np.empty(len(roots), np.uint32), np.empty(len(roots), np.uint32)
    for number in range(len(totals)):
        for cell in range(starts[number], starts[number + 1]):
            row[indices[cell]] = data[cell]
        for tree, root in enumerate(roots):
            reached[tree], walking[tree] = root, tree
        # All trees step together, so that their waits for memory overlap.
        count, depth = len(roots), 0
        while count and depth < max_depth:
            walkers, count, depth = count, 0, depth + 1
            for tree in walking[:walkers]:
                node = reached[tree]
                child = roots[tree] + left[node] + (row[columns[node]] > thresholds[node])
                reached[tree], walking[count] = child if left[node] else node, tree
                count += (child > node) & (left[node] > 0)
        for node in reached:
            totals[number] += values[node]
        for cell in range(starts[number], starts[number + 1]):
            row[indices[cell]] = 0
    return totals


def joined(trees: list[Nodes]) -> tuple[tuple[Any, ...], Integers]:
    """All the trees' nodes as plain arrays, and where each tree starts."""
    arrays = tuple(np.concatenate(part) for part in zip(*trees, strict=True))
    return arrays, np.cumsum([0, *(len(tree.left) for tree in trees[:-1])])
