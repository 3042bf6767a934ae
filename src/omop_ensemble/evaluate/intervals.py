"""Estimates with 95% intervals that allow for several entries per person."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, stdtrit

from omop_ensemble.data import Floats
from omop_ensemble.evaluate.sample import Mask, Sample

UPPER_TAIL = 0.975
Z = float(ndtri(UPPER_TAIL))
NEGLIGIBLE = 1e-12


class Estimate(NamedTuple):
    """`reason` says why the value, or only its interval, is missing."""

    value: float = np.nan
    ci_low: float = np.nan
    ci_high: float = np.nan
    reason: str | None = None


class Contrast(NamedTuple):
    """The result of a paired test."""

    difference: float = np.nan
    ci_low: float = np.nan
    ci_high: float = np.nan
    statistic: float = np.nan
    p_value: float = np.nan
    reason: str | None = None


def z_test(difference: float, error: float) -> Contrast:
    if error > NEGLIGIBLE:
        z = difference / error
        return Contrast(
            difference, difference - Z * error, difference + Z * error, z, float(2 * ndtr(-abs(z)))
        )
    if abs(difference) < NEGLIGIBLE:
        return Contrast(0.0, 0.0, 0.0, 0.0, 1.0)
    return Contrast(difference, reason="the difference does not vary between persons")


def area_estimate(area: float, error: float, sample: Sample) -> Estimate:
    """An area under a curve. Its interval is Student's, on the logit scale.

    With few outcomes the area is skewed and its error uncertain, and percentiles cover too seldom.
    """
    if sample.too_few:
        return Estimate(area, reason=sample.too_few)
    if not NEGLIGIBLE < area < 1 - NEGLIGIBLE:
        return Estimate(area, reason="no interval, as the scores separate the classes completely")
    quantile = stdtrit(min(sample.persons_by_class) - 1, UPPER_TAIL)
    margin = quantile * error / (area * (1 - area))
    return Estimate(area, float(expit(logit(area) - margin)), float(expit(logit(area) + margin)))


def standard_error(influence: Floats, sample: Sample) -> float:
    """The sandwich error of an estimate to whose deviation row i adds `influence[i]`."""
    totals = sample.by_person(influence)
    return float(np.sqrt(totals @ totals * sample.persons / (sample.persons - 1)))


def normal_estimate(
    value: float, influence: Floats, sample: Sample, low: float = -np.inf, high: float = np.inf
) -> Estimate:
    if sample.too_few:
        return Estimate(value, reason=sample.too_few)
    margin = Z * standard_error(influence, sample)
    return Estimate(value, max(value - margin, low), min(value + margin, high))


def proportion(hits: Mask, among: Mask, sample: Sample, if_none: str = "no entries") -> Estimate:
    """Wilson's interval, on the number of entries shrunk by the design effect of repeats."""
    tried, succeeded = sample.by_person(among), sample.by_person(hits & among)
    total = tried.sum()
    if not total:
        return Estimate(reason=if_none)
    share = float(succeeded.sum() / total)
    # At 0 or 1 nothing shows how alike a person's entries are, so they count as identical.
    size = float(total**2 / (tried @ tried))
    if 0 < share < 1:
        effect = ((succeeded - share * tried) ** 2).sum() / (total * share * (1 - share))
        size = total / max(effect, 1)
    centre = (share + Z**2 / (2 * size)) / (1 + Z**2 / size)
    margin = Z * np.sqrt(share * (1 - share) / size + (Z / (2 * size)) ** 2) / (1 + Z**2 / size)
    return Estimate(share, *np.clip([centre - margin, centre + margin], [0, share], [share, 1]))
