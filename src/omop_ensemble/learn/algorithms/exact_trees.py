"""Grows a tree by trying every threshold of every column, by the rules of CART or of C4.5."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from omop_ensemble.data import Floats, Integers
from omop_ensemble.kernels import kernel

LEAF = -1
TINY = 1e-9

# Unsigned, so that Numba need not test each index for a count from the end.
Indices = NDArray[np.uint32]


class Cells(NamedTuple):
    """The cells above their column's minimum, by column and then by falling value."""

    rows: Indices
    columns: Indices
    values: Floats
    minimums: Floats  # one for each column


class Tree(NamedTuple):
    """One entry for each node. Children come after their parent, the right after the left."""

    columns: Integers
    thresholds: Floats  # greater values go right
    left: Integers  # LEAF at a leaf
    totals: Floats  # nodes by classes
    gains: Floats  # how far the split lowers the impurity


def cells_of(values: Floats) -> Cells:
    minimums = values.min(axis=0)
    rows, columns = np.array(np.nonzero(values > minimums), np.uint32)
    order = np.lexsort((-values[rows, columns], columns))
    return Cells(rows[order], columns[order], values[rows, columns][order], minimums)


@kernel()
def grow(
    cells: Cells, labels: Floats, weights: Floats, max_depth: int, min_leaf: float, c45: bool
) -> Tree:
    """Rows of weight 0 are left out. `min_leaf` is a weight."""
    # Each node owns a stretch of `order`, which stays sorted as it is split.
    order = np.empty(len(cells.rows), np.uint32)
    count = 0
    for cell in range(len(order)):
        order[count] = cell
        count += weights[cells.rows[cell]] > 0
    room = 2 * len(labels)
    columns, left = np.zeros(room, np.int64), np.full(room, LEAF)
    thresholds, totals, gains = np.zeros(room), np.zeros((room, 2)), np.zeros(room)
    for row in range(len(labels)):
        totals[0, int(labels[row])] += weights[row]
    scratch = np.empty(count, np.uint32)
    sent_right_by = np.full(len(labels), LEAF)

    size = 1
    pending = [(0, 0, 0, count)]
    while pending:
        node, depth, start, end = pending.pop()
        others, cases = totals[node, 0], totals[node, 1]
        if depth == max_depth or min(others, cases) < TINY or others + cases < 2 * min_leaf:
            continue
        own = order[start:end]
        column, threshold, gain = _best_split(
            cells, own, labels, weights, others, cases, min_leaf, c45
        )
        if column == LEAF:
            continue
        columns[node], thresholds[node], left[node], gains[node] = column, threshold, size, gain
        for cell in own:
            if cells.columns[cell] > column:
                break
            if cells.columns[cell] == column and cells.values[cell] > threshold:
                row = cells.rows[cell]
                sent_right_by[row] = node
                totals[size + 1, int(labels[row])] += weights[row]
        totals[size, 0] = max(others - totals[size + 1, 0], 0.0)
        totals[size, 1] = max(cases - totals[size + 1, 1], 0.0)
        middle = start + _partition(own, cells.rows, sent_right_by, node, scratch)
        pending.append((size, depth + 1, start, middle))
        pending.append((size + 1, depth + 1, middle, end))
        size += 2
    used = np.arange(size)
    return Tree(columns[used], thresholds[used], left[used], totals[used], gains[used])


@kernel()
def _partition(
    own: Indices, rows: Indices, sent_right_by: Integers, node: int, scratch: Indices
) -> int:
    """Moves the left child's cells to the front, in order, and counts them."""
    left = right = 0
    for cell in own:
        goes_right = sent_right_by[rows[cell]] == node
        own[left] = scratch[right] = cell  # writing both saves a branch that cannot be foreseen
        left += not goes_right
        right += goes_right
    for i in range(right):
        own[left + i] = scratch[i]
    return left


@kernel(error_model="numpy")
def _impurity(weight: float, cases: float, entropy: bool) -> float:
    """Gini's index, or entropy in bits, times the weight."""
    others = weight - cases
    if not entropy:
        return 2 * cases * others / weight
    if min(cases, others) < TINY:
        return 0.0
    return -cases * np.log2(cases / weight) - others * np.log2(others / weight)


@kernel(error_model="numpy")
def _best_split(
    cells: Cells,
    own: Indices,
    labels: Floats,
    weights: Floats,
    others: float,
    cases: float,
    min_leaf: float,
    c45: bool,
) -> tuple[int, float, float]:
    total = others + cases
    if c45:
        min_leaf = max(min_leaf, min(25.0, 0.05 * total))
    before = _impurity(total, cases, c45)
    # No split gains more than its chi-square times a constant, which spares most logarithms.
    ceiling = total / (cases * others * np.log(2)) if c45 else 2 / total
    offers = []  # each column's gain, right-hand weight and threshold
    rows, columns, values, minimums = cells
    end = 0
    while end < len(own):
        start, column = end, columns[own[end]]
        while end < len(own) and columns[own[end]] == column:
            end += 1
        right = right_cases = best_gain = best_right = threshold = 0.0
        tried = 0
        for i in range(start, end):
            row, value = rows[own[i]], values[own[i]]
            right += weights[row]
            right_cases += weights[row] * labels[row]
            below = values[own[i + 1]] if i + 1 < end else minimums[column]
            if below == value or min(right, total - right) < min_leaf - TINY:
                continue
            tried += 1
            excess = right_cases * total - right * cases
            if ceiling * excess * excess > best_gain * right * (total - right):
                gain = before - _impurity(right, right_cases, c45)
                gain -= _impurity(total - right, cases - right_cases, c45)
                if gain > best_gain:
                    best_gain, best_right, threshold = gain, right, (value + below) / 2
        # C4.5 charges a column for the bits that name its threshold (Quinlan, 1996).
        gain = best_gain - (np.log2(tried) if c45 and tried > 1 else 0.0)
        if gain > TINY:
            offers.append((np.int64(column), gain, best_right, threshold))
    return _choose(offers, total, c45)


@kernel(error_model="numpy")
def _choose(
    offers: list[tuple[Any, float, float, float]], total: float, c45: bool
) -> tuple[int, float, float]:
    """CART takes the highest gain; C4.5 the highest gain ratio among gains of at least the mean."""
    mean_gain = 0.0
    for _, gain, _, _ in offers:
        mean_gain += gain / len(offers)
    best, choice = 0.0, (LEAF, 0.0, 0.0)
    for column, gain, right, threshold in offers:
        merit = gain / _impurity(total, right, True) if c45 else gain
        if gain >= mean_gain - TINY and merit > best + TINY:
            best, choice = merit, (column, threshold, gain)
    return choice


@kernel()
def summed_votes(trees: Tree, roots: Integers, values: Floats) -> Floats:
    """Rows by classes, over trees laid end to end. `left` counts from each tree's root."""
    columns, thresholds, left, votes, _ = trees
    sums = np.zeros((len(values), 2))
    for root in roots:
        for row in range(len(values)):
            node = root
            while left[node] != LEAF:
                node = root + left[node] + (values[row, columns[node]] > thresholds[node])
            sums[row, 0] += votes[node, 0]
            sums[row, 1] += votes[node, 1]
    return sums
