"""What a study file may say about covariates. No database is needed."""

import numpy as np
import pytest

from omop_ensemble.errors import InputError
from omop_ensemble.extraction.covariates import ids
from omop_ensemble.extraction.covariates.plan import plan_analyses
from tests.covariates.support import study_with


def planned(covariates, **study):
    file = study_with(covariates, **study)
    with file.locating():
        return plan_analyses(file.study)


def named(definition):
    return f"{{g: {{days: [-9, 0], define: {{x: {{{definition}}}}}}}}}"


def first_ids(covariates):
    concept = np.array([7])
    return [int(ids.covariate_ids(a, concept, concept)[0]) for a in planned(covariates)]


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        ("ohdsi_defualt", "covariates: 'ohdsi_defualt' is not a preset. Did you mean 'ohdsi_def"),
        ("{preset: defalt}", "Did you mean 'default'"),
        ("[age, gender]", "must be a preset's name, or groups"),
        ("{}", "must not be empty"),
        ("{person: [age]}", "covariates.person: belongs in a group"),
        ("{g: {days: [-9, 0]}}", "covariates.g: names no covariate"),
        ("{g: {person: [age, gendr]}}", "Did you mean 'gender'"),
        ("{g: {each_concpt: drug}}", "Did you mean 'each_concept'"),
        ("{g: {each_concept: drugs, days: [-9, 0]}}", "Did you mean 'drug'"),
        ("{g: {each_concept: drug}}", "needs one of: days, overlaps, hours"),
        ("{g: {each_concept: drug, days: [0, -9]}}", "is reversed"),
        ("{g: {preset: default, days: [-9, 0]}}", "g.days: cannot stand beside `preset`"),
        ("{g: {preset: default, exclude: any}}", "must be a concept set"),
        ("{g: {person: age, exclude: 5}}", "g.exclude: affects nothing"),
        ("{g: {define: {x: {drug: 1}}}}", "g.define.x: needs a window"),
        (named("drug: 1, value: last"), "a drug record has no number"),
        (named("drug: 1, value: value_concept"), "needs a measurement or an observation"),
        (named("drug_era: 1, value: provider_specialty"), "name a provider"),
        (named("measurement: 1, value: latest"), "Did you mean 'last'"),
        (named("measurement: 1, unit: kg"), "x.unit: goes only with"),
        (named("measurement: 1, value: last, unit: kgs"), "Did you mean 'kg'"),
        (named("measurement: 1, value: last, covariate_id: 9"), "needs `unit`"),
        (named("visit: 1, value: provider_specialty, covariate_id: 9"), "each category"),
        (
            "{a: default, g: {days: [-9, 0], define: {Age: {drug: 1}}}}",
            "'Age' has the name of 'age' under covariates.a",
        ),
        (
            """{a: {days: [-9, 0], define: {x: {drug: 1}}},
                b: {days: [-5, 0], define: {x: {drug: 1}}}}""",
            "covariates.b.define.x: 'x' has the name of 'x' under covariates.a.define.x",
        ),
        (
            """{a: {person: gender},
                g: {days: [-9, 0], define: {x: {drug: 1, covariate_id: 8507001}}}}""",
            "the id 8507001 of 'x' belongs to 'gender' under covariates.a.person",
        ),
        (
            """{g: {days: [-9, 0],
                    define: {x: {drug: 1, covariate_id: 9}, y: {drug: 2, covariate_id: 9}}}}""",
            "the id 9 of 'y' belongs to 'x'",
        ),
        (
            """{a: {each_concept: drug, days: [-365, 0]},
                b: {each_concept: drug, days: [-99, 0], ohdsi_term: long}}""",
            "would share FeatureExtraction's analysis 302",
        ),
    ],
)
def test_a_fault_gets_one_message_with_its_line(covariates, message):
    with pytest.raises(InputError) as raised:
        planned(covariates)
    [line] = str(raised.value).splitlines()
    assert line.startswith("study.yaml, line 6: ")
    assert message in line


@pytest.mark.parametrize(
    ("at_risk", "latest", "too_late"),
    [
        ("days: [1, 30]", "days: [-9, 0]", "days: [-9, 1]"),
        ("days: [0, 30]", "overlaps: [-9, -1]", "overlaps: [-9, 0]"),
        ("days: [90, 180]", "days: [-9, 89]", "days: [-9, null]"),
        ("days: [1, 30]", "hours: [-9, 0]", "hours: [-9, 1]"),
        ("days: [0, 30]", "hours: [-48, -24]", "hours: [-48, -23]"),
        ("hours: [2, 30]", "hours: [-9, 1]", "hours: [-9, 2]"),
        ("hours: [2, 30]", "days: [-9, -1]", "days: [-9, 0]"),
    ],
)
@pytest.mark.parametrize(
    "group",
    ["each_concept: drug, %s", "define: {x: {drug: 1}}, %s", "define: {x: {drug: 1, %s}}"],
)
def test_a_window_may_not_reach_the_time_at_risk(group, at_risk, latest, too_late):
    assert planned(f"{{g: {{{group % latest}}}}}", at_risk=at_risk)
    assert planned(f"{{g: {{{group % (too_late + ', known_at_index: true')}}}}}", at_risk=at_risk)
    with pytest.raises(InputError, match=r"(days|overlaps|hours): reaches the time at risk"):
        planned(f"{{g: {{{group % too_late}}}}}", at_risk=at_risk)


@pytest.mark.parametrize("preset", ["", "default", "ohdsi_default"])
@pytest.mark.parametrize(
    ("at_risk", "last"), [("days: [90, 99]", 0), ("days: [0, 9]", -1), ("hours: [6, 9]", -1)]
)
def test_presets_end_on_day_0_or_before_the_time_at_risk(preset, at_risk, last):
    assert {a.window.span[1] for a in planned(preset, at_risk=at_risk) if a.window} == {last}


@pytest.mark.parametrize(
    ("group", "number"),
    [
        ("each_concept: condition, days: [null, 0]", 101),
        ("each_concept: drug_era, days: [null, 0]", 401),
        ("each_concept: drug_era, days: [0, 0]", 405),
        ("each_concept: drug_era, days: [-365, 0], by_start: true", 406),
        ("each_concept: drug_era, days: [-365, -1], by_start: true, ohdsi_term: long", 406),
        ("concept_groups: condition_era, days: [-30, 0], by_start: true", 216),
        ("each_concept: measurement, overlaps: [-30, 0]", 704),
        ("measurement_values: last, days: [-180, 0]", 707),
        ("record_count: visit, days: [-365, 0]", 920),
        ("concept_counts: visit, days: [-30, 0]", 925),
        ("each_concept: drug, overlaps: [-365, 0]", None),
        ("each_concept: drug, days: [-365, -1]", None),
        ("each_concept: drug, hours: [-365, 0]", None),
        ("measurement_values: max, days: [-180, 0]", None),
        ("distinct_concepts: procedure, days: [-180, 0], exclude: 5", None),
    ],
)
def test_feature_extractions_numbers_go_only_to_its_own_analyses(group, number):
    [analysis] = planned(f"{{g: {{{group}}}}}")
    assert ids.ohdsi_number(analysis) == number


def test_other_ids_follow_from_the_definition_alone():
    one = "{a: {days: [-9, 0], each_concept: [drug, visit], define: {x: {drug: [1, 2]}}}}"
    other = """{z: {define: {x: {days: [-9, 0], drug: [2, 1]}}},
                y: {each_concept: [visit, drug], days: [-9, 0]}}"""
    assert first_ids(one) == first_ids(other)[::-1]
    assert not set(first_ids(one)) & set(first_ids(one.replace("-9", "-8")))
    assert first_ids(named("drug: 1")) != first_ids(named("drug: 2"))


def test_ids_stay_as_saved_models_know_them():
    group = (
        "{g: {days: [-9, 0], each_concept: drug, measurement_values: max, define: {x: {drug: 1}}}}"
    )
    assert first_ids(group) == [7165824072960753, 8374071996443692, 7738124593608550]
