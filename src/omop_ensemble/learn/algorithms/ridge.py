"""Ridge logistic regression."""

import numpy as np

from omop_ensemble.learn.algorithms.base import Algorithm, Grid, Rows
from omop_ensemble.learn.algorithms.descent import Descent
from omop_ensemble.learn.algorithms.penalised import PenalisedLogistic, along_the_path


class Ridge(PenalisedLogistic):
    """The penalty is `alpha` times half the sum of the squared coefficients."""

    def _solve(self, descent: Descent) -> None:
        descent.solve(0.0, float(self.alpha))


def _default_grid(rows: Rows) -> Grid:
    """Normal priors on the coefficients, with variances from 0.00025 to 4."""
    variances = np.geomspace(2**-12, 4, 15)
    return {"alpha": [float(f"{alpha:.3g}") for alpha in 1 / variances / len(rows.labels)]}


ALGORITHM = Algorithm(
    estimator=Ridge,
    default_grid=_default_grid,
    predict_grid=along_the_path,
    tuned_on="log_loss",
    scaling="like_binary",
)
