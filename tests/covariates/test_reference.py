"""Against FeatureExtraction's output on Eunomia."""

import numpy as np
import pandas as pd
import pytest

from omop_ensemble.extraction.covariates import extract_covariates
from tests.support.cdm import selected, study_from
from tests.support.eunomia import REFERENCE

COVARIATES = {
    "default": "ohdsi_default",
    "paper": """{
        demographics: {person: [gender, age_group, race, ethnicity]},
        occurrences: {days: [-180, 0],
                      each_concept: [condition, procedure, drug, drug_era, measurement]},
        counts: {days: [-180, 0],
                 distinct_concepts: [condition_era, procedure, drug_era, measurement]}}""",
}
ENTRY = ["subject_id", "cohort_start_date"]
CHADS2, CHADS2VASC = 1903, 1904


def study(cohort, covariates):
    return study_from(f"""
        name: reference
        target: {{entry: {{table: cohort, id: {cohort}}}, keep: every}}
        outcome: {{table: cohort, id: 3, days: [1, 365]}}
        population: {{prior_outcome: keep}}
        covariates: {" ".join(covariates.split())}
    """)


def put_whole_cohort_in_place(events, cohort):
    """The reference has every entry, also those outside an observation period."""
    entries = pd.read_csv(REFERENCE / "eunomia" / "cohort.csv.gz")
    last_person = 1004 if cohort == 5 else entries.subject_id.max()
    entries = entries[
        (entries.cohort_definition_id == cohort) & (entries.subject_id <= last_person)
    ]
    cdm = events.cdm
    person = cdm.whole_table("person")
    cdm.db.drop_temp("oe_population")
    cdm.db.create_temp(
        "oe_population",
        f"""SELECT CAST(ROW_NUMBER() OVER (ORDER BY subject_id, cohort_start_date) - 1 AS INT)
            row_id, subject_id person_id, cohort_start_date index_date,
            EXTRACT(YEAR FROM cohort_start_date) - year_of_birth age,
            gender_concept_id, race_concept_id, ethnicity_concept_id
        FROM {cdm.find_table("cohort").sql} c LEFT JOIN {person} p ON person_id = subject_id
        WHERE cohort_definition_id = {cohort} AND subject_id <= {last_person}""",
    )
    return entries.sort_values(ENTRY)[ENTRY].reset_index(drop=True)


@pytest.mark.parametrize("cohort", [1, 5])
@pytest.mark.parametrize("settings", ["paper", "default"])
def test_every_cell_equals_feature_extractions(eunomia, cohort, settings):
    file = study(cohort, COVARIATES[settings])
    with selected(eunomia, file) as selection:
        entries = put_whole_cohort_in_place(selection.events, cohort)
        covariates = extract_covariates(selection.events, file.study, len(entries))

    cells = covariates.matrix.tocoo()
    ours = entries.iloc[cells.row].assign(
        covariate_id=covariates.ref.covariate_id.to_numpy()[cells.col], covariate_value=cells.data
    )
    prefix = REFERENCE / "eunomia" / f"cohort{cohort}_{settings}"
    theirs = pd.read_csv(f"{prefix}_covariates.csv.gz")
    ours, theirs = (t.set_index([*ENTRY, "covariate_id"]).covariate_value for t in (ours, theirs))
    if settings == "default":
        theirs = with_strokes_in_both_scores(theirs)
    assert ours.to_dict() == theirs.to_dict()

    columns = ["covariate_id", "analysis_id", "concept_id"]
    ref = pd.read_csv(f"{prefix}_covariate_ref.csv.gz").sort_values("covariate_id")
    np.testing.assert_array_equal(covariates.ref[columns], ref[columns])
    analyses = pd.read_csv(f"{prefix}_analysis_ref.csv.gz", index_col="analysis_id")
    is_binary = analyses.is_binary[covariates.ref.analysis_id] == "Y"
    np.testing.assert_array_equal(covariates.ref.is_binary, is_binary)


def with_strokes_in_both_scores(cells):
    """Mends the listed defect. In Eunomia, only a stroke brings CHADS2 to two or more."""
    had_stroke = cells.xs(CHADS2, level="covariate_id") >= 2
    assert had_stroke.any()
    mended = cells.copy()
    mended[[(*entry, CHADS2VASC) for entry in had_stroke.index[had_stroke]]] += 2
    return mended


@pytest.mark.parametrize("preset", ["default", "ohdsi_default"])
def test_only_gives_those_columns_of_the_whole(eunomia, preset):
    file = study(1, preset)
    with selected(eunomia, file) as selection:
        arguments = selection.events, file.study, len(selection.population)
        whole = extract_covariates(*arguments)
        columns = np.arange(0, len(whole.ref), 3)
        some = extract_covariates(*arguments, only={*whole.ref.covariate_id[columns], 999_102})
        none = extract_covariates(*arguments, only=[])
    pd.testing.assert_frame_equal(some.ref, whole.ref.iloc[columns].reset_index(drop=True))
    assert (some.matrix != whole.matrix[:, columns]).nnz == 0
    assert none.matrix.shape == (len(selection.population), 0)
