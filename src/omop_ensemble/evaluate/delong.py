"""DeLong's variance of an AUROC, with Obuchowski's extension to several entries per person."""

import numpy as np

from omop_ensemble.data import Floats
from omop_ensemble.evaluate.intervals import Contrast, z_test
from omop_ensemble.evaluate.ranking import Ranking
from omop_ensemble.evaluate.sample import Sample


def delong_error(ranking: Ranking, sample: Sample) -> float:
    """The AUROC's standard error; NaN with fewer than two persons in a class."""
    return np.nan if sample.too_few else float(np.linalg.norm(_influence(ranking, sample)))


def delong_test(model: Ranking, reference: Ranking, sample: Sample) -> Contrast:
    difference = model.auroc - reference.auroc
    if sample.too_few:
        return Contrast(difference, reason=sample.too_few)
    error = np.linalg.norm(_influence(model, sample) - _influence(reference, sample))
    return z_test(difference, float(error))


def _influence(ranking: Ranking, sample: Sample) -> Floats:
    """Each person's part in the AUROC's deviation; their squares add up to its variance."""
    cases, non_cases = ranking.true_positives[-1], ranking.false_positives[-1]
    beats = 1 - (ranking.false_positives - ranking.non_cases / 2) / non_cases
    beaten_by = (ranking.true_positives - ranking.cases / 2) / cases
    for_case, for_non_case = (
        (placement - ranking.auroc) / entries * np.sqrt(persons / (persons - 1))
        for placement, entries, persons in zip(
            (beats, beaten_by), (cases, non_cases), sample.persons_by_class, strict=True
        )
    )
    step = ranking.step
    return sample.by_person(np.where(sample.is_case, for_case[step], for_non_case[step]))
