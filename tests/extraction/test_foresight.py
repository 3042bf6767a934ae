"""Who is scored on day 1, when nothing later is known."""

import json

import pytest

from omop_ensemble.db.cdm import Cdm
from omop_ensemble.db.connect import open_database
from omop_ensemble.extraction.scoring import EntriesToScore
from tests.support.cdm import day, people, store, study_from, table


@pytest.fixture(scope="module")
def cdm(new_address):
    """Both are admitted on day 0 for 20 days. Person 2 has two days of history."""
    tables = people(1, 2) | {
        "visit_occurrence": table(
            "visit_occurrence",
            "visit_occurrence_id person_id visit_concept_id visit_start_date visit_end_date",
            *((person, person, 9201, day(0), day(20)) for person in (1, 2)),
        ),
        "observation_period": table(
            "observation_period",
            "observation_period_id person_id observation_period_start_date "
            "observation_period_end_date period_type_concept_id",
            (1, 1, day(-400), day(99), 0),
            (2, 2, day(-2), day(99), 0),
        ),
    }
    return store(new_address(), tables)


def to_score(cdm, target, outcome=None, as_of=1, **linked):
    study = {
        "name": "scoring",
        "target": {"entry": {"visit": "any"}} | target,
        "outcome": {"visit": "any", "days": [1, 1]} | (outcome or {}),
        "population": {"prior_outcome": "keep"},
    }
    with open_database(cdm) as db, db.scratch():
        site = Cdm(db, as_of=day(as_of))
        entries = EntriesToScore(site, study_from(json.dumps(study), **linked).study, {})
        return entries.attrition[-1].entries, len(entries.matured(10, None))


LATER, NEVER = {"visit": "any", "days": [30, 60]}, {"age": [0, 1]}


@pytest.mark.parametrize(
    ("section", "rule", "scored"),
    [
        ("include", LATER, 2),
        ("include", {"any_of": [LATER, NEVER]}, 2),
        ("include", {"observed": [-365, 30]}, 1),
        ("exclude", LATER | {"at_most": 0}, 2),
        ("exclude", {"any_of": [LATER, {"observed": [-365, 0]}]}, 1),
    ],
)
def test_what_cannot_be_known_keeps_nobody_out(cdm, section, rule, scored):
    assert to_score(cdm, {section: {"rule": rule}})[0] == scored


def criterion(domain, first, last, **more):
    def window(*ends):
        points = (
            {"Coeff": -1 if d < 0 else 1} | ({"Days": abs(d)} if abs(d) < 999 else {}) for d in ends
        )
        return dict(zip(("Start", "End"), points, strict=True))

    ends = (
        {"EndWindow": window(*more.pop("ends")) | {"UseEventEnd": True}} if "ends" in more else {}
    )
    asked = {"StartWindow": window(first, last), "Occurrence": {"Type": 2, "Count": 1}}
    return {"Criteria": {domain: more}, "IgnoreObservationPeriod": True} | asked | ends


def group(kind, *criteria, **more):
    return {"Type": kind, "CriteriaList": list(criteria)} | more


READMITTED, ADMITTED_BEFORE = (
    criterion("VisitOccurrence", 30, 60),
    criterion("VisitOccurrence", -9, -1),
)


@pytest.mark.parametrize(
    ("rule", "scored"),
    [
        (group("ANY", READMITTED, ADMITTED_BEFORE), 2),
        (group("AT_LEAST", READMITTED, ADMITTED_BEFORE, Count=2), 0),
        (
            group(
                "ALL",
                criterion("VisitOccurrence", 0, 0, CorrelatedCriteria=group("ALL", READMITTED)),
            ),
            2,
        ),
        (group("ALL", criterion("ObservationPeriod", -999, -365, ends=(30, 999))), 1),
    ],
    ids=["any", "at least", "nested", "washout and follow-up"],
)
def test_nor_does_it_in_atlas(cdm, rule, scored):
    definition = {
        "ConceptSets": [],
        "PrimaryCriteria": {
            "CriteriaList": [{"VisitOccurrence": {}}],
            "ObservationWindow": {"PriorDays": 0, "PostDays": 30},
        },
        "InclusionRules": [{"name": "rule", "expression": rule}],
    }
    assert to_score(cdm, {"entry": {"atlas": "c.json"}}, c_json=json.dumps(definition))[0] == scored


def test_a_stay_that_is_still_running_is_not_monitored(cdm):
    in_hospital = {"days": [1, 1], "end_anchor": "end"}
    assert to_score(cdm, {}, in_hospital | {"days": [0, 0]}, as_of=4) == (2, 0)
    assert to_score(cdm, {}, in_hospital, as_of=30) == (2, 2)
