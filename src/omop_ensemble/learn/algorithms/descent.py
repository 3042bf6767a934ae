"""Penalised logistic regression on sparse columns, by coordinate descent.

The method is that of Friedman, Hastie and Tibshirani (2010): Newton steps outside, descent inside,
and a working set that grows until no other column would move. Columns are centred without being
changed, by letting the intercept follow every step.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from omop_ensemble.data import Floats, Integers
from omop_ensemble.kernels import kernel
from omop_ensemble.learn.algorithms.base import Rows

_NEWTON_STEPS = 50
_MIN_CURVATURE = 1e-5
_Point = tuple[Floats, float, Floats]  # coefficients, intercept and log-odds


class Descent:
    """Minimises mean log-loss + l1 * sum|b| + l2 / 2 * sum b^2, from its previous solution."""

    def __init__(self, rows: Rows, tol: float, max_iter: int) -> None:
        self._columns, self._labels = rows.matrix.tocsc(), rows.labels
        self._weights = rows.weights_or_ones / rows.weights_or_ones.sum()
        self._tol, self._max_iter = tol, max_iter
        self.steps = 0
        self.coefficients = np.zeros(rows.matrix.shape[1])
        self.intercept = float(logit(self._weights @ self._labels))
        self._odds = np.full(len(self._labels), self.intercept)
        self._earlier = self._point()
        self.gradient = self._gradient()
        self.last_l1 = float(np.abs(self.gradient).max())

    def solve(self, l1: float, l2: float) -> None:
        self._run_ahead(l1, l2)
        # The strong rule: a gradient seldom moves faster than the penalty.
        working = (np.abs(self.gradient) >= 2 * l1 - self.last_l1) | (self.coefficients != 0)
        while True:
            self._newton(np.flatnonzero(working), l1, l2)
            if working.all():
                break
            self.gradient = self._gradient()
            missed = ~working & (np.abs(self.gradient) > l1)
            if not missed.any():
                break
            working |= missed
        self.last_l1 = l1

    def _run_ahead(self, l1: float, l2: float) -> None:
        """The path bends slowly, so repeating most of its last step is often a better start."""
        here, objective = self._point(), self._objective(l1, l2)
        self._move_towards(self._earlier, -0.8)
        if self._objective(l1, l2) >= objective:
            self.coefficients, self.intercept, self._odds = here
        self._earlier = here[0].copy(), *here[1:]

    def _point(self) -> _Point:
        return self.coefficients.copy(), self.intercept, self._odds

    def _move_towards(self, point: _Point, share: float) -> None:
        self.coefficients = self.coefficients + share * (point[0] - self.coefficients)
        self.intercept += share * (point[1] - self.intercept)
        self._odds = self._odds + share * (point[2] - self._odds)

    def _gradient(self) -> Floats:
        residuals = self._weights * (self._labels - expit(self._odds))
        return self._columns.T @ residuals.astype(np.float32)

    def _objective(self, l1: float, l2: float) -> float:
        loss = self._weights @ (np.logaddexp(0, self._odds) - self._labels * self._odds)
        return loss + l1 * np.abs(self.coefficients).sum() + l2 / 2 * (self.coefficients**2).sum()

    def _newton(self, working: Integers, l1: float, l2: float) -> None:
        columns, objective = self._columns, self._objective(l1, l2)
        starts, rows = columns.indptr.view(np.uint32), columns.indices.view(np.uint32)
        for _ in range(_NEWTON_STEPS):
            self.steps += 1
            risks = expit(self._odds)
            curvature = self._weights * np.maximum(risks * (1 - risks), _MIN_CURVATURE)
            slope = self._weights * (self._labels - risks)
            before = self._point()
            residuals = slope.copy()
            shift, largest = _descend(
                *(starts, rows, columns.data, working, self.coefficients, residuals, curvature),
                *(l1, l2, self._tol, self._max_iter),
            )
            self.intercept += shift
            self._odds = self._odds + shift + (slope - residuals) / curvature
            for _ in range(30):  # a Newton step overshoots where classes nearly separate
                if (reached := self._objective(l1, l2)) <= objective + 1e-12:
                    break
                self._move_towards(before, 0.5)
            if largest < self._tol or objective - reached < self._tol:
                return
            objective = reached


@kernel(fastmath={"reassoc", "contract"})
def _descend(
    starts: NDArray[np.uint32],
    rows: NDArray[np.uint32],
    values: NDArray[np.float32],
    working: Integers,
    coefficients: Floats,
    residuals: Floats,
    weights: Floats,
    l1: float,
    l2: float,
    tol: float,
    max_sweeps: int,
) -> tuple[float, float]:
    """Penalised weighted least squares. `residuals` are times the weights, and updated in place.

    Returns the intercept's change, and the largest gain of any one step.
    """
    total = weights.sum()
    shift = residuals.sum() / total
    sums, spreads = np.empty(len(working)), np.full(len(working), -1.0)
    overall, whole_sweep = 0.0, True
    for _ in range(max_sweeps):
        largest = 0.0
        for place, column in enumerate(working):
            old = coefficients[column]
            if old == 0 and not whole_sweep:
                continue
            own_rows = rows[starts[column] : starts[column + 1]]
            own_values = values[starts[column] : starts[column + 1]]
            if spreads[place] < 0:
                first, second = 0.0, 0.0
                for cell in range(len(own_rows)):
                    weighted = weights[own_rows[cell]] * own_values[cell]
                    first += weighted
                    second += weighted * own_values[cell]
                spread = second - first * first / total
                sums[place], spreads[place] = first, spread if spread > 1e-12 * second else 0.0
            if spreads[place] == 0:
                continue
            pull = old * spreads[place] - shift * sums[place]
            for cell in range(len(own_rows)):
                pull += residuals[own_rows[cell]] * own_values[cell]
            step = np.sign(pull) * max(abs(pull) - l1, 0.0) / (spreads[place] + l2) - old
            if step != 0:
                coefficients[column] += step
                shift -= step * sums[place] / total
                for cell in range(len(own_rows)):
                    residuals[own_rows[cell]] -= step * own_values[cell] * weights[own_rows[cell]]
                largest = max(largest, step * step * (spreads[place] + l2))
        overall = max(overall, largest)
        if largest < tol and whole_sweep:
            break
        whole_sweep = largest < tol
    return shift, overall
