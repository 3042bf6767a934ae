"""How a score orders cases and non-cases. Tied entries stay together, whatever their row order."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from omop_ensemble.data import Floats, Integers
from omop_ensemble.kernels import kernel


@dataclass(frozen=True)
class Ranking:
    """One element for each distinct score, highest first; `step[i]` is row i's element."""

    scores: Floats
    cases: Integers
    non_cases: Integers
    step: Integers

    @classmethod
    def of(cls, labels: ArrayLike, scores: ArrayLike) -> Self:
        negated, step = np.unique(-np.asarray(scores, np.float64), return_inverse=True)
        if not np.isfinite(negated).all():
            raise ValueError("a score is missing or infinite")
        cases = np.bincount(step[np.asarray(labels) == 1], minlength=len(negated))
        return cls(-negated, cases, np.bincount(step) - cases, step)

    @cached_property
    def true_positives(self) -> Integers:
        return np.cumsum(self.cases)

    @cached_property
    def false_positives(self) -> Integers:
        return np.cumsum(self.non_cases)

    @property
    def has_both_classes(self) -> bool:
        return bool(self.cases.any() and self.non_cases.any())

    @property
    def thresholds(self) -> Floats:
        """For each step, the midpoint below it: `score >= threshold` flags the steps so far."""
        upper, lower = self.scores[:-1], self.scores[1:]
        midpoints = np.maximum((upper + lower) / 2, np.nextafter(lower, upper))
        return np.append(midpoints, np.minimum(self.scores[-1:], 0))

    @property
    def doubled_midranks(self) -> Integers:
        """Each row's rank from 0, averaged over its ties; doubling keeps it whole."""
        tied = self.cases + self.non_cases
        return (2 * np.cumsum(tied) - tied - 1)[self.step]

    def flagged(self, thresholds: Floats) -> tuple[Integers, Integers]:
        """The cases and the non-cases that score at least each threshold."""
        steps = np.searchsorted(-self.scores, -thresholds, side="right")
        return np.append(0, self.true_positives)[steps], np.append(0, self.false_positives)[steps]

    @property
    def auroc(self) -> float:
        if not self.has_both_classes:
            return np.nan
        doubled_wins = self.non_cases @ (2 * self.true_positives - self.cases)
        return float(doubled_wins / (2 * self.true_positives[-1] * self.false_positives[-1]))

    @property
    def auprc(self) -> float:
        if not self.has_both_classes:
            return np.nan
        return _precision_integral(self.cases, self.non_cases) / int(self.true_positives[-1])

    @property
    def average_precision(self) -> float:
        if not self.has_both_classes:
            return np.nan
        precision = self.true_positives / (self.true_positives + self.false_positives)
        return float(np.average(precision, weights=self.cases))


def auroc(labels: ArrayLike, scores: ArrayLike) -> float:
    """The chance that a case outscores a non-case, ties counting half. NaN with one class."""
    return Ranking.of(labels, scores).auroc


def auprc(labels: ArrayLike, scores: ArrayLike) -> float:
    """The area under the interpolated precision-recall curve. NaN with one class."""
    return Ranking.of(labels, scores).auprc


@kernel(error_model="numpy")
def precision_area(found: float, flagged: float, cases: float, entries: float) -> float:
    """Precision integrated over the `cases` among the next `entries`, which arrive evenly mixed."""
    rate = cases / entries
    if flagged == 0:
        return rate * cases
    return rate * (cases + (found - rate * flagged) * np.log((flagged + entries) / flagged))


@kernel()
def _precision_integral(cases: Integers, non_cases: Integers) -> float:
    area = found = flagged = 0.0
    for step in range(len(cases)):
        new_cases, entries = float(cases[step]), float(cases[step] + non_cases[step])
        if new_cases:
            area += precision_area(found, flagged, new_cases, entries)
        found += new_cases
        flagged += entries
    return area
