"""Turning a model's output into a risk, by a rising curve fitted on out-of-fold predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from omop_ensemble.data import Floats, Integers, Labels
from omop_ensemble.evaluate.logistic import fit_recalibration, log_odds
from omop_ensemble.learn.binary import log_loss


def _damped_log_odds(outputs: Floats) -> Floats:
    limits = np.finfo(np.float64)
    return np.arcsinh(logit(outputs.clip(limits.tiny, 1 - limits.epsneg)))


# No one scale suits every learner. Resampling shifts the log-odds, naive Bayes inflates their
# tails, and a few trees often give exactly 0.
SCALES: dict[str, Callable[[Floats], Floats]] = {
    "log_odds": log_odds,
    "damped_log_odds": _damped_log_odds,
    "angle": lambda outputs: np.arcsin(np.sqrt(outputs.clip(0, 1))),
}


@dataclass(frozen=True)
class Calibration:
    """The risk's log-odds are a straight line on one of `SCALES`."""

    scale: str
    intercept: float
    slope: float

    @classmethod
    def fit(cls, outputs: Floats, labels: Labels) -> Self:
        """The likeliest of the lines. A falling one is chance, and gives way to the base rate."""
        lines = [cls(name, *fit_recalibration(labels, to(outputs))) for name, to in SCALES.items()]
        flat = cls("log_odds", float(logit(labels.mean())), 0.0)
        rising = (line for line in lines if line.slope > 0)
        return min(rising, key=lambda line: log_loss(labels, line.apply(outputs)), default=flat)

    def apply(self, outputs: Floats) -> Floats:
        return expit(self.intercept + self.slope * SCALES[self.scale](outputs.astype(np.float64)))


def recalibrate(outputs: Floats, labels: Labels, folds: Integers) -> tuple[Calibration, Floats]:
    """The curve for new patients, and each fold's risks from a curve fitted on the other folds."""
    risks = np.empty(len(labels))
    for fold in np.unique(folds):
        held_out = folds == fold
        curve = Calibration.fit(outputs[~held_out], labels[~held_out])
        risks[held_out] = curve.apply(outputs[held_out])
    return Calibration.fit(outputs, labels), risks
