import numpy as np
import pandas as pd
import pytest

from omop_ensemble.errors import DataError
from omop_ensemble.learn.split import split_population
from omop_ensemble.study.learning import SplitSettings
from tests.support.learning import population_of


@pytest.fixture
def returning():
    """Persons with up to five entries, and ids at the edge of 64 bits."""
    rng = np.random.default_rng(0)
    persons = np.repeat(9223298823261397046 + np.arange(600), rng.integers(1, 6, 600))
    days = rng.integers(0, 2000, len(persons))
    return population_of(rng.random(len(persons)) < 0.1, persons, days, days_at_risk=180)


def test_a_person_lies_in_one_place(returning):
    split = split_population(returning, SplitSettings(repeats=3))
    assert sorted([*split.train, *split.test]) == list(range(len(returning)))
    persons = returning.subject_ids
    assert len(set(persons[split.test])) == 120
    assert not set(persons[split.train]) & set(persons[split.test])
    for folds in split.folds:
        assert pd.Series(folds).groupby(persons[split.train]).nunique().max() == 1
    assert (split.folds[0] != split.folds[1]).mean() > 0.5


@pytest.mark.parametrize("seed", range(5))
def test_cases_are_shared_out_evenly(seed):
    labels = np.random.default_rng(seed).permutation(np.arange(1003) < 57)
    split = split_population(population_of(labels), SplitSettings(test=0.25, seed=seed))
    assert labels[split.test].sum() in (14, 15)
    assert np.ptp(np.bincount(split.folds[0], labels[split.train])) <= 1
    assert np.ptp(np.bincount(split.folds[0])) <= 1


def test_only_the_seed_decides(returning):
    def places(population, seed):
        split = split_population(population, SplitSettings(seed=seed))
        return dict(zip(population.subject_ids[split.train], split.folds[0], strict=True))

    shuffled = returning.take(np.random.default_rng(1).permutation(len(returning)))
    assert places(returning, 1) == places(shuffled, 1)
    assert places(returning, 1) != places(returning, 2)


def test_by_date_trains_only_on_labels_known_before_the_test_period(returning):
    split = split_population(returning, SplitSettings(by="date"))
    train, test = returning.take(split.train).entries, returning.take(split.test).entries
    assert train["risk_end_date"].max() < test["cohort_start_date"].min()
    assert not set(train["subject_id"]) & set(test["subject_id"])
    assert test["subject_id"].nunique() == pytest.approx(120, abs=2)


def test_by_date_from_a_given_day():
    population = population_of(np.arange(365) % 2, days=np.arange(365), days_at_risk=30)
    split = split_population(population, SplitSettings(by="date", test_from="2010-10-28"))
    assert split.test.tolist() == list(range(300, 365))
    assert split.train.tolist() == list(range(270))


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        ([1] * 9 + [0] * 491, {}, "500 persons: 9 with the outcome and 491 without"),
        ([0] * 50, {}, "0 with the outcome"),
        ([1] * 50, {}, "0 without"),
        ([], {}, "has 0 persons"),
        ([1] * 15 + [0] * 99, {"folds": 20}, "at least 22"),
        ([1] * 15 + [0] * 99, {"test": 0.01}, "The test set .* `split.test`"),
        ([1, 0] * 50, {"by": "date"}, "The training set has 0 persons.*test period"),
    ],
)
def test_too_few_are_refused_with_the_counts(labels, settings, message):
    with pytest.raises(DataError, match=message):
        split_population(population_of(labels), SplitSettings(**settings))
