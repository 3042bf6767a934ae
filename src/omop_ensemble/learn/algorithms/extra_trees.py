"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006)."""

from omop_ensemble.learn.algorithms.base import Algorithm
from omop_ensemble.learn.algorithms.forest import Forest, from_the_largest


class ExtraTrees(Forest):
    """Each tree grows on all rows, and takes a random threshold of each column tried."""

    _randomised = True


ALGORITHM = Algorithm(
    estimator=ExtraTrees,
    default_grid=lambda rows: {
        "n_estimators": [300],
        "max_depth": [6, 12, 24],
        "min_samples_leaf": [10, 3],
    },
    predict_grid=from_the_largest,
    needs_calibration=True,
)
