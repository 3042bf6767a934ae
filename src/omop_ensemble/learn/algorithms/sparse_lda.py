"""Sparse discriminant analysis (Clemmensen, Hastie, Witten and Ersbøll, 2011)."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit
from sklearn.linear_model import lars_path_gram
from sklearn.utils._param_validation import Interval

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Algorithm, Grid, Rows
from omop_ensemble.learn.algorithms.dense import DenseClassifier, Limits, Table, share_fits
from omop_ensemble.learn.algorithms.discriminant import discriminant_line


class SparseLDA(DenseClassifier):
    """LDA along a direction that an elastic net finds.

    The lasso penalty is relaxed until one more column than `max_features` would enter. `ridge` is
    added to the diagonal of the columns' correlation matrix.
    """

    _shared_over = ("max_features",)
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "max_features": [Interval(Integral, 1, None, closed="left")],
        "ridge": [Interval(Real, 0, None, closed="neither")],
    }

    def __init__(self, max_features: int = 20, ridge: float = 0.1) -> None:
        self.max_features = max_features
        self.ridge = ridge

    def _fit_together(self, models: Sequence[Self], table: Table) -> None:
        values, centre, factor = table.standardised()
        path = _elastic_net_path(values, table, self.ridge, max(m.max_features for m in models))
        sizes = np.maximum.accumulate(np.count_nonzero(path, axis=1))
        for model in models:
            direction = path[sizes <= model.max_features][-1]
            slope, intercept = discriminant_line(values @ direction, table)
            model.coef_ = slope * direction[np.newaxis] * factor
            model.intercept_ = float(intercept - centre @ model.coef_[0])

    def _risk(self, values: Floats) -> Floats:
        return expit(values @ self.coef_[0] + self.intercept_)


def _elastic_net_path(values: Floats, table: Table, ridge: float, max_features: int) -> Floats:
    """Coefficients at each point where a column enters or leaves: steps by columns."""
    columns = values.shape[1]
    weighted = values.T * (table.weights / table.weights.sum())
    # LARS stumbles on exact ties, as between the two columns of a two-level category.
    tie_break = 1 - 1e-6 * np.arange(columns) / columns
    _, _, path = lars_path_gram(
        Xy=weighted @ table.labels * tie_break,
        Gram=weighted @ values + ridge * np.eye(columns),
        n_samples=1,
        max_iter=4 * max_features,  # room for columns that leave and return
        method="lasso",
    )
    return path.T


def default_grid(rows: Rows) -> Grid:
    columns = rows.matrix.shape[1]
    sizes = np.geomspace(min(2, columns / 3), min(columns, 200), num=7)
    return {
        "max_features": sorted({max(1, round(size)) for size in sizes}),
        "ridge": [1.0, 0.1, 0.01],
    }


ALGORITHM = Algorithm(
    estimator=SparseLDA,
    default_grid=default_grid,
    predict_grid=share_fits,
    needs_calibration=True,
    refusal=Limits(
        "it holds the correlation of every pair of columns", rows=5_000_000, columns=3_000
    ),
)
