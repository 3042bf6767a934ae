"""Bernoulli naive Bayes on whether each value is above zero."""

from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Algorithm, Rows
from omop_ensemble.learn.algorithms.dense import shares_of
from omop_ensemble.learn.algorithms.sparse import (
    POSITIVE,
    SparseClassifier,
    weights_of,
    with_values,
)


def class_weights(rows: Rows) -> Floats:
    """Two rows, one for each class: a patient's weight in their own class and 0 in the other."""
    return np.array([1 - rows.labels, rows.labels]) * weights_of(rows)


class BernoulliBayes(SparseClassifier):
    """scikit-learn's `BernoulliNB`, without its copies of the matrix."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {"alpha": [POSITIVE]}

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def _fit(self, rows: Rows) -> None:
        weights, present = class_weights(rows), _presence(rows.matrix)
        totals = weights.sum(axis=1, keepdims=True)
        counts = np.array([of_class @ present for of_class in weights])
        rates = (counts + self.alpha) / (totals + 2 * self.alpha)
        self.log_odds_ratios_ = logit(rates[1]) - logit(rates[0])
        all_absent = np.log(totals[:, 0]) + np.log1p(-rates).sum(axis=1)
        self.baseline_ = float(all_absent[1] - all_absent[0])
        self.feature_importances_ = shares_of((rates[1] - rates[0]) * self.log_odds_ratios_)

    def _risk(self, matrix: csr_array) -> Floats:
        return expit(_presence(matrix) @ self.log_odds_ratios_ + self.baseline_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # it sees only the sign of a continuous value
        return tags


def _presence(matrix: csr_array) -> csr_array:
    return with_values(matrix, (matrix.data > 0).astype(np.float64))


ALGORITHM = Algorithm(BernoulliBayes, lambda rows: {"alpha": [1.0]}, needs_calibration=True)
