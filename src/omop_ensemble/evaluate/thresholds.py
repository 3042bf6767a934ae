"""Turning a study's threshold rule into a risk. A score at or above it is positive."""

import numpy as np
from numpy.typing import ArrayLike

from omop_ensemble.evaluate.ranking import Ranking
from omop_ensemble.study.evaluation import BestThreshold, StatedThreshold, ThresholdRule


def choose_threshold(
    rule: ThresholdRule, labels: ArrayLike, scores: ArrayLike, *, balanced: bool = False
) -> float:
    """`balanced` puts a bare number on the class-balanced scale. Both classes must be present."""
    return threshold_on(Ranking.of(labels, scores), rule, balanced)


def threshold_on(ranking: Ranking, rule: ThresholdRule, balanced: bool) -> float:
    cases, non_cases = int(ranking.true_positives[-1]), int(ranking.false_positives[-1])
    match _stated(rule, balanced):
        case StatedThreshold(risk=float(risk)):
            return risk
        case StatedThreshold(balanced=float(share)):
            return _unbalanced(share, cases, non_cases)
        case StatedThreshold(sensitivity=float(wanted)):
            return float(ranking.thresholds[np.argmax(ranking.true_positives / cases >= wanted)])
    if len(ranking.scores) == 1:
        return 1.0  # a constant singles nobody out
    # Over one denominator, equally good thresholds tie exactly, and the highest wins.
    missed = (cases - ranking.true_positives[:-1]) * float(non_cases)
    false_alarms = ranking.false_positives[:-1] * float(cases)
    loss = missed + false_alarms if rule == "youden" else missed**2 + false_alarms**2
    return float(ranking.thresholds[np.argmin(loss)])


def rule_name(rule: ThresholdRule, balanced: bool) -> str:
    """Such as `youden` or `balanced 0.5`."""
    stated = _stated(rule, balanced)
    if isinstance(stated, str):
        return stated
    [(kind, value)] = stated.model_dump(exclude_none=True).items()
    return f"{kind} {value}"


def stated_risk(name: str, prevalence: float) -> float | None:
    """The risk that the rule of this name stands for; None if that depends on the model."""
    kind, _, value = name.partition(" ")
    if kind == "balanced":
        return _unbalanced(float(value), prevalence, 1 - prevalence)
    return float(value) if kind == "risk" else None


def _unbalanced(share: float, cases: float, non_cases: float) -> float:
    return share * cases / (share * cases + (1 - share) * non_cases)


def _stated(rule: ThresholdRule, balanced: bool) -> BestThreshold | StatedThreshold:
    if isinstance(rule, float):
        return StatedThreshold(balanced=rule) if balanced else StatedThreshold(risk=rule)
    return rule
