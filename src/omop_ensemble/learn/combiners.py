"""Scikit-learn classifiers that fuse risks. `X` has one column of risks for each member."""

from abc import ABC, abstractmethod
from numbers import Integral
from typing import Any, ClassVar, Self, get_args

import numpy as np
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from omop_ensemble.data import Floats, Labels
from omop_ensemble.evaluate.ranking import auprc, auroc
from omop_ensemble.evaluate.thresholds import choose_threshold
from omop_ensemble.learn.binary import TwoClasses, encode_labels, log_loss
from omop_ensemble.study.evaluation import BestThreshold, StatedThreshold

METRICS = {"auroc": auroc, "auprc": auprc}


def member_scores(risks: Floats, labels: Labels, metric: str) -> Floats:
    return np.array([METRICS[metric](labels, member) for member in risks.T])


class Combiner(TwoClasses, ABC):
    """Fit it on out-of-fold risks. A missing risk is an error; others are clipped to 0 to 1."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    @abstractmethod
    def _learn(self, risks: Floats, labels: Labels) -> None: ...

    @abstractmethod
    def _combine(self, risks: Floats) -> Floats: ...

    def fit(self, X: Any, y: Any) -> Self:
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, labels = encode_labels(y)
        self._learn(X.clip(0, 1), labels)
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        risks = validate_data(self, X, dtype=np.float64, reset=False).clip(0, 1)
        combined = self._combine(risks).clip(0, 1)
        return np.column_stack([1 - combined, combined])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on columns that are not risks
        return tags


class MeanCombiner(Combiner):
    """The plain mean: the opioid paper's bagging."""

    def _learn(self, risks: Floats, labels: Labels) -> None:
        self.weights_ = np.full(risks.shape[1], 1 / risks.shape[1])

    def _combine(self, risks: Floats) -> Floats:
        # Not a matrix product, whose rounding depends on a row's place and so would break ties.
        return (risks * self.weights_).sum(axis=1)


class WeightedCombiner(MeanCombiner):
    """Weights each member by its `metric`: the opioid paper's boosting."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {"metric": [StrOptions(set(METRICS))]}

    def __init__(self, metric: str = "auroc") -> None:
        self.metric = metric

    def _learn(self, risks: Floats, labels: Labels) -> None:
        scores = np.maximum(member_scores(risks, labels, self.metric), np.finfo(float).tiny)
        self.weights_ = scores / scores.sum()


class GreedyCombiner(MeanCombiner):
    """Ensemble selection: each round adds the member, new or not, that most lowers the log loss."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "rounds": [Interval(Integral, 1, None, closed="left")]
    }

    def __init__(self, rounds: int = 25) -> None:
        self.rounds = rounds

    def _learn(self, risks: Floats, labels: Labels) -> None:
        total = np.zeros(len(risks))
        picks, losses = [], []
        for size in range(1, self.rounds + 1):
            trials = [log_loss(labels, (total + member) / size) for member in risks.T]
            picks.append(np.argmin(trials))
            losses.append(min(trials))
            total += risks[:, picks[-1]]
        best = picks[: np.argmin(losses) + 1]
        self.weights_ = np.bincount(best, minlength=risks.shape[1]) / len(best)


class VoteCombiner(Combiner):
    """Each member votes at its own threshold, and a strict majority wins.

    `rule` is "closest_to_perfect", "youden", or such as `{"risk": 0.1}` or `{"sensitivity": 0.9}`.
    `predict_proba` gives the share of votes, which ranks rows but is not a risk.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "rule": [StrOptions(set(get_args(BestThreshold))), dict]
    }

    def __init__(self, rule: Any = "closest_to_perfect") -> None:
        self.rule = rule

    def _learn(self, risks: Floats, labels: Labels) -> None:
        rule = StatedThreshold(**self.rule) if isinstance(self.rule, dict) else self.rule
        self.thresholds_ = np.array([choose_threshold(rule, labels, r) for r in risks.T])

    def votes(self, risks: Floats) -> Any:
        return risks >= self.thresholds_

    def _combine(self, risks: Floats) -> Floats:
        return self.votes(risks).mean(axis=1)
