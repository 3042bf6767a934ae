"""The stratified bootstrap of persons.

A replicate only changes how often each person counts, so scores are sorted once, and one pass
down the ranking serves a whole block of replicates.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from omop_ensemble.data import Floats, Integers
from omop_ensemble.evaluate.ranking import Ranking, precision_area
from omop_ensemble.evaluate.sample import Mask, Sample
from omop_ensemble.kernels import kernel

AREAS = ("auroc", "auprc", "average_precision")
BLOCK = 128
PASSED, CASE, TIED = range(3)  # a non-case is TIED if some case has its score


def bootstrap(
    rankings: Sequence[Ranking], sample: Sample, replicates: int, seed: int
) -> list[dict[str, Floats]]:
    """For each ranking, the replicates of each of `AREAS`. All rankings share the draws."""
    bits = np.random.default_rng(seed).bit_generator
    strata = np.flatnonzero(sample.has_case), np.flatnonzero(~sample.has_case)
    walks = [_walk(ranking, sample) for ranking in rankings]
    areas = np.empty((len(rankings), len(AREAS), replicates))
    for start in range(0, replicates, BLOCK):
        size = min(BLOCK, replicates - start)
        counts = np.zeros((sample.persons, size), np.uint8)
        for stratum in strata:
            _draw(stratum, bits.random_raw((len(stratum) * size + 1) // 2).view(np.uint32), counts)
        for model, walk in enumerate(walks):
            areas[model, :, start : start + size] = _areas(*walk, counts)
    return [dict(zip(AREAS, of_model, strict=True)) for of_model in areas]


def bootstrap_error(replicates: Floats) -> float:
    """A replicate is NaN if it drew no non-case, which takes a sample of nearly all cases."""
    return float(np.nanstd(replicates, ddof=1))


def _walk(ranking: Ranking, sample: Sample) -> tuple[Integers, Integers, Mask]:
    """Down the ranking: each entry's person and kind, and whether it ends a step with cases."""
    order = np.argsort(ranking.step)
    step = ranking.step[order]
    has_cases = ranking.cases[step] > 0
    kind = np.where(sample.is_case[order], CASE, np.where(has_cases, TIED, PASSED))
    return sample.person[order], kind, has_cases & (np.diff(step, append=-1) != 0)


@kernel()
def _draw(stratum: Integers, random: NDArray[np.uint32], counts: NDArray[np.uint8]) -> None:
    persons = len(stratum)
    drawn = np.empty(persons, np.uint8)
    for replicate in range(counts.shape[1]):
        drawn[:] = 0
        for word in random[replicate * persons : (replicate + 1) * persons]:
            drawn[(np.uint64(word) * np.uint64(persons)) >> np.uint64(32)] += 1
        for position in range(persons):
            counts[np.uint64(stratum[position]), replicate] = drawn[position]


@kernel(error_model="numpy")
def _areas(person: Integers, kind: Integers, ends_step: Mask, counts: NDArray[np.uint8]) -> Floats:
    size = counts.shape[1]
    seen = np.zeros((3, size), np.int32)
    passed, new_cases, tied = seen[PASSED], seen[CASE], seen[TIED]
    found, losses, integral, precisions = np.zeros((4, size))
    for row in range(len(person)):
        total, drawn = seen[kind[row]], counts[person[row]]
        for r in range(size):
            total[r] += drawn[r]
        if not ends_step[row]:
            continue
        for r in range(size):
            cases, flagged = float(new_cases[r]), found[r] + passed[r]
            if cases:
                entries = cases + tied[r]
                losses[r] += cases * (passed[r] + tied[r] / 2)
                integral[r] += precision_area(found[r], flagged, cases, entries)
                found[r] += cases
                precisions[r] += cases * found[r] / (flagged + entries)
            passed[r] += tied[r]
            new_cases[r] = tied[r] = 0
    return np.stack((1 - losses / (found * passed), integral / found, precisions / found))
