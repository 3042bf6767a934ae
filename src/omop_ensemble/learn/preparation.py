"""One fold, prepared once for all the models that use it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from omop_ensemble.data import Covariates, Labels
from omop_ensemble.learn.algorithms import algorithm_named
from omop_ensemble.learn.algorithms.base import Rows
from omop_ensemble.learn.features import Selection, select_features
from omop_ensemble.learn.resampling import resample
from omop_ensemble.learn.scaling import divided, divisors
from omop_ensemble.study.learning import Learning, ModelPlan


@dataclass(frozen=True)
class Prepared:
    """What one model is fitted on. Nothing in it was learnt from the `held_out` rows."""

    selection: Selection
    divisors: NDArray[np.float32]
    train: Rows
    held_out: Rows


def prepare(
    learning: Learning,
    plans: Sequence[ModelPlan],
    covariates: Covariates,
    labels: Labels,
    held_out: NDArray[np.bool_],
    seed: Sequence[int],
) -> dict[str, Prepared]:
    """By model name. Models that need the same rows share one copy of them."""
    train = covariates.take(np.flatnonzero(~held_out)) if held_out.any() else covariates
    rest = covariates.take(np.flatnonzero(held_out))
    prepared: dict[str, Prepared] = {}
    for feature_set in dict.fromkeys(plan.feature_set for plan in plans):
        selection = select_features(train, labels[~held_out], learning.feature_sets[feature_set])
        features = selection.features
        raw = Prepared(
            selection,
            np.ones(len(features), np.float32),
            Rows(features.matrix(train), labels[~held_out]),
            Rows(features.matrix(rest), labels[held_out]),
        )
        variants = _Variants(raw, covariates, seed)
        prepared |= {
            plan.name: variants.of(plan) for plan in plans if plan.feature_set == feature_set
        }
    return prepared


class _Variants:
    """The resampled and scaled forms of one feature set's rows, each made once."""

    def __init__(self, raw: Prepared, covariates: Covariates, seed: Sequence[int]) -> None:
        self.raw, self.ref, self.seed = raw, covariates.ref, seed
        self.resampled = {"none": raw.train}
        self.scaled: dict[tuple[str, str], Prepared] = {}

    def of(self, plan: ModelPlan) -> Prepared:
        raw, scaling = self.raw, algorithm_named(plan.algorithm).scaling
        if not len(raw.selection.features):
            return raw
        if plan.resample not in self.resampled:
            columns = raw.selection.features.describe(self.ref)
            rng = np.random.default_rng(self.seed)
            self.resampled[plan.resample] = resample(raw.train, plan.resample, columns, rng)
        if (plan.resample, scaling) not in self.scaled:
            by = divisors(raw.train.matrix, scaling)
            train, held_out = (
                replace(rows, matrix=divided(rows.matrix, by))
                for rows in (self.resampled[plan.resample], raw.held_out)
            )
            self.scaled[plan.resample, scaling] = Prepared(raw.selection, by, train, held_out)
        return self.scaled[plan.resample, scaling]
