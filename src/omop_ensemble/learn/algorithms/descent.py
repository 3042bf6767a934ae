"""Penalised logistic regression by Newton steps, each solved by coordinate descent.

The method is that of Friedman, Hastie and Tibshirani (2010). Columns are centred implicitly, so
they stay sparse.
"""

from typing import Any
from warnings import warn

import numpy as np
from numba import njit
from scipy.special import expit, logit
from sklearn.exceptions import ConvergenceWarning

from omop_ensemble.data import Floats, Integers
from omop_ensemble.learn.algorithms.base import Rows
from omop_ensemble.learn.algorithms.sparse import weights_of

MAX_STEPS = 200
MAX_SWEEPS = 100
MAX_HALVINGS = 30


class Descent:
    """A fit that moves from one penalty to the next, each solution starting the next search.

    It minimises the summed log loss + l1 * |b| + l2 * b**2 / 2, b being `coefficients * scales`.
    """

    def __init__(self, rows: Rows) -> None:
        by_column = rows.matrix.tocsc()
        # Unsigned indices spare the kernels a test for negative ones.
        self.columns = (by_column.indptr.view("u4"), by_column.indices.view("u4"), by_column.data)
        self.labels, self.weights = rows.labels, weights_of(rows)
        self.scales, self.is_flag = _column_scales(*self.columns, self.weights)
        self.varying = np.flatnonzero(self.scales)
        self.coefficients = np.zeros(rows.matrix.shape[1])
        self.intercept = float(logit(np.average(self.labels, weights=self.weights)))
        self.log_odds = np.full(len(self.labels), self.intercept)
        self.null_loss = self._loss(self.log_odds)
        self.pulls = self._pulls()

    def solve(self, l1: float, l2: float, tol: float) -> None:
        """Stops when no coefficient can lower the loss by more than `tol` of the null model's."""
        enough = tol * self.null_loss
        working = (self.coefficients != 0) | (self.pulls > l1)
        for _ in range(MAX_STEPS):
            if self._step(np.flatnonzero(working), l1, l2, enough) > enough:
                continue
            self.pulls = self._pulls()
            if not np.any(self.pulls[~working] > l1):
                return
            working |= self.pulls > l1
        warn("The fit did not converge; try a smaller C.", ConvergenceWarning, stacklevel=2)

    def _pulls(self) -> Floats:
        """The size of each scaled column's gradient. Below `l1`, its coefficient stays 0."""
        residuals = self.weights * (self.labels - expit(self.log_odds))
        pulls = np.zeros(len(self.scales))
        products = _products(*self.columns, self.is_flag, self.varying, residuals)
        pulls[self.varying] = np.abs(products) / self.scales[self.varying]
        return pulls

    def _step(self, working: Integers, l1: float, l2: float, enough: float) -> float:
        """One Newton step, halved until it helps. Returns the largest gain that it foresaw."""
        risks = expit(self.log_odds)
        curvatures = self.weights * np.maximum(risks * (1 - risks), 1e-6)
        residuals = self.weights * (self.labels - risks)
        scales, old = self.scales[working], self.coefficients[working]
        new, left = old.copy(), residuals.copy()
        l1s, l2s = l1 * scales, l2 * scales**2
        shift, gain = _descend(
            *self.columns, self.is_flag, working, curvatures, left, new, l1s, l2s, enough
        )
        move = (residuals - left) / curvatures + shift
        before = self._loss(self.log_odds) + np.sum(l1s * np.abs(old) + l2s * old**2 / 2)
        for size in 0.5 ** np.arange(MAX_HALVINGS):
            tried, log_odds = old + size * (new - old), self.log_odds + size * move
            after = self._loss(log_odds) + np.sum(l1s * np.abs(tried) + l2s * tried**2 / 2)
            if after <= before + enough:
                self.coefficients[working], self.log_odds = tried, log_odds
                self.intercept += size * shift
                return gain
        return 0.0

    def _loss(self, log_odds: Floats) -> float:
        return float(np.sum(self.weights * row_losses(self.labels, log_odds)))


def row_losses(labels: Any, log_odds: Floats) -> Floats:
    return np.log1p(np.exp(-np.abs(log_odds))) + np.maximum(log_odds, 0) - labels * log_odds


@njit(cache=True, nogil=True, error_model="numpy")
def _column_scales(starts: Any, rows: Any, values: Any, weights: Floats) -> tuple[Floats, Any]:
    """Each column's unit for the penalty (0 if it is constant), and whether it holds only ones.

    A column with one value besides zero is measured in that value. Any other is given the spread
    of a flag that is present as often, or half the time if that is less: two standard deviations
    then count as one unit, as Gelman (2008) proposes.
    """
    scales, is_flag = np.zeros(len(starts) - 1), np.zeros(len(starts) - 1, np.bool_)
    total = weights.sum()
    for column in range(len(scales)):
        start, stop = starts[column], starts[column + 1]
        present = first = second = 0.0
        one_value = True
        for cell in range(start, stop):
            weight, value = weights[rows[cell]] / total, np.float64(values[cell])
            present += weight
            first += weight * value
            second += weight * value * value
            one_value &= values[cell] == values[start]
        if not one_value:
            share = min(present, 0.5)
            scales[column] = np.sqrt(max(second - first * first, 0.0) / (share * (1 - share)))
        elif 0 < stop - start < len(weights):
            scales[column], is_flag[column] = abs(values[start]), values[start] == 1
    return scales, is_flag


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _product(rows: Any, values: Any, start: int, stop: int, is_flag: bool, by_row: Floats) -> float:
    total = 0.0
    if is_flag:
        for cell in range(start, stop):
            total += by_row[rows[cell]]
    else:
        for cell in range(start, stop):
            total += by_row[rows[cell]] * values[cell]
    return total


@njit(cache=True, nogil=True)
def _products(
    starts: Any, rows: Any, values: Any, is_flag: Any, columns: Integers, by_row: Floats
) -> Floats:
    totals = np.empty(len(columns))
    for place, column in enumerate(columns):
        start, stop = starts[column], starts[column + 1]
        totals[place] = _product(rows, values, start, stop, is_flag[column], by_row)
    return totals


@njit(cache=True, nogil=True, error_model="numpy")
def _descend(
    starts: Any,
    rows: Any,
    values: Any,
    is_flag: Any,
    working: Integers,
    curvatures: Floats,
    residuals: Floats,
    coefficients: Floats,
    l1s: Floats,
    l2s: Floats,
    enough: float,
) -> tuple[float, float]:
    """Minimises the quadratic model in place. Returns the intercept's move and the largest gain.

    `residuals` leaves out the intercept's move, which would touch every row.
    """
    total = curvatures.sum()
    sums = _products(starts, rows, values, is_flag, working, curvatures)
    spreads = sums.copy()
    for place, column in enumerate(working):
        if not is_flag[column]:
            spreads[place] = 0.0
            for cell in range(starts[column], starts[column + 1]):
                spreads[place] += curvatures[rows[cell]] * values[cell] * values[cell]
        spreads[place] = max(spreads[place] - sums[place] ** 2 / total, 1e-12 * spreads[place])

    shift = residuals.sum() / total
    largest = total * shift * shift
    for _ in range(MAX_SWEEPS):
        gain = 0.0
        for place, column in enumerate(working):
            start, stop = starts[column], starts[column + 1]
            pull = _product(rows, values, start, stop, is_flag[column], residuals)
            pull += spreads[place] * coefficients[place] - shift * sums[place]
            shrunk = max(pull - l1s[place], 0.0) + min(pull + l1s[place], 0.0)
            change = shrunk / (spreads[place] + l2s[place]) - coefficients[place]
            if change != 0:
                for cell in range(start, stop):
                    residuals[rows[cell]] -= change * values[cell] * curvatures[rows[cell]]
                coefficients[place] += change
                shift -= change * sums[place] / total
                gain = max(gain, (spreads[place] + l2s[place]) * change * change)
        largest = max(largest, gain)
        # The model is only an approximation, so solving it far more finely is wasted.
        if gain <= max(enough, 0.01 * largest):
            break
    return shift, largest
