"""Growing classification trees on sparse rows, and walking them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from omop_ensemble.data import Floats, Integers
from omop_ensemble.kernels import kernel, prefetch
from omop_ensemble.learn.algorithms.binning import BINS, Binned
from omop_ensemble.learn.algorithms.splits import (
    CLEARLY,
    NO_SPLIT,
    Members,
    Totals,
    above_edge,
    best_edge,
    looked_up,
    purity,
    remaining,
    totals,
    walked,
)

LEAF = -1
NO_DEPTH_LIMIT = 2**30
_AHEAD = 3  # columns
_LOOKUP_COST = 3  # cells of a column that can be walked while one row is looked up
_AFRESH = 0.75  # of a node's weight; with less left, summing anew keeps lists and rounding small


class Growth(NamedTuple):
    max_depth: int
    min_split: int
    min_leaf: int
    max_features: int
    random_edges: bool


class Trees(NamedTuple):
    """One entry for each node, tree after tree. A left child follows its parent."""

    columns: NDArray[np.int32]
    thresholds: NDArray[np.float32]  # at most this goes left
    to_right: NDArray[np.uint32]  # how far on the right child is
    values: NDArray[np.float32]
    roots: Integers

    @classmethod
    def joined(cls, trees: Sequence[Self]) -> Self:
        *nodes, _ = (np.concatenate(part) for part in zip(*trees, strict=True))
        roots = np.cumsum([0, *(len(tree.columns) for tree in trees[:-1])])
        return cls._make([*nodes, roots])

    def summed(
        self, matrix: csr_array, counts: Sequence[int], depth: int = NO_DEPTH_LIMIT
    ) -> Floats:
        """Counts by rows: the sum of the first so many trees' values. `counts` must rise."""
        cells = matrix.indptr, matrix.indices, matrix.data, matrix.shape[1]
        return _summed(self, *cells, np.array(counts, np.int64), depth)


def grow(
    data: Binned, signed: Floats, growth: Growth, seed: int, gains: Floats
) -> tuple[Trees, Floats]:
    """One tree, whose values are each node's share of cases, and that share at each row's leaf.

    Adds to each column's `gains`. A node's draws depend on its path alone, so a
    shallow tree is the top of a deeper one.
    """
    members = np.flatnonzero(signed).astype(np.uint32)
    room = min(2 * len(members), 2 ** min(growth.max_depth + 1, 40))
    types = (np.int32, np.float32, np.uint32, np.float32)
    tree = Trees._make([*(np.empty(room, kind) for kind in types), np.zeros(1, np.int64)])
    shares = np.zeros(len(signed))
    size = _grow(data, signed, members, growth, seed, gains, tree, shares)
    return Trees._make(part[:size].copy() for part in tree), shares


@kernel(inline="always")
def _next(state: int) -> int:
    """Knuth's 64-bit congruential generator; only its top bits are used."""
    return state * 6364136223846793005 + 1442695040888963407


@kernel(inline="always")
def _random(state: int) -> int:
    """From 0 to 2**31."""
    return (state >> 33) & 0x7FFFFFFF


@kernel()
def _grow(
    data: Binned,
    weights: Floats,
    members: Members,
    growth: Growth,
    seed: int,
    gains: Floats,
    tree: Trees,
    shares: Floats,
) -> int:
    """Most rows of a sparse column go left. So a left child takes over its parent's state, less
    the rows that go right, and those wait on a stack."""
    signed, bin_of = np.zeros_like(weights), np.empty(len(weights), np.uint8)
    waiting, histogram = np.append(members, np.uint32(0)), np.zeros((BINS, 3))
    order, draws = np.arange(len(gains), dtype=np.uint32), np.empty((len(gains), 2), np.uint32)
    size, top = 0, len(members)
    pending = [(0, 0, 0, seed)]  # where its rows start on the stack, its depth, parent and seed
    while pending:
        start, depth, parent, state = pending.pop()
        own, top = members[: top - start], start
        for place in range(len(own)):
            row = own[place] = waiting[start + place]
            signed[row] = weights[row]
        tree.to_right[parent] = size - parent
        node, cases = totals(own, signed)
        summed = node[0]
        while True:
            tree.columns[size], tree.thresholds[size], tree.to_right[size] = LEAF, 0, 0
            tree.values[size] = (1 + node[1] / node[0]) / 2
            is_large = node[2] >= max(growth.min_split, 2 * growth.min_leaf)
            if not (depth < growth.max_depth and is_large and 0 < cases < node[2]):
                break
            best, column, edge = _search(
                data, own, signed, node, growth, state, order, draws, histogram
            )
            if best == NO_SPLIT:
                break
            tree.columns[size] = column
            tree.thresholds[size] = data.edges[data.edge_starts[column] + edge]
            gains[column] += max(0.0, best - node[1] ** 2 / node[0])

            moved = above_edge(data, column, edge, own, signed, waiting[top:], bin_of)
            right, right_cases = totals(waiting[top : top + moved], signed)
            for row in waiting[top : top + moved]:
                signed[row] = 0
            state, depth = _next(state ^ (state >> 29) ^ column), depth + 1
            pending.append((top, depth, size, _next(state ^ (state >> 31))))
            top, size, cases = top + moved, size + 1, cases - right_cases
            node = (node[0] - right[0], node[1] - right[1], node[2] - right[2])
            if node[0] < _AFRESH * summed:
                own = remaining(own, signed)
                node, cases = totals(own, signed)
                summed = node[0]
        for row in remaining(own, signed):
            shares[row], signed[row] = tree.values[size], 0
        size += 1
    return size


@kernel(fastmath={"reassoc", "contract"})
def _search(
    data: Binned,
    members: Members,
    signed: Floats,
    node: Totals,
    growth: Growth,
    state: int,
    order: NDArray[np.uint32],
    draws: NDArray[np.uint32],
    histogram: Floats,
) -> tuple[float, int, int]:
    """Tries `max_features` columns drawn without replacement, and more until one can split.

    Most of the time goes on waiting for memory, so columns are drawn and fetched ahead.
    """
    # Taken out once: Numba counts references to an array each time it is read from the tuple.
    starts, rows, is_flag, slots, bits = data.starts, data.rows, data.is_flag, data.slots, data.bits
    best, best_column, best_at, tried, drawn, varies = NO_SPLIT, 0, 0, 0, 0, False
    while tried < len(order) and (tried < growth.max_features or not varies):
        while drawn < min(len(order), max(growth.max_features, tried + _AHEAD + 1)):
            state = _next(state)
            pick = drawn + (_random(state) * (len(order) - drawn) >> 31)
            column = order[pick]
            order[pick], order[drawn] = order[drawn], column
            prefetch(starts, column)
            prefetch(slots, column)
            if not is_flag[column]:
                state = _next(state)
            draws[drawn, 0], draws[drawn, 1] = pick, _random(state)
            drawn += 1
        coming = order[min(tried + _AHEAD, drawn - 1)]
        if starts[coming + 1] - starts[coming] <= _LOOKUP_COST * len(members):
            for cell in range(starts[coming], min(starts[coming + 1], starts[coming] + 256), 16):
                prefetch(rows, cell)

        column = order[tried]
        if is_flag[column]:
            first, end = starts[column], starts[column + 1]
            if _LOOKUP_COST * len(members) < end - first and slots[column] >= 0:
                side = looked_up(bits, slots[column], members, signed)
            else:
                side = walked(rows, first, end, signed)
            found, edge = purity(side, node, growth.min_leaf), 0
            varies |= 0 < side[2] < node[2]
        else:
            chance = draws[tried, 1] / 2**31 if growth.random_edges else -1.0
            found, edge = best_edge(
                data, column, members, signed, node, growth.min_leaf, chance, histogram
            )
            varies |= edge >= 0
        if found > best * CLEARLY and found > NO_SPLIT:
            best, best_column, best_at = found, column, edge
        tried += 1
    for place in range(drawn - 1, -1, -1):
        order[draws[place, 0]], order[place] = order[place], order[draws[place, 0]]
    return best, best_column, best_at


@kernel()
def _summed(
    trees: Trees,
    starts: NDArray[np.int32],
    columns: NDArray[np.int32],
    values: NDArray[np.float32],
    width: int,
    counts: Integers,
    max_depth: int,
) -> Floats:
    sums, dense = np.empty((len(counts), len(starts) - 1)), np.zeros(width, np.float32)
    for row in range(len(starts) - 1):
        for cell in range(starts[row], starts[row + 1]):
            dense[columns[cell]] = values[cell]
        total, tree = 0.0, 0
        for place, count in enumerate(counts):
            while tree < min(count, len(trees.roots)):
                node, depth = np.uint64(trees.roots[tree]), 0
                while trees.columns[node] != LEAF and depth < max_depth:
                    if dense[np.uint32(trees.columns[node])] <= trees.thresholds[node]:
                        node += np.uint64(1)
                    else:
                        node += trees.to_right[node]
                    depth += 1
                total += trees.values[node]
                tree += 1
            sums[place, row] = total
        for cell in range(starts[row], starts[row + 1]):
            dense[columns[cell]] = 0
    return sums
