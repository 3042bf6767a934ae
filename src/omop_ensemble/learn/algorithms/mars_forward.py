"""The forward pass of multivariate adaptive regression splines (Friedman, 1991).

A term is a product of hinges, max(0, sign * (x - knot)). Each step multiplies one term, the
parent, by the mirrored pair of hinges that lowers the squared error most. Given the parent, that
pair spans the same space as the rising hinge and a straight line, which is the rising hinge at the
column's minimum. So only rising hinges are searched.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from omop_ensemble.data import Floats, Integers
from omop_ensemble.kernels import kernel
from omop_ensemble.learn.algorithms.dense import Table

MIN_R_SQUARED_GAIN = 0.001
# Friedman's alpha: the accepted chance that a run of like-signed noise attracts a knot.
ALPHA = 0.05
# A candidate with less than this share of its squared length outside the model adds nothing.
COLLINEAR = 1e-7

Term = tuple[tuple[int, float, int], ...]  # each hinge's column, knot and sign


class Knots(NamedTuple):
    """The distinct values of all columns, each column's in falling order."""

    values: Floats
    column_starts: Integers
    # Row i's cells above their column's minimum stand at `cells[row_starts[i]:row_starts[i + 1]]`.
    cells: Integers
    row_starts: Integers


def knots_of(values: Floats) -> Knots:
    columns = [np.unique(-column, return_inverse=True) for column in values.T]
    starts = np.cumsum([0, *(len(distinct) for distinct, _ in columns)])
    places = np.column_stack([place for _, place in columns]) + starts[:-1]
    above = places < starts[1:] - 1
    return Knots(
        -np.concatenate([distinct for distinct, _ in columns]),
        starts,
        places[above],
        np.append(0, np.cumsum(above.sum(axis=1))),
    )


@dataclass
class Parent:
    """A term, and for each knot what is known of its product with the rising hinge there."""

    term: Term
    column: Floats  # its values, times the root of the weights
    needed: Floats  # the squared length that must lie outside the model; infinite if barred
    outside: Floats  # squared length outside the model
    with_line: Floats  # inner product with the straight line, outside the model
    with_residual: Floats
    absorbed: int = 0  # how many of the model's directions are accounted for


def forward_pass(
    table: Table, degree: int, steps: int, min_span: int | None, end_span: int | None
) -> tuple[list[Term], Floats]:
    """The terms, the constant first, and their values: terms by rows."""
    model = _Model(table, degree, min_span, end_span)
    total = model.residual @ model.residual
    for _ in range(steps):
        gain, parent, column, knot = model.best_candidate()
        if gain <= MIN_R_SQUARED_GAIN * total:
            break
        for sign in (1, -1):
            hinge = np.maximum(sign * (table.values[:, column] - knot), 0)
            model.add((*parent.term, (column, knot, sign)), parent.column * hinge)
    return model.terms, np.array(model.columns) / model.root_weights


class _Model:
    def __init__(
        self, table: Table, degree: int, min_span: int | None, end_span: int | None
    ) -> None:
        self.table, self.degree, self.min_span, self.end_span = table, degree, min_span, end_span
        self.knots = knots_of(table.values)
        self.root_weights = np.sqrt(table.weights)
        self.response = self.root_weights * table.labels
        self.residual = self.response
        self.terms: list[Term] = []
        self.columns: list[Floats] = []
        self.directions = np.empty((0, len(table.labels)))  # orthonormal; they span the terms
        self.parents: list[Parent] = []
        self.add((), self.root_weights)

    def add(self, term: Term, column: Floats) -> None:
        outside = column
        for _ in range(2):  # the second round removes the rounding error of the first
            outside = outside - (self.directions @ outside) @ self.directions
        if outside @ outside <= COLLINEAR / 10 * (column @ column):
            return
        direction = outside / np.linalg.norm(outside)
        self.directions = np.vstack([self.directions, direction])
        self.residual = self.residual - (direction @ self.residual) * direction
        self.terms.append(term)
        self.columns.append(column)
        if len(term) < self.degree:
            self.parents.append(self._parent(term, column))

    def _parent(self, term: Term, column: Floats) -> Parent:
        support = self.table.weights * (column != 0)
        cases, width = support.sum(), self.table.values.shape[1]
        min_span = self.min_span or int(-np.log2(-np.log(1 - ALPHA) / (width * cases)) / 2.5)
        end_span = self.end_span or int(3 - np.log2(ALPHA / width))
        spaced = _spaced_knots(self.knots, support, cases, min_span, end_span)
        for used, _, _ in term:
            spaced[self.knots.column_starts[used] : self.knots.column_starts[used + 1]] = False
        squares, with_line = _hinge_squares(self.knots, column * column)
        needed = np.where(spaced, COLLINEAR * squares, np.inf)
        with_response = _hinge_sums(self.knots, column * self.response)
        return Parent(term, column, needed, squares, with_line, with_response)

    def best_candidate(self) -> tuple[float, Parent, int, float]:
        """The fall in squared error, with the parent, column and knot that give it."""
        best = (0.0, self.parents[0], 0, 0.0)
        for parent in self.parents:
            known = (parent.outside, parent.with_line, parent.with_residual)
            new = self.directions[parent.absorbed :]
            _absorb(self.knots, new * parent.column, new @ self.response, *known)
            parent.absorbed = len(self.directions)
            gain, column, knot = _best_knot(self.knots, parent.needed, *known)
            if gain > best[0]:
                best = (gain, parent, column, knot)
        return best


@kernel()
def _totals(knots: Knots, per_row: Floats) -> Floats:
    """For each knot but a column's minimum, the sum over the rows that have that value."""
    totals = np.zeros(len(knots.values))
    for row in range(len(per_row)):
        if per_row[row] != 0:
            for cell in range(knots.row_starts[row], knots.row_starts[row + 1]):
                totals[knots.cells[cell]] += per_row[row]
    return totals


@kernel()
def _hinge_sums(knots: Knots, per_row: Floats) -> Floats:
    """For each knot, the inner product of `per_row` with the rising hinge there."""
    totals = _totals(knots, per_row)
    sums = np.zeros(len(totals))
    for column in range(len(knots.column_starts) - 1):
        above = running = 0.0
        for k in range(knots.column_starts[column] + 1, knots.column_starts[column + 1]):
            above += totals[k - 1]
            running += above * (knots.values[k - 1] - knots.values[k])
            sums[k] = running
    return sums


@kernel()
def _hinge_squares(knots: Knots, per_row: Floats) -> tuple[Floats, Floats]:
    """For each knot, the weighted sums of the hinge squared and of the hinge times the line."""
    sums = _hinge_sums(knots, per_row)
    squares, with_line = np.zeros(len(sums)), np.zeros(len(sums))
    for column in range(len(knots.column_starts) - 1):
        line = knots.column_starts[column + 1] - 1
        for k in range(knots.column_starts[column] + 1, line + 1):
            gap = knots.values[k - 1] - knots.values[k]
            squares[k] = squares[k - 1] + gap * (sums[k - 1] + sums[k])
            with_line[k] = squares[k] + (knots.values[k] - knots.values[line]) * sums[k]
    return squares, with_line


@kernel()
def _spaced_knots(
    knots: Knots, support: Floats, cases: float, min_span: int, end_span: int
) -> NDArray[np.bool_]:
    """Marks the line, and knots `min_span` cases apart and `end_span` cases from either end."""
    counts = _totals(knots, support)
    spaced = np.zeros(len(counts), np.bool_)
    for column in range(len(knots.column_starts) - 1):
        line = knots.column_starts[column + 1] - 1
        above, due = 0.0, float(end_span)
        for k in range(knots.column_starts[column], line):
            if counts[k] > 0 and above >= due and cases - above - counts[k] >= end_span:
                spaced[k] = True
                due = above + min_span
            above += counts[k]
        spaced[line] = True
    return spaced


@kernel()
def _absorb(
    knots: Knots,
    products: Floats,
    explained: Floats,
    outside: Floats,
    with_line: Floats,
    with_residual: Floats,
) -> None:
    """Projects new directions, given as `products` with the parent, out of its candidates."""
    for direction in range(len(products)):
        along = _hinge_sums(knots, products[direction])
        for column in range(len(knots.column_starts) - 1):
            line = knots.column_starts[column + 1] - 1
            for k in range(knots.column_starts[column], line + 1):
                outside[k] -= along[k] * along[k]
                with_line[k] -= along[k] * along[line]
                with_residual[k] -= along[k] * explained[direction]


@kernel()
def _best_knot(
    knots: Knots, needed: Floats, outside: Floats, with_line: Floats, with_residual: Floats
) -> tuple[float, int, float]:
    best = (0.0, 0, 0.0)
    for column in range(len(knots.column_starts) - 1):
        line = knots.column_starts[column + 1] - 1
        inverse = 1 / outside[line] if outside[line] > max(needed[line], 0.0) else 0.0
        line_gain = with_residual[line] ** 2 * inverse
        if line_gain > best[0]:
            best = (line_gain, column, knots.values[line])
        for k in range(knots.column_starts[column], line):
            length = outside[k] - with_line[k] ** 2 * inverse
            if length > needed[k]:
                product = with_residual[k] - with_line[k] * with_residual[line] * inverse
                gain = line_gain + product**2 / length
                if gain > best[0]:
                    best = (gain, column, knots.values[k])
    return best
