"""Venkatraman and Begg's permutation test of whether two paired ROC curves differ anywhere.

Within a run of tied scores the cases are spread evenly over the ranks, which is the mean of
every way to break the tie. So row order does not matter.
"""

import numpy as np

from omop_ensemble.data import Floats, Integers
from omop_ensemble.evaluate.intervals import Contrast
from omop_ensemble.evaluate.ranking import Ranking
from omop_ensemble.evaluate.sample import Mask, Sample
from omop_ensemble.kernels import kernel


def venkatraman_test(
    model: Ranking, reference: Ranking, sample: Sample, permutations: int, seed: int
) -> Contrast:
    difference = model.auroc - reference.auroc
    if sample.too_few:
        return Contrast(difference, reason=sample.too_few)
    ranks = np.stack([model.doubled_midranks, reference.doubled_midranks])
    observed = _gap(ranks, sample.is_case, np.zeros(len(sample), np.bool_))
    random = np.random.default_rng(seed)
    as_large = 0
    for _ in range(permutations):
        swapped = random.integers(2, size=sample.persons, dtype=np.bool_)[sample.person]
        as_large += _gap(ranks, sample.is_case, swapped) >= observed * (1 - 1e-9)
    return Contrast(difference, statistic=observed, p_value=(as_large + 1) / (permutations + 1))


@kernel()
def _gap(ranks: Integers, is_case: Mask, swapped: Mask) -> float:
    """The sum, over all cut-offs, of the gap between the two scores' numbers of errors."""
    first = _cases_found(np.where(swapped, ranks[1], ranks[0]), is_case)
    second = _cases_found(np.where(swapped, ranks[0], ranks[1]), is_case)
    # At one cut-off, each case that is not found makes a miss and a false alarm.
    return 2 * np.abs(first - second).sum()


@kernel(error_model="numpy")
def _cases_found(ranks: Integers, is_case: Mask) -> Floats:
    """The cases among the first 1, 2, ... entries."""
    entries, cases = np.zeros((2, 2 * len(ranks)), np.int32)
    for row in range(len(ranks)):
        entries[ranks[row]] += 1
        cases[ranks[row]] += is_case[row]
    found = np.empty(len(ranks))
    position = before = 0
    for rank in np.flatnonzero(entries):
        for taken in range(1, entries[rank] + 1):
            found[position] = before + cases[rank] * taken / entries[rank]
            position += 1
        before += cases[rank]
    return found
