"""Logistic regression on one score, as calibration needs it."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from omop_ensemble.data import Floats

SMALLEST_RISK = 1e-12


def log_odds(risks: ArrayLike) -> Floats:
    """Finite even for risks of 0 and 1."""
    return logit(np.clip(np.asarray(risks, np.float64), SMALLEST_RISK, 1 - SMALLEST_RISK))


def fit_recalibration(labels: ArrayLike, scores: ArrayLike) -> tuple[float, float]:
    """The intercept and slope for which `expit(intercept + slope * score)` is a risk.

    Platt's softened labels keep the slope finite where the score separates the classes.
    """
    is_case, x = np.asarray(labels) == 1, np.asarray(scores, np.float64)
    if np.ptp(x) == 0:
        return float(log_odds(is_case.mean())), 0.0
    cases, non_cases = is_case.sum(), (~is_case).sum()
    targets = np.where(is_case, (cases + 1) / (cases + 2), 1 / (non_cases + 2))
    intercept, slope = fit_line(targets, x)
    return float(intercept), float(slope)


def fit_line(targets: Floats, x: Floats) -> Floats:
    """Maximum likelihood intercept and slope. `x` must vary and not separate the classes."""
    centre, spread = x.mean(), x.std()
    design = np.stack([np.ones_like(x), (x - centre) / spread])
    coefficients = np.array([logit(targets.mean()), 0.0])
    risks = np.full_like(x, targets.mean())
    loss = np.inf
    for _ in range(100):
        information = (design * (risks * (1 - risks))) @ design.T
        step = np.linalg.lstsq(information, design @ (targets - risks))[0]
        if np.abs(step).max() < 1e-9:
            break
        # A full Newton step can overshoot where the outcome is rare.
        while (trial := _loss(targets, (coefficients + step) @ design)) > loss * (1 + 1e-12):
            step /= 2
        coefficients, loss = coefficients + step, trial
        risks = expit(coefficients @ design)
    slope = coefficients[1] / spread
    return np.array([coefficients[0] - slope * centre, slope])


def _loss(targets: Floats, linear: Floats) -> float:
    softplus = np.maximum(linear, 0) + np.log1p(np.exp(-np.abs(linear)))
    return float((softplus - targets * linear).sum())
