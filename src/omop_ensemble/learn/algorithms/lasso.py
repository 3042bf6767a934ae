"""Logistic regression with an L1 penalty, which leaves most coefficients at zero."""

import numpy as np

from omop_ensemble.learn.algorithms.base import Algorithm, Grid, Rows
from omop_ensemble.learn.algorithms.descent import Descent
from omop_ensemble.learn.algorithms.penalised import PenalisedLogistic, follow_path, rounded
from omop_ensemble.learn.algorithms.sparse import usable

STEPS_PER_DECADE = 8
WEAKEST_C = 10.0


class Lasso(PenalisedLogistic):
    def _solve(self, descent: Descent) -> None:
        # Halving the penalty step by step keeps the working set small.
        while (halfway := descent.pulls.max() / 2) > 1.25 / self.C:
            descent.solve(halfway, 0.0, max(self.tol, 1e-4))
            if descent.pulls.max() > 1.5 * halfway:
                break
        descent.solve(1 / self.C, 0.0, self.tol)


def _default_grid(rows: Rows) -> Grid:
    """From a penalty that leaves no coefficient, with a margin for the folds, to a slight one."""
    strongest = 1.5 * Descent(usable(rows)).pulls.max(initial=1.0)
    steps = round(STEPS_PER_DECADE * np.log10(strongest * WEAKEST_C))
    return {"C": rounded(np.geomspace(1 / strongest, WEAKEST_C, steps + 1))}


ALGORITHM = Algorithm(Lasso, _default_grid, follow_path, tuned_on="log_loss")
