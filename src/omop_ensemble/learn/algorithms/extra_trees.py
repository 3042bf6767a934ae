"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006)."""

from omop_ensemble.learn.algorithms.base import Algorithm, Grid, Rows
from omop_ensemble.learn.algorithms.forest import Forest, from_the_largest

# Bounds a tree's time and size in a large study. The forest as a whole still sees every row.
ROWS_PER_TREE = 20_000


class ExtraTrees(Forest):
    """Each tree grows without a bootstrap, and takes a random threshold of each column tried."""

    _randomised = True


def _default_grid(rows: Rows) -> Grid:
    grid = {"n_estimators": [300], "max_depth": [6, 12, 24], "min_samples_leaf": [3]}
    share = ROWS_PER_TREE / len(rows.labels)
    return grid if share >= 1 else {**grid, "max_samples": [float(f"{share:.2g}")]}


ALGORITHM = Algorithm(
    estimator=ExtraTrees,
    default_grid=_default_grid,
    predict_grid=from_the_largest,
    needs_calibration=True,
)
