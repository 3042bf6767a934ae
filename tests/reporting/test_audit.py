import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from omop_ensemble.data import Population, Split
from omop_ensemble.evaluate.audit import audit
from omop_ensemble.resources import shipped
from omop_ensemble.study.file import read_study
from tests.support.cdm import study_from
from tests.support.learning import covariates_from, population_of

ROWS = 1000
RNG = np.random.default_rng(0)
LABELS = (np.arange(ROWS) % 4 == 0).astype(np.int8)
NOISE = RNG.random((ROWS, 3)) < 0.3
HALVES = Split(np.arange(500), np.arange(500, ROWS), np.arange(500)[None] % 5)
KEYS = {
    "name": "audited",
    "target": "{entry: {procedure: 1}}",
    "outcome": "{condition: 2, days: [5, 30]}",
    "population": "{prior_outcome: keep}",
    "covariates": "{past: {each_concept: [drug], days: [-30, -1]}}",
}


def audited(table=NOISE, *, split=HALVES, persons=None, left=False, study=None, atlas=None, **keys):
    text = "\n".join(f"{key}: {value}" for key, value in (KEYS | keys).items())
    study = study or study_from(text, cohort_json=json.dumps(atlas)).study
    population = Population(population_of(LABELS, persons).entries.assign(left_early=left))
    return audit(study, population, covariates_from(table), split)["audit"].set_index("topic")


def threats(findings):
    return list(findings.index[findings["level"] == "threat"])


def test_a_sound_study_passes_every_check():
    assert list(audited()["level"]) == ["pass"] * 7


@pytest.mark.parametrize(
    ("rows", "detail"), [([0, 999], "test set: 1. In two folds: 0"), ([0, 1], "In two folds: 1")]
)
def test_a_person_on_both_sides(rows, detail):
    persons = np.arange(ROWS)
    persons[rows] = -1
    findings = audited(persons=persons)
    assert threats(findings) == ["Person overlap"]
    assert detail in findings.loc["Person overlap", "detail"]


@pytest.mark.parametrize(
    ("covariates", "first_at_risk", "level", "said"),
    [
        ("{a: {each_concept: [drug], days: [-9, 0]}}", 5, "note", "day of entry ('a')"),
        ("default", 5, "note", "day of entry"),
        ("default", 0, "pass", "ends before"),
        ("{a: {each_concept: [drug], days: [-9, 2]}}", 5, "threat", "after the entry ('a')"),
        ("{a: {define: {b: {drug: 3, hours: [-9, 1]}}}}", 5, "threat", "after the entry ('b')"),
        ("{a: {each_concept: [drug], days: [0, 0], known_at_index: true}}", 0, "threat", "vouches"),
    ],
)
def test_covariates_near_or_after_the_entry(covariates, first_at_risk, level, said):
    findings = audited(covariates=covariates, outcome=f"{{drug: 2, days: [{first_at_risk}, 30]}}")
    assert findings.loc["Covariate timing", "level"] == level
    assert said in findings.loc["Covariate timing", "finding"]


def test_the_opioid_study_is_flagged_for_the_future_and_for_dropping_non_cases():
    findings = audited(study=read_study(shipped("studies") / "opioid.yaml").study)
    assert threats(findings) == ["Eligibility", "Follow-up"]
    assert "'seen after surgery', 'second surgery', 'died" in findings.loc["Eligibility", "finding"]
    assert "seen before" not in findings.loc["Eligibility", "finding"]
    assert "inflates the risk" in findings.loc["Follow-up", "finding"]


@pytest.mark.parametrize(
    ("end", "post_days", "level"),
    [
        ({"Coeff": 1, "Days": 0}, 0, "pass"),
        ({"Coeff": -1, "Days": 7}, 0, "pass"),
        ({"Coeff": 1, "Days": 7}, 0, "threat"),
        ({"Coeff": 1}, 0, "threat"),
        ({"Coeff": -1, "Days": 7}, 30, "threat"),
    ],
)
def test_an_atlas_cohort_that_looks_ahead(end, post_days, level):
    atlas = {
        "PrimaryCriteria": {"ObservationWindow": {"PriorDays": 0, "PostDays": post_days}},
        "InclusionRules": [{"expression": {"CriteriaList": [{"StartWindow": {"End": end}}]}}],
    }
    findings = audited(target="{entry: {atlas: cohort.json}}", atlas=atlas)
    assert findings.loc["Eligibility", "level"] == level


def test_a_ready_table_is_not_called_sound():
    findings = audited(target="{entry: {table: cohort, id: 1}}")
    assert "cannot be inspected" in findings.loc["Eligibility", "finding"]


@pytest.mark.parametrize(
    "column",
    [
        LABELS & (RNG.random(ROWS) < 0.9),
        (1 - LABELS) & (RNG.random(ROWS) < 0.9),
        RNG.normal(size=ROWS) - 2.5 * LABELS,
        RNG.poisson(0.2 + 3 * LABELS),
    ],
)
def test_one_covariate_that_predicts_too_well(column):
    findings = audited(np.column_stack([NOISE, column]))
    area = roc_auc_score(LABELS, column)
    assert threats(findings) == ["Single covariates"]
    assert f"'x3', with an AUROC of {max(area, 1 - area):.2f}" in findings["detail"].sum()


def test_a_code_that_only_cases_have_though_few_do():
    findings = audited(np.column_stack([NOISE, LABELS & (np.arange(ROWS) < 120)]))
    assert "Of the 30 entries with 'x3', 30 have" in findings.loc["Single covariates", "detail"]


def test_small_samples():
    few = Split(np.arange(900), np.arange(900, ROWS), np.arange(900)[None] % 5)
    findings = audited(RNG.random((ROWS, 200)) < 0.3, split=few)
    assert threats(findings) == ["Evaluation size"]
    assert "25 entries with the outcome" in findings.loc["Evaluation size", "detail"]
    assert findings.loc["Training size", "level"] == "note"


def test_loss_to_follow_up_counts_those_whose_outcome_is_unknown():
    findings = audited(left=np.arange(ROWS) < 200)
    assert threats(findings) == ["Follow-up"]
    assert findings.loc["Follow-up", "detail"].startswith("150 of the 1,000")


def test_findings_do_not_depend_on_exact_counts():
    """They leave the site, while the details stay."""
    three, seven = (audited(left=np.arange(ROWS) < count) for count in (4, 10))
    assert not three["detail"].equals(seven["detail"])
    pd.testing.assert_series_equal(three["finding"], seven["finding"])
