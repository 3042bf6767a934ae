"""Sites that lack tables or hold unusual rows, and covariates of the user's own."""

import pyarrow as pa
import pytest

from omop_ensemble.errors import InputError
from omop_ensemble.extraction.covariates import check_covariates
from tests.covariates.support import cohort, extracted, study_with
from tests.support.cdm import day, selected, store, table

LOCAL = 2000000001


@pytest.fixture(scope="module")
def bare(new_address):
    """No vocabulary, no condition eras, and drug eras that were never built."""
    int4 = pa.int32()
    conditions = {
        "person_id": pa.array([1, 2], int4),
        "condition_concept_id": pa.array([LOCAL, 0], int4),
        "condition_start_date": [day(-1), day(-1)],
    }
    tables = cohort(1, 2) | {
        "condition_occurrence": pa.table(conditions),
        "drug_exposure": table(
            "drug_exposure", "person_id drug_concept_id drug_exposure_start_date", (1, 7, day(0))
        ),
        "drug_era": table("drug_era", "person_id drug_concept_id drug_era_start_date"),
        "device_exposure": table("device_exposure", "person_id device_concept_id"),
        "procedure_occurrence": table(
            "procedure_occurrence",
            "person_id procedure_concept_id procedure_date provider_id",
            (1, 5, day(-2), 100),
            (1, 5, day(0), 200),
            (2, 5, day(0), 200),
            (2, 5, day(0), 100),
            (2, 5, day(0), 300),
        ),
        "provider": table(
            "provider", "provider_id specialty_concept_id", (100, 61), (200, 62), (300, 0)
        ),
        "frailty": pa.table(
            {"who": [1, 1, 1, 2], "seen": [day(-5), day(-1), day(1), day(2)], "x": [3, 0, 9, 9]}
        ),
    }
    return store(new_address(), tables)


def test_a_local_concept_in_an_int4_column(bare):
    found = extracted(bare, "{g: {each_concept: condition, days: [-180, 0]}}")
    assert found.cells == {2000000001103: {0: 1}}
    assert found.ref.concept_id.tolist() == [LOCAL]


def test_our_default_needs_neither_eras_nor_a_vocabulary(bare):
    found = extracted(bare, "")
    assert {1002, 8532001, 2000000001102, 2000000001104, 7302, 7304, 1911} <= found.cells.keys()
    assert "passed over what needs the table measurement, which the CDM lacks" in found.notes
    assert "the table device_exposure is empty" in found.notes
    assert 7302 not in extracted(bare, "", at_risk="days: [0, 9]").cells


def test_a_preset_beside_groups_that_repeat_some_of_it(bare):
    preset = extracted(bare, "default").cells
    both = "{preset: default, g: {each_concept: [drug, condition], days: [-30, 0], %s}}"
    found = extracted(bare, both % "define: {any_drug: {drug: any, covariate_id: 999}}")
    assert found.cells == preset | {999: {0: 1}}


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        ("{g: {each_concept: drug_era, days: [-9, 0]}}", "drug_era is missing or empty while"),
        ("ohdsi_default", "drug_era is missing or empty while"),
        ("{g: {record_count: visit, days: [-9, 0]}}", "needs the table visit_occurrence"),
        ("{g: {concept_groups: drug, days: [-9, 0]}}", "needs the table concept_ancestor"),
        ("{g: {each_concept: drug, days: [-9, 0], exclude: 7}}", "need the table concept_ancestor"),
    ],
)
def test_what_the_study_names_must_exist(bare, covariates, message):
    with pytest.raises(InputError, match=f"line 6: covariates.*{message}"):
        extracted(bare, covariates)
    file = study_with(covariates)
    with pytest.raises(InputError, match=message), selected(bare, file) as selection:
        check_covariates(selection.events, file.study)


def test_only_spares_the_analyses_that_it_does_not_need(bare):
    assert extracted(bare, "ohdsi_default", only=[5502]).cells == {5502: {0: 1, 1: 1}}


def test_a_specialty_is_one_variable_with_one_level_for_an_entry(bare):
    surgeon = "{g: {days: [-9, 0], define: {surgeon: {procedure: any, value: provider_specialty}}}}"
    found = extracted(bare, surgeon)
    assert found.by_name == {"surgeon = concept 61": {1: 1}, "surgeon = concept 62": {0: 1}}
    assert found.ref.variable.tolist() == ["surgeon", "surgeon"]
    some = found.ref.index[:1]
    assert extracted(bare, surgeon, only=some).cells == {some[0]: found.cells[some[0]]}


def test_the_users_sql_is_held_to_its_window(bare):
    def study(columns, value=""):
        sql = f"SELECT who AS subject_id, seen AS cohort_start_date {columns} "
        sql += "FROM @cdm_database_schema.frailty"
        return f"{{g: {{days: [-9, 0], define: {{frail: {{sql: '{sql}', {value}}}}}}}}}"

    assert extracted(bare, study("")).by_name == {"frail": {0: 1}}
    assert extracted(bare, study(", x AS value", "value: last")).by_name == {"frail": {0: 0}}
    assert extracted(bare, study(", x AS value", "value: max")).by_name == {"frail": {0: 3}}
    with pytest.raises(InputError, match="frail: its rows have values"):
        extracted(bare, study(", x AS value"))


def test_a_name_that_a_sites_covariate_has_is_refused(bare):
    with pytest.raises(InputError, match=r"gender = Female is also one of covariates\.g\.person"):
        extracted(
            bare, "{g: {person: gender, days: [0, 0], define: {gender = Female: {drug: any}}}}"
        )
