"""Faults that users of similar tools met, followed from the CDM to every output."""

import re

import duckdb
import pandas as pd
import pyarrow as pa
import pytest

import omop_ensemble
from omop_ensemble.db.connect import open_database
from tests.faults import site
from tests.faults.process import command
from tests.support.cdm import day, people, store, study_from, table

pytestmark = pytest.mark.xdist_group("faults")


def test_odd_person_ids_are_exact_in_every_output(study, csv_folder, address, tmp_path):
    omop_ensemble.load(csv_folder, address)
    extraction = omop_ensemble.extract(study, address, tmp_path)
    run = omop_ensemble.run(study, address, tmp_path, results_schema="results")
    scored = omop_ensemble.score(tmp_path, address, results_schema="results")
    frames = [
        extraction.population,
        extraction.covariates,
        pd.read_parquet(tmp_path / "population.parquet"),
        pd.read_parquet(tmp_path / "covariates.parquet"),
        run.predictions,
        scored.predictions,
    ]
    for frame in frames:
        assert set(frame["subject_id"].tolist()) == set(site.IDS)
    with open_database(address) as db:
        for name in ("oe_prediction", "oe_explanation"):
            rows = db.rows(f"SELECT DISTINCT subject_id FROM {db.quote('results', name)}")
            assert set(site.NEIGHBOURS) <= {person for (person,) in rows} <= set(site.IDS)
    again = omop_ensemble.score(tmp_path, address, results_schema="results", only_new=True)
    assert again.predictions.empty


def test_upper_case_names_and_timestamps_give_the_same_covariates(study, cdm_file, postgres):
    def as_a_warehouse_has_it(rows):
        dates = [
            f.with_type(pa.timestamp("us")) if f.type == pa.date32() else f for f in rows.schema
        ]
        return rows.cast(pa.schema(dates)).rename_columns([n.upper() for n in rows.column_names])

    tables = {name.upper(): as_a_warehouse_has_it(rows) for name, rows in site.tables().items()}
    url = store(postgres.new_database(), tables, schema="CDM") + "?options=-cTimeZone%3DAsia/Tokyo"
    theirs, plain = (omop_ensemble.extract(study, cdm) for cdm in (url, cdm_file))
    pd.testing.assert_frame_equal(theirs.population, plain.population)
    pd.testing.assert_frame_equal(theirs.covariates, plain.covariates)


def test_a_duckdb_file_that_can_only_be_read(study, cdm_file, tmp_path):
    before = cdm_file.read_bytes()
    with duckdb.connect(cdm_file, read_only=True):  # which bars any writer, even root
        command("run", study, "--cdm", cdm_file, "--out", tmp_path)
    assert list(omop_ensemble.runs(tmp_path)["status"]) == ["succeeded"]
    assert cdm_file.read_bytes() == before
    assert list(cdm_file.parent.iterdir()) == [cdm_file]


@pytest.mark.parametrize("cases", [9, 0])
def test_too_few_outcomes_are_refused_before_training(study, tmp_path, cases):
    cdm = site.write_csv(tmp_path / "csv", site.tables(cases=cases))
    printed = command("run", study, "--cdm", cdm, "--out", tmp_path, status=2)
    assert f"400 persons: {cases} with the outcome" in printed
    assert not re.search(r"^training", printed, re.MULTILINE)


def test_a_custom_covariate_with_a_built_in_id_is_refused(cdm_file):
    mine = "  mine: {days: [-9, 0], define: {treated: {drug: any, covariate_id: 8532001}}}\nsplit:"
    with pytest.raises(omop_ensemble.InputError) as refusal:
        omop_ensemble.extract(study_from(site.STUDY.replace("split:", mine)), cdm_file)
    for part in ("8532001", "covariates.demographics", "covariates.mine.define.treated"):
        assert part in str(refusal.value)


def test_five_entries_of_a_person_keep_their_own_values_and_labels_on_one_side(tmp_path):
    persons, visits = range(1, 61), range(5)
    entries = [(person, visit) for person in persons for visit in visits]
    cases = {(person, visit) for person, visit in entries if person % 7 == visit}
    cdm = people(*persons) | {
        "drug_exposure": table(
            "drug_exposure",
            "person_id drug_concept_id drug_exposure_start_date",
            *((person, 1, day(100 * visit)) for person, visit in entries),
        ),
        "condition_occurrence": table(
            "condition_occurrence",
            "person_id condition_concept_id condition_start_date",
            *((person, 2, day(100 * visit + 5)) for person, visit in sorted(cases)),
        ),
        "measurement": table(
            "measurement",
            "person_id measurement_concept_id measurement_date value_as_number",
            *((person, 3, day(100 * visit - 5), 10 * person + visit) for person, visit in entries),
        ),
    }
    address = store(tmp_path / "cdm.duckdb", cdm)
    lab_value = "covariates: {lab: {measurement_values: last, days: [-10, 0]}}\n"
    text = re.sub(r"covariates:\n.*\n.*\n", lab_value, site.STUDY.replace("first", "every"))
    study = study_from(text)

    values = omop_ensemble.extract(study, address).covariates
    assert list(values["covariate_value"]) == [10 * person + visit for person, visit in entries]
    risks = omop_ensemble.run(study, address).predictions
    risks = risks.sort_values(["subject_id", "cohort_start_date"])
    assert list(risks["label"]) == [entry in cases for entry in entries]
    assert set(risks["split"]) == {"cv", "test"}
    assert (risks.groupby("subject_id")["split"].nunique() == 1).all()
