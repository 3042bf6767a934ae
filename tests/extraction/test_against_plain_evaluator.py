"""Seeded studies on a seeded CDM. Its days are few, so that boundaries are hit all the time."""

import json
from datetime import date, timedelta
from random import Random

import pytest

from tests.extraction.plain_evaluator import Evaluator, Person, Record
from tests.support.cdm import selected, store, study_from, table

CHILDREN = {1: [2, 3], 2: [4], 5: [6]}
COLUMNS = {
    "drug": "drug_exposure drug_concept_id drug_exposure_start_date drug_exposure_end_date",
    "visit": "visit_occurrence visit_concept_id visit_start_date visit_end_date",
    "condition": "condition_occurrence condition_concept_id "
    "condition_start_date condition_end_date",
}
NEW_YEAR = date(2016, 1, 1)


def on(day):
    return NEW_YEAR + timedelta(days=day)


def random_person(random, number):
    def span(longest):
        first = random.randint(-20, 20)
        return first, first + random.randint(0, longest)

    records = [
        Record(random.choice(list(COLUMNS)), random.randint(1, 7), *span(4))
        for _ in range(random.randint(0, 40))
    ]
    periods = [span(40) for _ in range(random.choice([0, 1, 1, 2, 3]))]
    return Person(number, random.randint(1996, 1999), random.random() < 0.5, periods, records)


def random_study(random):
    def event():
        return {random.choice(list(COLUMNS)): random.choice([1, 1, 2, 5, "any"])}

    def ends():
        first, last = sorted(random.randint(-8, 8) for _ in range(2))
        return random.choice([[first, last], [first, last], [None, last], [first, None]])

    def rule():
        counts = [{}, {"at_least": 2}, {"at_most": 1}, {"at_least": 1, "at_most": 2}]
        kinds = [
            *[
                lambda: (
                    event() | {random.choice(["days", "overlaps"]): ends()} | random.choice(counts)
                )
            ]
            * 4,
            lambda: {"age": random.choice([[18, None], [17, 19]])},
            lambda: {"years": [2016, 2016]},
            lambda: {"gender": random.choice(["female", "male"])},
            lambda: {"observed": [-random.randint(0, 5), random.randint(0, 5)]},
            lambda: {"any_of": [rule(), rule()]},
        ]
        return random.choice(kinds)()

    population = {
        "washout": random.choice([0, 3]),
        "prior_outcome": random.choice(["keep", "drop"]),
        "short_follow_up": random.choice(["keep", "drop", "drop_non_cases"]),
    }
    if population["prior_outcome"] == "drop" and random.random() < 0.7:
        population["lookback"] = random.randint(0, 4)
    if population["short_follow_up"] != "keep" and random.random() < 0.5:
        population["min_time_at_risk"] = random.randint(0, 4)
    first = random.randint(0, 3)
    return {
        "name": "random",
        "target": {
            "entry": event(),
            "keep": random.choice(["first", "first_eligible", "every"]),
            "include": {f"in {n}": rule() for n in range(random.randint(0, 2))},
            "exclude": {f"out {n}": rule() for n in range(random.randint(0, 1))},
        },
        "outcome": event()
        | {
            "days": [first, random.choice([first + 4, first + 9, None])],
            "start_anchor": random.choice(["start", "end"]),
            "end_anchor": random.choice(["start", "end"]),
        },
        "population": population,
        "covariates": {"demographics": {"person": ["gender"]}},
    }


PERSONS = [random_person(Random(number), number) for number in range(-3, 200)]
EVALUATOR = Evaluator(PERSONS, CHILDREN, year_of=lambda day: on(day).year)


@pytest.fixture(scope="module")
def cdm(new_address):
    tables = {
        "person": table(
            "person",
            "person_id year_of_birth gender_concept_id",
            *((p.id, p.born, 8532 if p.female else 8507) for p in PERSONS),
        ),
        "observation_period": table(
            "observation_period",
            "person_id observation_period_start_date observation_period_end_date",
            *((p.id, on(first), on(last)) for p in PERSONS for first, last in p.periods),
        ),
        "concept_ancestor": table(
            "concept_ancestor",
            "ancestor_concept_id descendant_concept_id",
            *((above, below) for above in range(1, 8) for below in EVALUATOR.family(above)),
        ),
    }
    for domain, names in COLUMNS.items():
        name, columns = names.split(" ", 1)
        rows = [
            (p.id, r.concept, on(r.start), on(r.end) if r.end > r.start else None)
            for p in PERSONS
            for r in p.records
            if r.domain == domain
        ]
        tables[name] = table(name, f"person_id {columns}", *rows)
    return store(new_address(), tables)


def filled_alike(cdm, seeds):
    """Holds each seed's population to the plain evaluator's, and counts those with entries."""
    filled = 0
    for seed in seeds:
        study = random_study(Random(seed))
        with selected(cdm, study_from(json.dumps(study))) as selection:
            found = [
                (
                    e.subject_id,
                    (e.cohort_start_date.date() - NEW_YEAR).days,
                    e.label,
                    e.time_at_risk,
                )
                for e in selection.population.entries.itertuples()
            ]
        assert found == EVALUATOR.population(study), study
        assert selection.attrition[-1].entries == len(found)
        filled += bool(found)
    return filled


def test_populations_equal_the_plain_evaluator_s(cdm):
    assert filled_alike(cdm, range(50)) >= 40
