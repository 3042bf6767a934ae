"""Dividing a population into training and test entries, and the training entries into folds."""

import numpy as np
import pandas as pd

from omop_ensemble.data import Integers, Labels, Population, Split
from omop_ensemble.errors import DataError
from omop_ensemble.study.learning import SplitSettings

# Persons with the outcome, and persons without it.
MIN_TRAINING_PERSONS = 10
MIN_TEST_PERSONS = 2
_WIDEN = "Widen the cohort or the time at risk"


def split_population(population: Population, settings: SplitSettings) -> Split:
    """Stratified by outcome, with all of a person's entries in one place."""
    persons, labels = population.subject_ids, population.labels
    for_training = max(MIN_TRAINING_PERSONS, settings.folds)
    _require(persons, labels, for_training + MIN_TEST_PERSONS, "The population", _WIDEN)

    rng = np.random.default_rng(settings.seed)
    if settings.by == "date":
        train, test = _by_date(population.entries, settings)
        fix = f"{_WIDEN}, or move the start of the test period"
    else:
        train, test = _at_random(persons, labels, settings.test, rng)
        fix = f"{_WIDEN}, or change `split.test`"
    _require(persons[train], labels[train], for_training, "The training set", fix)
    _require(persons[test], labels[test], MIN_TEST_PERSONS, "The test set", fix)

    draws = [_queue(persons[train], labels[train], rng) for _ in range(settings.repeats)]
    return Split(train, test, np.array(draws) % settings.folds)


def folds_by_person(population: Population, settings: SplitSettings) -> Integers:
    """One draw of folds over a whole population."""
    persons, labels = population.subject_ids, population.labels
    _require(persons, labels, max(MIN_TRAINING_PERSONS, settings.folds), "The population", _WIDEN)
    return _queue(persons, labels, np.random.default_rng(settings.seed)) % settings.folds


def _queue(persons: Integers, labels: Labels, rng: np.random.Generator) -> Integers:
    """The place of each entry's person in a line of all persons, shuffled among their like.

    Taking every k-th person of the line gives a share of each kind that is right to one person.
    """
    _, person, entries = np.unique(persons, return_inverse=True, return_counts=True)
    outcomes = np.bincount(person, labels)
    line = np.lexsort((rng.random(len(entries)), entries, outcomes))
    return np.argsort(line)[person]


def _at_random(
    persons: Integers, labels: Labels, share: float, rng: np.random.Generator
) -> tuple[Integers, Integers]:
    place = _queue(persons, labels, rng)
    tested = (place * share + rng.random()) % 1 < share
    return np.flatnonzero(~tested), np.flatnonzero(tested)


def _by_date(entries: pd.DataFrame, settings: SplitSettings) -> tuple[Integers, Integers]:
    """Tests on persons who first enter in the test period; trains on labels known before it."""
    by_person = entries.groupby("subject_id")["cohort_start_date"]
    start = settings.test_from or by_person.min().quantile(1 - settings.test, "higher")
    train = entries["risk_end_date"] < pd.Timestamp(start)
    test = by_person.transform("min") >= pd.Timestamp(start)
    return np.flatnonzero(train & ~test), np.flatnonzero(test)


def _require(persons: Integers, labels: Labels, needed: int, what: str, fix: str) -> None:
    total = len(np.unique(persons))
    cases = len(np.unique(persons[labels == 1]))
    if min(cases, total - cases) < needed:
        raise DataError(
            f"{what} has {total:,} persons: {cases:,} with the outcome and {total - cases:,} "
            f"without. It needs at least {needed} of each. {fix}."
        )
