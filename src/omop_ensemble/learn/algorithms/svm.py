"""A support vector machine with a radial kernel, solved by LIBSVM."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils._param_validation import Interval

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Algorithm
from omop_ensemble.learn.algorithms.dense import DenseClassifier, Limits, Table, share_fits

# Up to here the whole kernel matrix takes no more memory than LIBSVM's own cache.
WHOLE_KERNEL_ROWS = 5_000


class RadialSVM(DenseClassifier):
    """The kernel is exp(-gamma_factor * mean squared difference) of the standardised columns.

    `predict_proba` is the logistic function of the decision value, standardised on the training
    rows: it ranks, and needs calibration to be a risk. So `predict` marks the scores above the
    training mean. The support vectors are training rows.
    """

    _shared_over = ("C",)
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "C": [Interval(Real, 0, None, closed="neither")],
        "gamma_factor": [Interval(Real, 0, None, closed="neither")],
    }

    def __init__(self, C: float = 1.0, gamma_factor: float = 0.5) -> None:
        self.C = C
        self.gamma_factor = gamma_factor

    def _fit_together(self, models: Sequence[Self], table: Table) -> None:
        values, centre, factor = table.standardised()
        gamma = self.gamma_factor / max(1, int(np.count_nonzero(factor)))
        if len(values) <= WHOLE_KERNEL_ROWS:
            kernel, inputs = "precomputed", rbf_kernel(values, gamma=gamma)
        else:
            kernel, inputs = "rbf", values
        for model in models:
            solver = SVC(C=model.C, kernel=kernel, gamma=gamma, random_state=0)
            solver.fit(inputs, table.labels, table.weights)
            model.centre_, model.factor_, model.gamma_ = centre, factor, gamma
            model.support_vectors_ = values[solver.support_]
            # Raw decision values shift and stretch with the number of rows, so a calibration
            # learnt on folds would not fit the final model.
            decisions = solver.decision_function(inputs)
            mean = table.mean(decisions)
            spread = max(np.sqrt(table.mean((decisions - mean) ** 2)), 1e-9)
            model.dual_coef_ = solver.dual_coef_[0] / spread
            model.intercept_ = float((solver.intercept_[0] - mean) / spread)

    def _risk(self, values: Floats) -> Floats:
        standardised = (values - self.centre_) * self.factor_
        kernel = rbf_kernel(standardised, self.support_vectors_, gamma=self.gamma_)
        return expit(kernel @ self.dual_coef_ + self.intercept_)


ALGORITHM = Algorithm(
    estimator=RadialSVM,
    default_grid=lambda rows: {"C": [0.25, 1.0, 4.0], "gamma_factor": [0.05, 0.2, 0.8]},
    predict_grid=share_fits,
    needs_calibration=True,
    keeps_training_rows=True,
    refusal=Limits(
        "it compares every pair of rows on every column",
        rows=20_000,
        columns=2_000,
        uses_every_column=True,
    ),
)
