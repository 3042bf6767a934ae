"""Fitting an ensemble on out-of-fold risks: filter the members, then fuse them."""

from typing import Any

import numpy as np
from sklearn.base import clone

from omop_ensemble.data import Floats, Integers, Labels, ModelInfo, Predictions
from omop_ensemble.learn.calibration import recalibrate
from omop_ensemble.learn.combiners import (
    Combiner,
    GreedyCombiner,
    MeanCombiner,
    VoteCombiner,
    WeightedCombiner,
    member_scores,
)
from omop_ensemble.learn.diversity import diverse_subset
from omop_ensemble.learn.predictor import Ensemble
from omop_ensemble.learn.stacks import (
    BayesianLogisticStack,
    ForestStack,
    LogisticStack,
    ShrunkStack,
)
from omop_ensemble.study.evaluation import StatedThreshold, ThresholdRule
from omop_ensemble.study.learning import EnsemblePlan, EnsembleSettings, Learning


def fit_ensemble(
    learning: Learning,
    plan: EnsemblePlan,
    base: Predictions,
    labels: Labels,
    folds: Integers,
    vote_rule: ThresholdRule,
) -> tuple[Ensemble, Floats]:
    """The ensemble, and its cross-fitted risks: a fold's labels have no say in how it is fused."""
    settings = learning.ensembles[plan.family]
    risks = np.column_stack([base.of(model.name) for model in plan.candidates])
    if not np.ptp(risks, axis=0).any():
        note = "Predicts the base rate, as all its members do."
        info = _info(plan, settings, np.arange(risks.shape[1]), note)
        return Ensemble(info, MeanCombiner().fit(risks, labels), None), risks[:, 0]

    combiner = _combiner(settings, vote_rule, learning)

    def fit(rows: Any) -> tuple[Integers, Combiner]:
        members = _members(settings, risks[rows], labels[rows])
        return members, clone(combiner).fit(risks[rows][:, members], labels[rows])

    out_of_fold = np.empty(len(labels))
    for fold in np.unique(folds):
        members, fitted = fit(folds != fold)
        out_of_fold[folds == fold] = fitted.predict_proba(risks[folds == fold][:, members])[:, 1]
    calibration = None
    if isinstance(combiner, ForestStack):
        calibration, out_of_fold = recalibrate(out_of_fold, labels, folds)

    members, fitted = fit(slice(None))
    note = ""
    best = member_scores(risks[:, members], labels, settings.metric).max()
    if settings.at_least and best < settings.at_least:
        note = f"No member reached an {settings.metric} of {settings.at_least}; the best is kept."
    return Ensemble(_info(plan, settings, members, note), fitted, calibration), out_of_fold


def _combiner(settings: EnsembleSettings, vote_rule: ThresholdRule, learning: Learning) -> Combiner:
    rule: Any = vote_rule.model_dump() if isinstance(vote_rule, StatedThreshold) else vote_rule
    if isinstance(rule, float):
        rule = {"risk" if learning.training.resample == "none" else "balanced": rule}
    combiners = {
        "mean": MeanCombiner(),
        "weighted": WeightedCombiner(settings.metric),
        "greedy": GreedyCombiner(),
        "vote": VoteCombiner(rule),
        "stack": LogisticStack(),
        "logistic": LogisticStack(),
        "non_negative": LogisticStack(non_negative=True),
        "shrunk": ShrunkStack(),
        "bayesian_logistic": BayesianLogisticStack(),
        "random_forest": ForestStack(learning.split.seed),
    }
    return combiners[settings.using or settings.combine]


def _members(settings: EnsembleSettings, risks: Floats, labels: Labels) -> Integers:
    """The columns of `risks` that pass the ensemble's filters."""
    kept = np.arange(risks.shape[1])
    varies = np.ptp(risks, axis=0) > 0
    if (settings.combine == "vote" or settings.diverse) and varies.any():
        # A base rate has no opinion to vote with, and would be a cluster of its own.
        kept = kept[varies]
    if not (settings.at_least or settings.diverse):
        return kept
    scores = member_scores(risks, labels, settings.metric)
    if settings.at_least:
        kept = kept[scores[kept] >= min(settings.at_least, scores[kept].max())]
    if settings.diverse:
        by = settings.by or "hierarchical"
        kept = kept[diverse_subset(risks[:, kept], labels, scores[kept], settings.diverse, by)]
    return kept


def _info(
    plan: EnsemblePlan, settings: EnsembleSettings, members: Integers, note: str
) -> ModelInfo:
    feature_sets = {model.feature_set for model in plan.candidates}
    return ModelInfo(
        name=plan.name,
        algorithm=settings.combine,
        feature_set=feature_sets.pop() if len(feature_sets) == 1 else None,
        family=plan.family,
        members=tuple(plan.candidates[member].name for member in members),
        is_risk=settings.combine != "vote",
        params=settings.model_dump(exclude={"combine", "of", "without"}, exclude_defaults=True),
        note=note,
    )
