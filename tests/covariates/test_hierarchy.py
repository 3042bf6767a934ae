"""Groups and scores, of which the reference files show only a part."""

import pytest

from tests.covariates.support import cohort, extracted
from tests.support.cdm import day, store, table

FINDING, BLEEDING, DIABETES, MALIGNANCY, HEART_FAILURE = 441840, 192671, 201820, 443392, 316139
TYPE_2, LUNG_CANCER, BREAST_CANCER, INFARCTION, RETINOPATHY, TIA = 11, 12, 13, 312327, 15, 16
METFORMIN, TABLET = 20, 21


@pytest.fixture(scope="module")
def site(new_address):
    conditions = {
        TYPE_2: "Type 2 diabetes",
        DIABETES: "Diabetes",
        31: "Disorder of metabolism",
        32: "Too near the root",
        BLEEDING: "Bleeding",
        RETINOPATHY: "Retinopathy",
        INFARCTION: "Infarction",
        TIA: "Transient ischaemia",
    }
    atc = {22: "A", 23: "A10B", 24: "A10BA02"}
    icd9 = {41: "250.50", 42: "362.02", 43: "410.01", 44: "435.9"}
    tables = cohort(1, 2, 3) | {
        "person": table(
            "person",
            "person_id gender_concept_id year_of_birth race_concept_id ethnicity_concept_id",
            (1, 8532, 1940, 8527, 0),
            (2, 8507, 1950, 8532, 0),
            (3, 0, None, 0, 0),
        ),
        "concept": table(
            "concept",
            "concept_id concept_name domain_id vocabulary_id concept_class_id standard_concept "
            "concept_code",
            *((c, name, "Condition", "SNOMED", "", "S", "") for c, name in conditions.items()),
            *((c, code, "Drug", "ATC", "ATC", "C", code) for c, code in atc.items()),
            *((c, code, "Condition", "ICD9CM", "", None, code) for c, code in icd9.items()),
            (METFORMIN, "metformin", "Drug", "RxNorm", "Ingredient", "S", "6809"),
            (TABLET, "<b>'; -- %s {x}", "Drug", "RxNorm", "Clinical Drug", "S", "1"),
            (8527, "White", "Race", "Race", "Race", "S", "5"),
        ),
        "concept_ancestor": table(
            "concept_ancestor",
            "ancestor_concept_id descendant_concept_id min_levels_of_separation",
            *((c, c, 0) for c in (TYPE_2, BLEEDING, METFORMIN, TABLET)),
            *(
                (FINDING, c, n)
                for c, n in {TYPE_2: 5, DIABETES: 4, 31: 3, 32: 2, BLEEDING: 2}.items()
            ),
            *((ancestor, TYPE_2, 1) for ancestor in (DIABETES, 31, 32)),
            *((MALIGNANCY, c, 1) for c in (LUNG_CANCER, BREAST_CANCER)),
            *((ancestor, METFORMIN, 1) for ancestor in atc),
            *((ancestor, TABLET, 1) for ancestor in (METFORMIN, *atc)),
        ),
        "concept_relationship": table(
            "concept_relationship",
            "concept_id_1 concept_id_2 relationship_id",
            *(
                (c, to, "Maps to")
                for c, to in {41: TYPE_2, 42: RETINOPATHY, 43: INFARCTION}.items()
            ),
            (44, TIA, "Is a"),
        ),
        "condition_era": table(
            "condition_era",
            "person_id condition_concept_id condition_era_start_date condition_era_end_date",
            (1, TYPE_2, day(-900), day(-365)),
            *((1, c, day(-900), day(-900)) for c in (RETINOPATHY, INFARCTION, TIA)),
            *((2, c, day(0), day(9)) for c in (LUNG_CANCER, BREAST_CANCER, BLEEDING)),
            (3, HEART_FAILURE, day(1), day(9)),
        ),
        "drug_era": table(
            "drug_era",
            "person_id drug_concept_id drug_era_start_date drug_era_end_date",
            (1, METFORMIN, day(-400), day(-30)),
        ),
        "drug_exposure": table(
            "drug_exposure",
            "person_id drug_concept_id drug_exposure_start_date",
            (1, TABLET, day(-9)),
        ),
        "device_exposure": table(
            "device_exposure",
            "person_id device_concept_id device_exposure_start_date",
            (2, 50, day(-31)),
        ),
    }
    return store(new_address(), tables)


def of_analyses(found, *numbers):
    return {key: cells for key, cells in found.cells.items() if key % 1000 in numbers}


def test_ohdsi_default(site):
    found = extracted(site, "ohdsi_default")
    assert of_analyses(found, 210, 212) == {
        11_210: {0: 1},
        201820_210: {0: 1},
        192671_210: {1: 1},
        192671_212: {1: 1},
    }
    assert of_analyses(found, 410, 412, 413) == {
        group * 1000 + number: {0: 1} for group in (20, 22, 23) for number in (410, 412)
    }
    assert of_analyses(found, 602, 604) == {50_602: {1: 1}}
    assert of_analyses(found, 901, 902, 903, 904) == {
        1901: {0: 1, 1: 2},  # diabetes; two cancers count once
        1902: {0: 4},  # the worse of two eye conditions, and an infarction
        1903: {0: 2, 1: 0, 2: 0},  # aged 75 with diabetes
        1904: {0: 5, 1: 1, 2: 0},  # also a woman with vascular disease; aged 65
    }


def test_traits_are_variables_and_the_unknown_is_missing(site):
    found = extracted(site, "{g: {person: [gender, age, age_group, race, ethnicity, index_month]}}")
    assert found.by_name == {
        "age": {0: 75, 1: 65},
        "age group = 65 to 69": {1: 1},
        "age group = 75 to 79": {0: 1},
        "gender = Female": {0: 1},
        "gender = Male": {1: 1},
        "race = White": {0: 1},
        "index month = 6": {0: 1, 1: 1, 2: 1},
    }
    assert set(found.ref.variable) == {"", "age_group", "gender", "race", "index_month"}
    assert not found.ref.missing_means_zero[1002]
    assert "left out 8532: the table concept lists no such race" in found.notes


def test_an_excluded_concept_reaches_no_group(site):
    found = extracted(site, f"{{p: {{preset: ohdsi_default, exclude: [{METFORMIN}, {BLEEDING}]}}}}")
    assert set(of_analyses(found, 210, 212, 410, 412)) == {11_210, 201820_210}


def test_groups_of_exposures_need_no_eras_and_names_stay_text(site):
    found = extracted(site, "{g: {concept_groups: drug, days: [-9, 0]}}")
    names = ("<b>'; -- %s {x}", "metformin", "A", "A10B")
    assert found.by_name == {f"{name} (drug group, days -9 to 0)": {0: 1} for name in names}
