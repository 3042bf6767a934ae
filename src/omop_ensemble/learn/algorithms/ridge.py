"""Logistic regression with an L2 penalty, which gives every column a small say."""

import numpy as np

from omop_ensemble.learn.algorithms.base import Algorithm
from omop_ensemble.learn.algorithms.descent import Descent
from omop_ensemble.learn.algorithms.penalised import PenalisedLogistic, follow_path, rounded


class Ridge(PenalisedLogistic):
    def _solve(self, descent: Descent) -> None:
        descent.solve(0.0, 1 / self.C, self.tol)


# C is the prior variance of a coefficient, so one range suits any number of rows.
ALGORITHM = Algorithm(
    Ridge, lambda rows: {"C": rounded(np.geomspace(1e-4, 10, 16))}, follow_path, tuned_on="log_loss"
)
