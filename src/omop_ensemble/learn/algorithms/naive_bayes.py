"""Bernoulli naive Bayes."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Algorithm
from omop_ensemble.learn.algorithms.bayes import NaiveBayes, from_one_count


class BernoulliBayes(NaiveBayes):
    """A value above 0 is present. `alpha` is added to every count."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "alpha": [Interval(Real, 0, None, closed="neither")]
    }

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def _terms(self, values: Floats) -> list[Floats]:
        return [np.greater(values, 0, out=values)]

    def _estimate(self, totals: Floats, sums: Floats) -> tuple[Floats, float]:
        shares = (sums[0] + self.alpha) / (totals[:, None] + 2 * self.alpha)
        present, absent = np.diff(np.log(shares), axis=0), np.diff(np.log1p(-shares), axis=0)
        return present - absent, absent.sum()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on continuous columns
        return tags


ALGORITHM = Algorithm(
    estimator=BernoulliBayes,
    default_grid=lambda rows: {"alpha": [10.0, 1.0, 0.1]},
    predict_grid=from_one_count,
    needs_calibration=True,
)
