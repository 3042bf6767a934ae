"""Random forest (Breiman, 2001)."""

from omop_ensemble.learn.algorithms.base import Algorithm
from omop_ensemble.learn.algorithms.forest import Forest, from_the_largest


class RandomForest(Forest):
    """Each tree grows on a bootstrap sample, and takes the best threshold of the columns tried."""

    _randomised = False


ALGORITHM = Algorithm(
    estimator=RandomForest,
    default_grid=lambda rows: {
        "n_estimators": [100, 250, 500],
        "max_depth": [4, 10, 17],
        "min_samples_leaf": [20, 5, 1],
    },
    predict_grid=from_the_largest,
    needs_calibration=True,
)
