"""Lasso logistic regression."""

import numpy as np

from omop_ensemble.learn.algorithms.base import Algorithm, Grid, Rows
from omop_ensemble.learn.algorithms.descent import Descent
from omop_ensemble.learn.algorithms.penalised import PenalisedLogistic, along_the_path


class Lasso(PenalisedLogistic):
    """The penalty is `alpha` times the sum of the coefficients' sizes."""

    def _solve(self, descent: Descent) -> None:
        # In steps, so that few columns are ever at work. At a half, the strong rule admits all.
        while (step := 0.6 * descent.last_l1) > self.alpha:
            descent.solve(step, 0.0)
        descent.solve(float(self.alpha), 0.0)


def _default_grid(rows: Rows) -> Grid:
    """From the penalty that leaves no coefficient to a thousandth of it."""
    weights = rows.weights_or_ones / rows.weights_or_ones.sum()
    residuals = weights * (rows.labels - weights @ rows.labels)
    largest = max(np.abs(rows.matrix.T @ residuals).max(), 1e-6)
    return {"alpha": [float(f"{alpha:.3g}") for alpha in largest * np.geomspace(1, 1e-3, 31)]}


ALGORITHM = Algorithm(
    estimator=Lasso,
    default_grid=_default_grid,
    predict_grid=along_the_path,
    tuned_on="log_loss",
    scaling="max",
)
