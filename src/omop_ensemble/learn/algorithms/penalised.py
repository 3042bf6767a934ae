"""What the lasso and ridge regression share: a path of ever smaller penalties."""

from abc import abstractmethod
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.utils._param_validation import Interval

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Params, Rows
from omop_ensemble.learn.algorithms.classifier import (
    BinaryClassifier,
    alike_but_for,
    has_clearly_worsened,
)
from omop_ensemble.learn.algorithms.descent import Descent


class PenalisedLogistic(BinaryClassifier):
    """`alpha` weighs the penalty against the mean log-loss. The intercept is free."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "alpha": [Interval(Real, 0, None, closed="neither")],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
    }

    def __init__(self, alpha: float = 0.01, tol: float = 1e-7, max_iter: int = 1000) -> None:
        self.alpha = alpha
        self.tol = tol
        self.max_iter = max_iter

    @abstractmethod
    def _solve(self, descent: Descent) -> None:
        """Moves the descent to this model's penalty."""

    def _fit(self, rows: Rows) -> None:
        self._take(Descent(rows, float(self.tol), self.max_iter))

    def _take(self, descent: Descent) -> None:
        self._solve(descent)
        self.coef_ = descent.coefficients[None].copy()
        self.n_iter_ = descent.steps
        self.intercept_ = np.array([descent.intercept])

    def _risks(self, matrix: csr_array) -> Floats:
        return expit(matrix @ self.coef_[0] + self.intercept_[0])


def along_the_path(
    estimator: PenalisedLogistic, candidates: Sequence[Params], train: Rows, held_out: Rows
) -> Floats:
    risks = np.full((len(candidates), len(held_out.labels)), np.nan)
    for group in alike_but_for(["alpha"], estimator, candidates):
        path = sorted(group.items(), key=lambda item: -item[1].alpha)
        descent, losses = Descent(train, float(path[0][1].tol), path[0][1].max_iter), []
        for position, model in path:
            model._take(descent)
            risks[position] = model._risks(held_out.matrix)
            losses.append(train.loss_on(held_out, risks[position]))
            if has_clearly_worsened(losses, patience=3):
                break
    return risks
