"""A sparse matrix in the forms that trees are grown from, with each value as one of 256 bins."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from omop_ensemble.kernels import kernel

BINS = 256
_LOOKUP_BYTES = 2**28  # and for flags, as much again as the matrix takes
_LOOKUP_DENSITY = 1 / 32  # below it, a column of numbers is quicker to walk than to look up


class Binned(NamedTuple):
    """A node of many rows walks a column's cells. A node of few looks its rows up instead."""

    starts: NDArray[np.uint32]  # by column, into `rows` and `bins`
    rows: NDArray[np.uint32]
    bins: NDArray[np.uint8]
    is_flag: NDArray[np.bool_]  # by column: every stored value is the same, and above 0
    zero_bins: NDArray[np.uint8]  # by column, the bin of a cell that is not stored
    edge_starts: NDArray[np.int64]  # by column, into `edges`
    edges: NDArray[np.float32]  # a value is in bin b or below where it is at most edge b
    slots: NDArray[np.int32]  # by column, its place in `bits` or `table`; -1 if it has none
    bits: NDArray[np.uint8]  # rows by slots / 8, for flags: is a cell stored?
    table: NDArray[np.uint8]  # slots by rows, for the other columns: the bin


def binned(matrix: csr_array) -> Binned:
    columns = matrix.tocsc()
    n_rows, counts = matrix.shape[0], np.diff(columns.indptr)
    starts, rows = columns.indptr.view(np.uint32), columns.indices.view(np.uint32)
    lowest, highest = _extremes(starts, columns.data)
    is_flag = (lowest == highest) & (lowest > 0) & (counts < n_rows)

    bins, zero_bins = np.ones(len(rows), np.uint8), np.zeros(len(counts), np.uint8)
    edges = list((lowest / 2)[:, None])
    for column in np.flatnonzero(~is_flag):
        cells = slice(starts[column], starts[column + 1])
        edges[column] = _edges(columns.data[cells], has_zero=bool(counts[column] < n_rows))
        bins[cells] = np.searchsorted(edges[column], columns.data[cells])
        zero_bins[column] = np.searchsorted(edges[column], 0)

    commonest = np.argsort(-counts, kind="stable")
    flag_bytes = _LOOKUP_BYTES + matrix.data.nbytes + matrix.indices.nbytes
    flags = commonest[is_flag[commonest]][: 8 * flag_bytes // n_rows]
    is_dense = ~is_flag & (counts > n_rows * _LOOKUP_DENSITY)
    numbers = commonest[is_dense[commonest]][: _LOOKUP_BYTES // n_rows]
    slots = np.full(len(counts), -1, np.int32)
    slots[flags] = np.arange(len(flags))
    bits = np.zeros((n_rows, len(flags) // 8 + 1), np.uint8)  # NumPy asks for huge pages
    _set_bits(matrix.indptr, matrix.indices, slots, bits)
    slots[numbers] = np.arange(len(numbers))
    table = np.repeat(zero_bins[numbers, None], n_rows, axis=1)
    for slot, column in enumerate(numbers):
        cells = slice(starts[column], starts[column + 1])
        table[slot, rows[cells]] = bins[cells]

    edge_starts = np.cumsum([0, *map(len, edges)])
    joined = np.concatenate(edges, dtype=np.float32)
    return Binned(starts, rows, bins, is_flag, zero_bins, edge_starts, joined, slots, bits, table)


def _edges(stored: NDArray[np.float32], has_zero: bool) -> NDArray[np.float32]:
    """Midway between neighbouring values: all of them or, of too many, those at quantiles."""
    distinct = np.unique(np.append(stored, [0] * has_zero).astype(np.float32))
    below = np.arange(len(distinct) - 1)
    if len(distinct) > BINS:
        cuts = np.quantile(stored, np.linspace(0, 1, BINS - 3), method="lower")
        zero = np.searchsorted(distinct, 0)  # it gets a bin of its own
        below = np.intersect1d(below, [*np.searchsorted(distinct, cuts), zero - 1, zero])
    middles = distinct[below] / 2 + distinct[below + 1] / 2
    return np.where(middles < distinct[below + 1], middles, distinct[below])


def _extremes(starts: NDArray[np.uint32], values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each column's lowest and highest stored value; 0 where it has none."""
    extremes, filled = np.zeros((2, len(starts) - 1), np.float32), np.diff(starts) > 0
    if filled.any():
        for extreme, pick in zip(extremes, (np.minimum, np.maximum), strict=True):
            extreme[filled] = pick.reduceat(values, starts[:-1][filled].astype(np.int64))
    return extremes


@kernel()
def _set_bits(
    starts: NDArray[np.int32],
    columns: NDArray[np.int32],
    slots: NDArray[np.int32],
    bits: NDArray[np.uint8],
) -> None:
    for row in range(len(bits)):
        for cell in range(starts[row], starts[row + 1]):
            slot = slots[columns[cell]]
            if slot >= 0:
                bits[row, slot >> 3] |= 1 << (slot & 7)
