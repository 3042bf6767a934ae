"""Gaussian naive Bayes, PatientLevelPrediction's form, from the stored values alone."""

from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Algorithm, Rows
from omop_ensemble.learn.algorithms.dense import shares_of
from omop_ensemble.learn.algorithms.naive_bayes import class_weights
from omop_ensemble.learn.algorithms.sparse import POSITIVE, SparseClassifier, with_values


class GaussianBayes(SparseClassifier):
    """scikit-learn's `GaussianNB`. Its log odds are a quadratic in each value, so zeros drop out."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {"var_smoothing": [POSITIVE]}

    def __init__(self, var_smoothing: float = 1e-9) -> None:
        self.var_smoothing = var_smoothing

    def _fit(self, rows: Rows) -> None:
        weights = class_weights(rows)
        totals = weights.sum(axis=1)
        priors = totals / totals.sum()
        means, squares = ((weights / totals[:, None]) @ power for power in _powers(rows.matrix))
        widest = np.max(priors @ squares - (priors @ means) ** 2)
        floor = self.var_smoothing * (widest if widest > 0 else 1.0)
        variances = np.maximum(squares - means**2, 0) + floor
        # A constant column says nothing, but rounding over so small a variance would.
        varies = (rows.matrix.max(axis=0) != rows.matrix.min(axis=0)).toarray().ravel()
        means, variances = np.where(varies, means, 0.0), np.where(varies, variances, 1.0)

        self.linear_ = np.diff(means / variances, axis=0)[0]
        self.quadratic_ = np.diff(-0.5 / variances, axis=0)[0]
        at_zero = np.log(priors) - 0.5 * (np.log(variances) + means**2 / variances).sum(axis=1)
        self.baseline_ = float(at_zero[1] - at_zero[0])
        self.feature_importances_ = shares_of((means[1] - means[0]) ** 2 / (priors @ variances))

    def _risk(self, matrix: csr_array) -> Floats:
        values, squares = _powers(matrix)
        return expit(values @ self.linear_ + squares @ self.quadratic_ + self.baseline_)


def _powers(matrix: csr_array) -> tuple[csr_array, csr_array]:
    values = matrix.data.astype(np.float64)
    return with_values(matrix, values), with_values(matrix, values**2)


ALGORITHM = Algorithm(
    GaussianBayes, lambda rows: {"var_smoothing": [1e-9]}, scaling="max", needs_calibration=True
)
