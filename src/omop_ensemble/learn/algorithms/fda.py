"""Flexible discriminant analysis on MARS (Hastie, Tibshirani and Buja, 1994)."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit
from sklearn.utils._param_validation import Interval

from omop_ensemble.data import Floats, Integers
from omop_ensemble.learn.algorithms.base import Algorithm
from omop_ensemble.learn.algorithms.classifier import shares_of
from omop_ensemble.learn.algorithms.dense import (
    DenseClassifier,
    Limits,
    Table,
    share_fits,
)
from omop_ensemble.learn.algorithms.discriminant import discriminant_line
from omop_ensemble.learn.algorithms.mars_forward import forward_pass


class FlexibleDiscriminant(DenseClassifier):
    """LDA on products of up to `degree` hinge functions, which MARS chooses.

    MARS adds up to `forward_steps` pairs of terms and then prunes. Of the pruned models with at
    most `max_terms` terms, the constant included, generalised cross-validation picks one. Knots
    lie `min_span` cases apart and `end_span` from the ends; None takes Friedman's formulas.
    """

    _shared_over = ("max_terms",)
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "degree": [Interval(Integral, 1, None, closed="left")],
        "max_terms": [Interval(Integral, 1, None, closed="left")],
        "forward_steps": [Interval(Integral, 1, 500, closed="both")],
        "min_span": [Interval(Integral, 1, None, closed="left"), None],
        "end_span": [Interval(Integral, 1, None, closed="left"), None],
    }

    def __init__(
        self,
        degree: int = 1,
        max_terms: int = 20,
        forward_steps: int = 20,
        min_span: int | None = None,
        end_span: int | None = None,
    ) -> None:
        self.degree = degree
        self.max_terms = max_terms
        self.forward_steps = forward_steps
        self.min_span = min_span
        self.end_span = end_span

    def _fit_together(self, models: Sequence[Self], table: Table) -> None:
        terms, basis = forward_pass(
            table, self.degree, self.forward_steps, self.min_span, self.end_span
        )
        subsets = _backward_pass(basis, table, knot_cost=2 if self.degree == 1 else 3)
        for model in models:
            best = min(subsets[: model.max_terms], key=lambda subset: subset.gcv)
            slope, intercept = discriminant_line(best.coef @ basis[best.kept], table)
            model.terms_ = [terms[i] for i in best.kept]
            model.term_coef_ = slope * best.coef
            model.intercept_ = intercept
            importances = np.zeros(table.values.shape[1])
            for term, effect in zip(model.terms_, best.effects, strict=True):
                importances[[column for column, _, _ in term]] += effect
            model.feature_importances_ = shares_of(importances)

    def _risk(self, values: Floats) -> Floats:
        log_odds = np.full(len(values), self.intercept_)
        for term, coef in zip(self.terms_, self.term_coef_, strict=True):
            hinges = [np.maximum(sign * (values[:, i] - knot), 0) for i, knot, sign in term]
            log_odds += coef * np.prod(hinges, axis=0)
        return expit(log_odds)


@dataclass(frozen=True)
class _Subset:
    kept: Integers
    coef: Floats
    effects: Floats  # the rise in squared error if each term were dropped
    gcv: float


def _backward_pass(basis: Floats, table: Table, knot_cost: int) -> list[_Subset]:
    """Drops the least useful term again and again. The smallest model comes first.

    The constant is not listed: centring stands in for it, and the discriminant ignores a shift.
    """
    centred = basis[1:] - table.mean(basis[1:].T)[:, None]
    lengths = np.sqrt(centred**2 @ table.weights)
    unit = centred / lengths[:, None]
    gram = (unit * table.weights) @ unit.T
    response = table.labels - table.mean(table.labels)
    moments = unit @ (table.weights * response)
    total, cases = table.weights @ response**2, table.weights.sum()

    kept = np.arange(len(unit))
    subsets = []
    while True:
        inverse = np.linalg.inv(gram[np.ix_(kept, kept)])
        coef = inverse @ moments[kept]
        error = max(total - coef @ moments[kept], 1e-12 * total)
        free = cases - 1 - len(kept) * (1 + knot_cost / 2)
        gcv = float(cases * error / free**2) if free > 0 else np.inf
        effects = coef**2 / np.diag(inverse)
        subsets.append(_Subset(kept + 1, coef / lengths[kept], effects, gcv))
        if not len(kept):
            return subsets[::-1]
        kept = np.delete(kept, np.argmin(effects))


ALGORITHM = Algorithm(
    estimator=FlexibleDiscriminant,
    default_grid=lambda rows: {"degree": [1, 2, 3], "max_terms": [3, 5, 8, 12, 18, 27]},
    predict_grid=share_fits,
    needs_calibration=True,
    refusal=Limits(
        "each step tries every knot of every column with every term",
        rows=100_000,
        columns=2_000,
        stored=2_000_000,
    ),
)
