"""Gaussian naive Bayes, as PatientLevelPrediction has it, but without a dense matrix."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Algorithm
from omop_ensemble.learn.algorithms.bayes import NaiveBayes, from_one_count


class GaussianBayes(NaiveBayes):
    """`var_smoothing` times the largest column variance is added to every variance."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "var_smoothing": [Interval(Real, 0, None, closed="neither")]
    }

    def __init__(self, var_smoothing: float = 1e-9) -> None:
        self.var_smoothing = var_smoothing

    def _terms(self, values: Floats) -> list[Floats]:
        return [values, values**2]

    def _estimate(self, totals: Floats, sums: Floats) -> tuple[Floats, float]:
        overall_mean, overall_square = sums.sum(axis=1) / totals.sum()
        largest = max((overall_square - overall_mean**2).max(), 1e-12)
        means, squares = sums / totals[:, None]
        variances = (squares - means**2).clip(0) + self.var_smoothing * largest
        by_class = [
            means / variances,
            -0.5 / variances,
            -(np.log(variances) + means**2 / variances) / 2,
        ]
        linear, square, constant = np.diff(by_class, axis=1)[:, 0]
        return np.array([linear, square]), constant.sum()


ALGORITHM = Algorithm(
    estimator=GaussianBayes,
    default_grid=lambda rows: {"var_smoothing": [1.0, 1e-1, 1e-3, 1e-9]},
    predict_grid=from_one_count,
    scaling="max",
    needs_calibration=True,
)
