"""What is chosen on out-of-fold predictions and then frozen. No test label reaches it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict

from omop_ensemble.data import Floats, Labels, ModelInfo, Predictions
from omop_ensemble.evaluate.intervals import NEGLIGIBLE
from omop_ensemble.evaluate.ranking import Ranking
from omop_ensemble.evaluate.sample import Mask
from omop_ensemble.evaluate.thresholds import rule_name, stated_risk, threshold_on
from omop_ensemble.study.evaluation import EvaluationSettings


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Standing(_Frozen):
    """One model out of fold. A vote has no thresholds: its members have."""

    auroc: float | None
    auroc_error: float = 0
    is_shrunk: bool = False
    is_ensemble: bool
    is_risk: bool
    thresholds: dict[str, float]


class Decisions(_Frozen):
    prevalence: float
    rules: tuple[str, ...]
    models: dict[str, Standing]
    # For models that were never side by side out of fold: the one to use, and its yardstick.
    named: tuple[str, str] | None = None

    @classmethod
    def untried(
        cls, models: Iterable[ModelInfo], use: str, prevalence: float, rival: str | None = None
    ) -> Self:
        """With no predictions to choose on, the one threshold is a risk of the prevalence."""
        rule = rule_name(0.5, balanced=True)
        standings = {
            model.name: Standing(
                auroc=None,
                is_ensemble=model.is_ensemble,
                is_risk=True,
                thresholds={rule: prevalence},
            )
            for model in models
        }
        return cls(
            prevalence=prevalence, rules=(rule,), models=standings, named=(use, rival or use)
        )

    def moved(self, curves: Mapping[str, Callable[[Floats], Floats]], prevalence: float) -> Self:
        """After recalibration. A learnt threshold flags the same patients; a stated one stays."""
        models = dict(self.models)
        for name, curve in curves.items():
            thresholds = {}
            for rule, old in models[name].thresholds.items():
                stated = stated_risk(rule, prevalence)
                thresholds[rule] = float(curve(np.array([old]))[0]) if stated is None else stated
            models[name] = models[name].model_copy(update={"thresholds": thresholds})
        return self.model_copy(update={"models": models, "prevalence": float(prevalence)})

    @property
    def best_base(self) -> str:
        if self.named:
            return self.named[1]
        return self._best(name for name, model in self.models.items() if not model.is_ensemble)

    @property
    def best_ensemble(self) -> str | None:
        """A vote only where no ensemble gives risks."""
        if self.named:
            return self.named[0] if self.named[0] != self.named[1] else None
        ensembles = [name for name, model in self.models.items() if model.is_ensemble]
        risks = [name for name in ensembles if self.models[name].is_risk]
        return self._best(risks or ensembles) if ensembles else None

    @property
    def recommended(self) -> str:
        if self.named:
            return self.named[0]
        base, ensemble = self.best_base, self.best_ensemble
        if ensemble is None or not self.models[ensemble].is_risk:
            return base
        gain = self._auroc(ensemble) - self._auroc(base)
        if abs(gain) <= NEGLIGIBLE:
            return base
        # The best of several tuned models is flattered out of fold; a cross-fitted ensemble is not.
        # Only for the shrunk stack do we know that allowing for this pays.
        allowance = self.models[base].auroc_error if self.models[ensemble].is_shrunk else 0
        return ensemble if gain > -allowance else base

    def keeping(self, names: Iterable[str]) -> Self:
        """The decisions as they would be had only these models been trained."""
        kept = set(names)
        models = {name: model for name, model in self.models.items() if name in kept}
        return self.model_copy(update={"models": models})

    def flags(self, predictions: Predictions, rule: str) -> Mask:
        """Entries by models: who is positive under the rule."""

        def positive(name: str) -> Mask:
            model = predictions.models[predictions.names.index(name)]
            if model.is_risk:
                return predictions.of(name) >= self.models[name].thresholds[rule]
            return np.mean([positive(member) for member in model.members], axis=0) > 0.5

        return np.column_stack([positive(name) for name in predictions.names])

    def _best(self, names: Iterable[str]) -> str:
        # Names settle ties, since a model file need not keep the models' order.
        return max(sorted(names), key=self._auroc)

    def _auroc(self, name: str) -> float:
        return self.models[name].auroc or 0


def decide(
    out_of_fold: Predictions, labels: ArrayLike, settings: EvaluationSettings, *, balanced: bool
) -> Decisions:
    """`balanced` says that training resampled, which is the scale of a bare threshold."""
    rules = {rule_name(rule, balanced): rule for rule in settings.thresholds}
    models = {}
    for model in out_of_fold.models:
        ranking = Ranking.of(labels, out_of_fold.of(model.name))
        thresholds = {name: threshold_on(ranking, rule, balanced) for name, rule in rules.items()}
        models[model.name] = Standing(
            auroc=ranking.auroc,
            auroc_error=_standard_error(ranking.auroc, np.asarray(labels)),
            is_shrunk=model.params.get("using") == "shrunk",
            is_ensemble=model.is_ensemble,
            is_risk=model.is_risk,
            thresholds=thresholds if model.is_risk else {},
        )
    return Decisions(prevalence=np.asarray(labels).mean(), rules=tuple(rules), models=models)


def _standard_error(auroc: float, labels: Labels) -> float:
    """Hanley and McNeil's (1982), which needs only the AUROC and the sizes of the classes."""
    cases, non_cases = np.count_nonzero(labels), np.count_nonzero(labels == 0)
    shared = (cases - 1) * (1 - auroc) / (2 - auroc) + (non_cases - 1) * auroc / (1 + auroc)
    return float(np.sqrt(auroc * (1 - auroc) * (1 + shared) / (cases * non_cases)))
