"""Whether risks mean what they say."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from omop_ensemble.data import Floats
from omop_ensemble.evaluate.intervals import Estimate, normal_estimate, proportion
from omop_ensemble.evaluate.logistic import fit_line, log_odds
from omop_ensemble.evaluate.lowess import lowess
from omop_ensemble.evaluate.sample import Mask, Sample
from omop_ensemble.evaluate.tables import Row

BINS = 10


def calibration_metrics(risks: Floats, sample: Sample) -> dict[str, Estimate]:
    errors = (risks - sample.is_case) ** 2
    x = log_odds(risks)
    intercept, slope = _line(x, sample)
    return {
        "mean_risk": _mean(risks, sample),
        "brier": _mean(errors, sample),
        "scaled_brier": _scaled_brier(errors, sample),
        "calibration_intercept": intercept,
        "calibration_slope": slope,
        "calibration_in_the_large": _in_the_large(x, sample),
    }


def smooth_curve(risks: Floats, sample: Sample) -> tuple[Floats, Floats]:
    """Predicted and observed risk at the curve's knots."""
    return lowess(risks, sample.is_case.astype(np.float64))


def curve_errors(risks: Floats, sample: Sample) -> dict[str, Estimate]:
    """How far the risks lie from the smooth curve. A risk of 0 or 1 counts like any other."""
    gaps = np.abs(risks - np.interp(risks, *smooth_curve(risks, sample)))
    errors = {"e_avg": gaps.mean(), "e_90": np.quantile(gaps, 0.9), "e_max": gaps.max()}
    return {name: Estimate(float(error)) for name, error in errors.items()}


def calibration_bins(risks: Floats, sample: Sample) -> Iterator[Row]:
    """Tenths of risk; fewer where equal risks would straddle an edge."""
    edges = np.quantile(risks, np.arange(1, BINS) / BINS, method="inverted_cdf")
    tenth = np.searchsorted(edges, risks)
    for number, occupied in enumerate(np.unique(tenth), 1):
        inside = tenth == occupied
        yield {"bin": number, "predicted": risks[inside].mean(), **observed_in(inside, sample)}


def observed_in(group: Mask, sample: Sample) -> Row:
    observed = proportion(sample.is_case, group, sample)
    return {
        "entries": group.sum(),
        "cases": sample.is_case[group].sum(),
        "observed": observed.value,
        "ci_low": observed.ci_low,
        "ci_high": observed.ci_high,
    }


def _mean(shares: Floats, sample: Sample) -> Estimate:
    mean = float(shares.mean())
    return normal_estimate(mean, (shares - mean) / len(sample), sample, low=0, high=1)


def _scaled_brier(errors: Floats, sample: Sample) -> Estimate:
    """The share of squared error saved against predicting the prevalence for everyone."""
    if sample.missing_class:
        return Estimate(reason=sample.missing_class)
    naive = (sample.is_case - sample.is_case.mean()) ** 2
    ratio = float(errors.sum() / naive.sum())
    return normal_estimate(1 - ratio, (ratio * naive - errors) / naive.sum(), sample, high=1)


def _in_the_large(x: Floats, sample: Sample) -> Estimate:
    """The intercept with the slope held at 1: below zero, risks are too high on the whole."""
    if sample.missing_class:
        return Estimate(reason=sample.missing_class)
    prevalence = sample.is_case.mean()
    shift = brentq(lambda shift: expit(x + shift).mean() - prevalence, -60, 60, xtol=1e-9)
    fitted = expit(x + shift)
    return normal_estimate(shift, (sample.is_case - fitted) / (fitted @ (1 - fitted)), sample)


def _line(x: Floats, sample: Sample) -> tuple[Estimate, Estimate]:
    if reason := sample.missing_class or _why_no_line(x[sample.is_case], x[~sample.is_case]):
        return Estimate(reason=reason), Estimate(reason=reason)
    intercept, slope = fit_line(sample.is_case.astype(np.float64), x)
    design = np.stack([np.ones_like(x), x])
    fitted = expit(intercept + slope * x)
    information = (design * (fitted * (1 - fitted))) @ design.T
    influence = np.linalg.pinv(information) @ (design * (sample.is_case - fitted))
    return (
        normal_estimate(intercept, influence[0], sample),
        normal_estimate(slope, influence[1], sample),
    )


def _why_no_line(cases: Floats, non_cases: Floats) -> str | None:
    if np.ptp(np.append(cases, non_cases)) < 1e-6:
        return "every entry has the same risk"
    if cases.min() >= non_cases.max() or cases.max() <= non_cases.min():
        return "the risks separate the classes, so the slope is infinite"
    return None
