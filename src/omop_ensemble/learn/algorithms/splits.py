"""Finding and making a node's best split by Gini's index, on binned sparse columns.

A row's weight is signed: positive for a case, negative for a non-case. So one array gives a
side's weight (the sum of sizes) and its balance (the sum). Rows outside the node weigh 0, and
some of them may still be listed among its `members`.
"""

import numpy as np
from numpy.typing import NDArray

from omop_ensemble.data import Floats
from omop_ensemble.kernels import kernel
from omop_ensemble.learn.algorithms.binning import Binned

Members = NDArray[np.uint32]
Totals = tuple[float, float, float]  # weight, balance and rows
NO_SPLIT = -1.0
CLEARLY = 1 + 1e-12  # so that of two equal splits the first wins, whatever the rounding

_kernel = kernel(fastmath={"reassoc", "contract"})


@_kernel
def purity(side: Totals, node: Totals, min_leaf: int) -> float:
    """Grows as the two sides' Gini impurity falls."""
    weight, other = side[0], node[0] - side[0]
    if min(side[2], node[2] - side[2]) < min_leaf or min(weight, other) <= 0:
        return NO_SPLIT
    return side[1] ** 2 / weight + (node[1] - side[1]) ** 2 / other


@_kernel
def looked_up(bits: NDArray[np.uint8], slot: int, members: Members, signed: Floats) -> Totals:
    """Over the node's rows that have a flag, found row by row."""
    weight, balance, count = 0.0, 0.0, 0.0
    byte, bit = np.uint32(slot >> 3), slot & 7
    for place in range(len(members)):
        own = signed[members[place]] * ((bits[members[place], byte] >> bit) & 1)
        weight, balance, count = weight + abs(own), balance + own, count + (own != 0)
    return weight, balance, count


@_kernel
def walked(rows: Members, first: int, end: int, signed: Floats) -> Totals:
    """The same, found along the flag's column."""
    weight, balance, count = 0.0, 0.0, 0.0
    for cell in range(np.uint64(first), np.uint64(end)):
        own = signed[rows[cell]]
        weight, balance, count = weight + abs(own), balance + own, count + (own != 0)
    return weight, balance, count


@kernel()
def best_edge(
    data: Binned,
    column: int,
    members: Members,
    signed: Floats,
    node: Totals,
    min_leaf: int,
    chance: float,
    histogram: Floats,
) -> tuple[float, int]:
    """The purity and number of the column's best edge; with `chance` in 0 to 1, of a random one.

    The number is -1 where the column is constant. `histogram` is scratch space, all
    zeros before and after.
    """
    low, high = _fill(data, column, members, signed, node, histogram)
    edges = data.edges[data.edge_starts[column] : data.edge_starts[column + 1]]
    drawn = -1
    if chance >= 0 and low < high:
        drawn, value = low, edges[low] + chance * (edges[high - 1] - edges[low])
        while drawn < high - 1 and value - edges[drawn] > edges[drawn + 1] - value:
            drawn += 1
    best, best_at, last = NO_SPLIT, 0 if low < high else -1, low
    weight, balance, count = 0.0, 0.0, 0.0
    for bin_ in range(low, high + 1):
        if histogram[bin_, 2] > 0:
            if count > 0 and (drawn < 0 or last <= drawn < bin_):
                found = purity((weight, balance, count), node, min_leaf)
                if found > best * CLEARLY and found > NO_SPLIT:
                    best, best_at = found, drawn if drawn >= 0 else (last + bin_ - 1) // 2
            weight += histogram[bin_, 0]
            balance += histogram[bin_, 1]
            count += histogram[bin_, 2]
            last = bin_
        histogram[bin_, 0] = histogram[bin_, 1] = histogram[bin_, 2] = 0
    return best, best_at


@_kernel
def _fill(
    data: Binned, column: int, members: Members, signed: Floats, node: Totals, histogram: Floats
) -> tuple[int, int]:
    """Sums the node by bin, and gives the lowest and highest bin in use."""
    by_row = (
        data.slots[column] >= 0 and len(members) < data.starts[column + 1] - data.starts[column]
    )
    low, high, weight, balance, count = len(histogram), 0, 0.0, 0.0, 0.0
    first, end = np.int64(data.starts[column]), np.int64(data.starts[column + 1])
    for step in range(len(members) if by_row else end - first):
        row = members[step] if by_row else data.rows[first + step]
        own = signed[row]
        if own != 0:
            bin_ = int(data.table[data.slots[column], row] if by_row else data.bins[first + step])
            histogram[bin_, 0] += abs(own)
            histogram[bin_, 1] += own
            histogram[bin_, 2] += 1
            weight, balance, count = weight + abs(own), balance + own, count + 1
            low, high = min(low, bin_), max(high, bin_)
    if count < node[2]:
        zero = int(data.zero_bins[column])
        histogram[zero, 0] += node[0] - weight
        histogram[zero, 1] += node[1] - balance
        histogram[zero, 2] += node[2] - count
        low, high = min(low, zero), max(high, zero)
    return low, high


@kernel()
def above_edge(
    data: Binned,
    column: int,
    edge: int,
    members: Members,
    signed: Floats,
    found: Members,
    bin_of: NDArray[np.uint8],
) -> int:
    """Lists the node's rows above the edge in `found`, which has a place to spare. Counts them."""
    slot, first, end = data.slots[column], data.starts[column], data.starts[column + 1]
    count, by_column = np.uint64(0), slot < 0 or len(members) >= end - first
    if by_column and data.zero_bins[column] <= edge:
        for cell in range(first, end):
            row = found[count] = data.rows[cell]
            count += np.uint64((signed[row] != 0) & (data.bins[cell] > edge))
        return int(np.int64(count))
    if by_column:
        for row in members:
            bin_of[row] = data.zero_bins[column]
        for cell in range(first, end):
            bin_of[data.rows[cell]] = data.bins[cell]
    elif data.is_flag[column]:
        for row in members:
            bin_of[row] = (data.bits[row, slot >> 3] >> (slot & 7)) & 1
    else:
        for row in members:
            bin_of[row] = data.table[slot, row]
    for row in members:
        found[count] = row
        count += np.uint64((signed[row] != 0) & (bin_of[row] > edge))
    return int(np.int64(count))


@_kernel
def totals(members: Members, signed: Floats) -> tuple[Totals, int]:
    """With the number of cases. Every member must be in the node."""
    weight, balance, cases = 0.0, 0.0, 0
    for place in range(len(members)):
        own = signed[members[place]]
        weight, balance, cases = weight + abs(own), balance + own, cases + (own > 0)
    return (weight, balance, float(len(members))), cases


@kernel()
def remaining(members: Members, signed: Floats) -> Members:
    """The list, shortened in place to the rows that are still in the node."""
    count = np.uint64(0)
    for place in range(len(members)):
        row = members[count] = members[place]
        count += np.uint64(signed[row] != 0)
    return members[: np.int64(count)]
