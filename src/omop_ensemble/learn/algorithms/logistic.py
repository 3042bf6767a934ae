"""Ordinary logistic regression, as R's `glm` fits it."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Algorithm
from omop_ensemble.learn.algorithms.dense import DenseClassifier, Limits, Table, share_fits

# Too weak a ridge to move a well-defined fit. It keeps the answer finite and unique where
# columns are collinear, as the levels of a category are, or separate the classes.
RIDGE = 1e-4

LIMITS = Limits(
    "each step of the fit inverts a matrix of columns by columns",
    rows=5_000_000,
    columns=1_000,
    uses_every_column=True,
)


class LogisticModel(DenseClassifier):
    """Maximum-likelihood logistic regression. It has nothing to tune."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    def _fit_together(self, models: Sequence[Self], table: Table) -> None:
        values, centre, factor = table.standardised()
        solver = LogisticRegression(alpha=RIDGE, solver="newton-cholesky", tol=1e-8)
        solver.fit(values, table.labels, table.weights)
        for model in models:
            model.coef_ = solver.coef_ * factor
            model.intercept_ = float(solver.intercept_[0] - centre @ model.coef_[0])

    def _risk(self, values: Floats) -> Floats:
        return expit(values @ self.coef_[0] + self.intercept_)


def refusal(rows: int, columns: int, stored: int) -> str | None:
    if rows <= 2 * columns:
        return (
            f"{rows:,} rows are too few for {columns:,} columns: without a penalty it would "
            "separate the classes by chance. Choose lasso or ridge."
        )
    return LIMITS(rows, columns, stored)


ALGORITHM = Algorithm(
    estimator=LogisticModel, default_grid=lambda rows: {}, predict_grid=share_fits, refusal=refusal
)
