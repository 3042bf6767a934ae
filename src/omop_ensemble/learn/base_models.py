"""From a finished search to a fitted base model with honest out-of-fold risks."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from omop_ensemble.data import Floats, Integers, Labels, ModelInfo
from omop_ensemble.errors import StudyError
from omop_ensemble.evaluate.ranking import auroc
from omop_ensemble.learn.algorithms import algorithm_named
from omop_ensemble.learn.algorithms.base import Params
from omop_ensemble.learn.calibration import recalibrate
from omop_ensemble.learn.grid import list_candidates
from omop_ensemble.learn.predictor import BaseModel, BaseRate
from omop_ensemble.learn.preparation import Prepared
from omop_ensemble.learn.search import Contest, Search
from omop_ensemble.study.learning import Learning, ModelPlan

# How many standard errors a cross-validated AUROC must lie above a half. The best of a grid, on
# folds whose training rows overlap, passes the usual two too often by luck.
BEYOND_CHANCE = 3


@dataclass(frozen=True)
class Finished:
    model: BaseModel | BaseRate
    out_of_fold: Floats


def enter(learning: Learning, plan: ModelPlan, prepared: Prepared) -> Contest:
    """`prepared` holds all training rows. Refuses an algorithm that cannot cope with them."""
    algorithm, matrix = algorithm_named(plan.algorithm), prepared.train.matrix
    if reason := algorithm.refusal(matrix.shape[0], matrix.shape[1], matrix.nnz):
        message = f"{plan.algorithm} cannot fit the feature set '{plan.feature_set}'. {reason}"
        raise StudyError(message, ("models", plan.family))
    estimator = algorithm.estimator()
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=learning.split.seed)
    candidates = list_candidates(plan.algorithm, learning.models[plan.family], prepared.train)
    return Contest(plan, estimator, candidates)


def finish(search: Search, prepared: Prepared, labels: Labels, folds: Integers) -> Finished:
    """Fits the winning candidate on all training rows. `folds` is the first repeat's."""
    plan, winner = search.contest.plan, search.winner
    risks = search.predictions[winner].copy()
    mean_auroc = np.mean([auroc(labels[folds == k], risks[folds == k]) for k in np.unique(folds)])
    if mean_auroc <= _chance_limit(labels):
        why = f"it did no better than chance in cross-validation (AUROC {mean_auroc:.3f})"
        return base_rate(plan, labels, why)

    calibration = None
    if plan.resample != "none" or algorithm_named(plan.algorithm).needs_calibration:
        calibration, risks = recalibrate(risks, labels, folds)
    params = search.contest.candidates.params[winner]
    estimator = prepared.train.fit(clone(search.contest.estimator).set_params(**params))
    if plan.resample != "none":
        params = {**params, "resample": plan.resample}
    features = prepared.selection.features
    model = BaseModel(_info(plan, params), features, prepared.divisors, estimator, calibration)
    return Finished(model, risks)


def base_rate(plan: ModelPlan, labels: Labels, why: str) -> Finished:
    model = BaseRate(_info(plan, {}, f"Predicts the base rate: {why}."), float(labels.mean()))
    return Finished(model, np.full(len(labels), model.risk))


def _chance_limit(labels: Labels) -> float:
    rows, cases = len(labels), int(labels.sum())
    return 0.5 + BEYOND_CHANCE * np.sqrt((rows + 1) / (12 * cases * (rows - cases)))


def _info(plan: ModelPlan, params: Params, note: str = "") -> ModelInfo:
    return ModelInfo(
        plan.name, plan.algorithm, plan.feature_set, plan.family, params=params, note=note
    )
