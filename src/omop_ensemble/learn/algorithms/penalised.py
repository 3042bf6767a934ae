"""What the lasso and ridge share: a path of penalties, from the strongest down."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Params, Rows
from omop_ensemble.learn.algorithms.descent import Descent, row_losses
from omop_ensemble.learn.algorithms.sparse import POSITIVE, SparseClassifier, grouped, usable

# A path stops this many candidates and standard errors past its best held-out loss.
PATIENCE = 2
CLEARLY_WORSE = 3.0


class PenalisedLogistic(SparseClassifier):
    """`C` is the inverse penalty on the summed log loss. No column's unit affects the risks."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {"C": [POSITIVE], "tol": [POSITIVE]}

    def __init__(self, C: float = 1.0, tol: float = 1e-7) -> None:
        self.C = C
        self.tol = tol

    @abstractmethod
    def _solve(self, descent: Descent) -> None:
        """Moves the fit to this model's penalty."""

    def _fit(self, rows: Rows) -> None:
        descent = Descent(rows)
        self._solve(descent)
        self.coef_ = descent.coefficients[None]
        self.intercept_ = np.array([descent.intercept])

    def _risk(self, matrix: csr_array) -> Floats:
        return expit(matrix @ self.coef_[0] + self.intercept_[0])


def follow_path(
    estimator: PenalisedLogistic, candidates: Sequence[Params], train: Rows, held_out: Rows
) -> Floats:
    """What `fit_each` gives, with NaN for the candidates beyond a clearly overfitted one."""
    risks = np.full((len(candidates), len(held_out.labels)), np.nan)
    matrix = held_out.matrix.astype(np.float64)
    for group in grouped(estimator, candidates, ("C",)):
        descent, losses = Descent(usable(train)), []
        for position, model in sorted(group.items(), key=lambda item: item[1].C):
            model._solve(descent)
            log_odds = matrix @ descent.coefficients + descent.intercept
            risks[position] = expit(log_odds)
            losses.append(row_losses(held_out.labels, log_odds))
            if _is_overfitted(losses):
                break
    return risks


def _is_overfitted(losses: list[Floats]) -> bool:
    best = int(np.argmin([loss.mean() for loss in losses]))
    excess = losses[-1] - losses[best]
    error = excess.std() / np.sqrt(len(excess))
    return len(losses) - 1 - best >= PATIENCE and bool(excess.mean() > CLEARLY_WORSE * error)


def rounded(values: Floats) -> list[float]:
    """Three digits read well in a report, and hide any rounding in the sums behind them."""
    return [float(f"{value:.3g}") for value in values]
