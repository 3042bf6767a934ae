"""The search for splits: one pass over a column's stored values serves every node of a level.

Each row belongs to a group, a leaf of the tree so far. A split has a near side, which holds zero,
and a far side. Only the far side is ever visited: the near one is the group's total less that.

Numba compiles these kernels into those of `level_trees`, whose cache sees only its own file:
after a change here, change that file too.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numba import njit
from scipy.sparse import csr_array

GROUP = np.dtype(
    [
        (name, np.float64)
        for name in (
            *("rows", "weight", "cases"),  # the whole group; `cases` is a weight
            *("far_rows", "far_weight", "far_cases", "nearest"),  # the sweep so far
            *("best_rows", "best_weight", "best_cases", "cut", "gain"),  # the best split so far
            *("low", "high", "drawn"),  # for a random threshold
        )
    ]
    + [(name, np.int32) for name in ("node", "half", "far_group")]
    + [(name, np.bool_) for name in ("searching", "varies")],
    align=True,
)


class Columns(NamedTuple):
    """Half 2j holds column j's positive values and half 2j + 1 its negative ones, largest first."""

    starts: Any
    rows: Any
    magnitudes: Any
    is_flag: Any

    @classmethod
    def of(cls, matrix: csr_array) -> Self:
        table = matrix.tocsc()
        starts = np.repeat(table.indptr, 2)[1:]
        is_flag = np.bincount(matrix.indices[matrix.data != 1], minlength=table.shape[1]) == 0
        for column in np.flatnonzero(~is_flag):
            cells = slice(table.indptr[column], table.indptr[column + 1])
            values = table.data[cells]
            order = np.lexsort((-np.abs(values), values < 0))
            starts[2 * column + 1] -= np.count_nonzero(values < 0)
            table.indices[cells] = table.indices[cells][order]
            table.data[cells] = np.abs(values[order])
        # Unsigned indices spare the kernels a test for negative ones.
        return cls(starts.astype(np.uint32), table.indices.view(np.uint32), table.data, is_flag)


@njit(cache=True, nogil=True, error_model="numpy")
def _try_split(group: Any, half: int, cut: float, min_leaf: int) -> None:
    """Keeps the split at the sweep's present place if it lowers the Gini impurity most so far."""
    near_rows, near_weight = group.rows - group.far_rows, group.weight - group.far_weight
    group.varies |= near_rows > 0
    if min(near_rows, group.far_rows) < min_leaf or near_weight <= 1e-12 * group.weight:
        return
    excess = group.far_cases * group.weight - group.cases * group.far_weight
    gain = excess * excess / (group.weight * group.far_weight * near_weight)
    # The margin gives a tie to the first split tried, whatever the rounding.
    if gain > group.gain * (1 + 1e-9):
        group.gain, group.half, group.cut = gain, half, cut
        group.best_rows, group.best_weight = group.far_rows, group.far_weight
        group.best_cases = group.far_cases


@njit(cache=True, nogil=True)
def sweep(
    columns: Columns,
    half: int,
    members: Any,
    groups: Any,
    searching: Any,
    min_leaf: int,
    at_random: bool,
) -> None:
    """Tries this half's splits on the `searching` groups: all of them, or the one `drawn`."""
    start, stop = columns.starts[half], columns.starts[half + 1]
    rows, magnitudes = columns.rows, columns.magnitudes
    is_flag, sign = columns.is_flag[half // 2], 1 - 2 * (half % 2)
    for cell in range(start, stop):
        member = members[rows[cell]]
        group = groups[member.group]
        if not is_flag:
            magnitude = np.float64(magnitudes[cell])
            if not group.searching or (at_random and not 0 <= sign * group.drawn < magnitude):
                continue
            if not at_random and group.far_rows and magnitude < group.nearest:
                _try_split(group, half, (magnitude + group.nearest) / 2, min_leaf)
            group.nearest = magnitude
        # A flag is tallied for idle groups too: a test would cost more than the sums.
        group.far_rows += 1
        group.far_weight += member.weight
        group.far_cases += member.cases
    for number in searching:
        group = groups[number]
        if group.far_rows:
            cut = 0.5 if is_flag else (sign * group.drawn if at_random else group.nearest / 2)
            _try_split(group, half, cut, min_leaf)
            group.far_rows = group.far_weight = group.far_cases = 0.0


@njit(cache=True, nogil=True)
def draw_thresholds(
    columns: Columns, column: int, members: Any, groups: Any, searching: Any, rng: Any
) -> None:
    """For each group, uniformly between its least and greatest value in the column."""
    for number in searching:
        groups[number].low, groups[number].high = np.inf, -np.inf
    negatives = columns.starts[2 * column + 1]
    for cell in range(columns.starts[2 * column], columns.starts[2 * column + 2]):
        group = groups[members[columns.rows[cell]].group]
        value = np.float64(columns.magnitudes[cell]) * (1 if cell < negatives else -1)
        group.low, group.high = min(group.low, value), max(group.high, value)
        group.far_rows += 1
    for number in searching:
        group = groups[number]
        if group.far_rows < group.rows:
            group.low, group.high = min(group.low, 0.0), max(group.high, 0.0)
        group.drawn = group.low + rng.random() * (group.high - group.low)
        group.far_rows = 0.0
