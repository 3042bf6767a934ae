"""Random records, against a plain-Python evaluator."""

import random
from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

import pytest

from tests.covariates.support import cohort, extracted
from tests.support.cdm import day, store, table

ENTRIES = [(person, offset) for person in range(1, 16) for offset in (0, 7)]
COLUMNS = {
    "drug_era": "drug_concept_id drug_era_start_date drug_era_end_date",
    "visit_occurrence": "visit_concept_id visit_start_date visit_end_date",
    "observation": "observation_concept_id observation_date value_as_number",
}
COUNTED = """each_concept: [drug_era, visit, observation], days_since: [drug_era, observation],
    concept_counts: [visit, observation], record_count: [visit, observation],
    distinct_concepts: [drug_era, observation], observation_values: [first, last, min, max, mean]"""


class Record(NamedTuple):
    person: int
    concept: int
    start: int
    end: int
    value: int | None


def random_records(seed, starts=range(-20, 15)):
    rng = random.Random(seed)
    return [
        Record(
            rng.randint(1, 16),
            rng.randint(0, 3),
            start,
            start + rng.randint(0, 12),
            rng.choice([None, -1, 0, 2, 5]),
        )
        for start in rng.choices(starts, k=300)
    ]


def stored(address, records, entries=ENTRIES):
    def row(name, r):
        return r.person, r.concept, day(r.start), r.value if name == "observation" else day(r.end)

    tables = {
        name: table(name, f"person_id {columns}", *(row(name, r) for r in records))
        for name, columns in COLUMNS.items()
    }
    return store(address, cohort(*entries) | tables)


def evaluated(records, first, last, *, concepts, by_start):
    """Cells by (the name without its window, row)."""
    cells = {}
    for row, (person, index) in enumerate(ENTRIES):
        for domain in ("drug era", "visit", "observation"):
            spans = domain != "observation" and not by_start
            found = defaultdict(list)
            for r in records:
                in_window = (r.end if spans else r.start) >= index + first
                if r.person == person and r.concept in concepts:
                    found[r.concept] += [r] if in_window and r.start <= index + last else []
            found = {concept: matches for concept, matches in found.items() if matches}
            cells |= {(name, row): value for name, value in summaries(domain, found, index)}
    return cells


def summaries(domain, found, index):
    if found and domain != "drug era":
        yield f"number of {domain} records", sum(map(len, found.values()))
    if found and domain != "visit":
        yield f"number of different {domain} concepts", len(found)
    for concept, matches in found.items():
        name = f"concept {concept}"
        yield f"{name} ({domain}", 1
        if domain != "drug era":
            yield f"{name}: number of records ({domain}", len(matches)
        if domain != "visit":
            days = index - max(r.start for r in matches)
            yield f"{name}: days since the last record ({domain}", days
        dated = [(r.start, r.value) for r in matches if r.value is not None]
        if dated and domain == "observation":
            values = [value for _, value in dated]
            statistics = {
                "first": min(dated)[1],
                "last": min((-start, value) for start, value in dated)[1],
                "min": min(values),
                "max": max(values),
                "mean": round(fmean(values), 3),
            }
            for statistic, value in statistics.items():
                yield f"{name}: {statistic} value, no unit ({domain}", value


def without_window(name):
    return name.split(" (")[0] if name.startswith("number") else name.rpartition(", ")[0]


@pytest.fixture(scope="module")
def site(new_address):
    return stored(new_address(), random_records(1))


@pytest.mark.parametrize(
    ("first", "last", "options", "concepts"),
    [
        (-10, 0, "", {1, 2, 3}),
        (-3, -3, "exclude: {ids: 2, descendants: false}", {1, 3}),
        (-8, -1, "by_start: true, include: {ids: [0, 1, 2], descendants: false}", {1, 2}),
    ],
)
def test_every_summary(site, first, last, options, concepts):
    group = f"{{g: {{days: [{first}, {last}], {COUNTED}, {options}}}}}"
    found = extracted(site, group)
    cells = {
        (without_window(name), row): value
        for name, column in found.by_name.items()
        for row, value in column.items()
    }
    by_start = "by_start" in options
    assert cells == evaluated(random_records(1), first, last, concepts=concepts, by_start=by_start)
    assert ("can stretch an era" in found.notes) != by_start
    some = found.ref.index[::4]
    assert extracted(site, group, only=some).cells == {key: found.cells[key] for key in some}


def test_neither_row_order_nor_anything_after_the_window_matters(new_address):
    past = random_records(2, range(-20, 1))
    so_far = [r._replace(end=min(r.end, 0)) for r in past]
    in_hindsight = (past + random_records(3, range(1, 20)))[::-1]
    group = f"{{preset: default, g: {{days: [-5, 0], {COUNTED}}}}}"
    then, later = (
        extracted(stored(new_address(), records, range(1, 16)), group)
        for records in (so_far, in_hindsight)
    )
    assert len(then.cells) > 50
    assert then.cells == later.cells
