import json
import shutil

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import omop_ensemble
from omop_ensemble import InputError
from tests.support.eunomia import EUNOMIA, REFERENCE
from tests.support.results import altered, risks, stored

OPIOIDS_LATER = """
    DELETE FROM drug_exposure d USING procedure_occurrence p
    WHERE p.person_id = d.person_id AND d.drug_exposure_start_date - p.procedure_date > 60
        AND p.procedure_concept_id < 2000000000 AND {}
"""


def test_a_new_process_reproduces_every_test_risk(trained, home, cli, tmp_path):
    result, out = trained
    printed = cli("validate", out / "model.zip", "--cdm", home, "--out", tmp_path).stdout
    rows = stored(tmp_path, "SELECT model, subject_id, risk FROM oe_prediction")
    found = pd.Series({(model, person): risk for model, person, risk in rows})
    tested = risks(result, "test").droplevel("cohort_start_date")
    np.testing.assert_allclose(found[tested.index], tested, atol=1e-6, rtol=0)
    assert "learnt from this very CDM" in printed


def test_a_site_needs_no_vocabulary(trained, elsewhere, tmp_path):
    bare = altered(elsewhere, tmp_path, "DROP TABLE concept", "DROP TABLE concept_ancestor")
    with_it, without = (omop_ensemble.validate(trained[1], cdm) for cdm in (elsewhere, bare))
    pd.testing.assert_series_equal(risks(with_it), risks(without))
    assert with_it.metric("auroc", "external")["ci_low"].min() > 0.5


def test_recalibration_fits_a_site_with_fewer_outcomes(trained, elsewhere, tmp_path):
    cdm = altered(elsewhere, tmp_path, OPIOIDS_LATER.format("d.person_id % 2 = 0"))
    original = shutil.copy(trained[1] / "model.zip", tmp_path)
    before = (tmp_path / "model.zip").read_bytes()
    result = omop_ensemble.validate(original, cdm, tmp_path, recalibrate=True)
    assert (tmp_path / "model.zip").read_bytes() == before

    def in_the_large(of, split):
        return of.metric("calibration_in_the_large", split)["value"]

    assert (in_the_large(result, "external") < -0.4).all()
    assert (in_the_large(result, "recalibrated").abs() < 0.05).all()
    again = omop_ensemble.validate(tmp_path / f"model-{result.run_id}.zip", cdm)
    assert (in_the_large(again, "external").abs() < 1e-3).all()
    for table, column in (("threshold_metric", "true_positives"), ("curve", "sensitivity")):
        was, now = (r.tables[table].query("split == 'external'")[column] for r in (result, again))
        assert list(was) == list(now)


def test_a_base_rate_is_recalibrated_too(quick_study, home, elsewhere, tmp_path):
    study = quick_study.read_text().partition("feature_sets: {all: {min_frequency: 0.02}}")[0]
    study += "feature_sets: {none: {chi_square_above: 1000000}}\nmodels: {lasso: {}}"
    (tmp_path / "empty.yaml").write_text(study)
    omop_ensemble.run(tmp_path / "empty.yaml", home, tmp_path / "old")
    omop_ensemble.validate(tmp_path / "old", elsewhere, tmp_path / "new", recalibrate=True)
    rows = omop_ensemble.validate(tmp_path / "new", elsewhere).predictions
    np.testing.assert_allclose(rows["risk"], rows["label"].mean())
    assert omop_ensemble.score(tmp_path / "new", elsewhere).predictions["risk"].nunique() == 1


def test_a_site_with_one_class_has_null_metrics_with_a_reason(trained, elsewhere, tmp_path):
    cdm = altered(
        elsewhere, tmp_path, "CREATE TABLE cases AS SELECT -1 subject_id, now() cohort_start_date"
    )
    (tmp_path / "own.yaml").write_text("outcome: {table: cases}")
    omop_ensemble.validate(trained[1], cdm, tmp_path, cohorts=tmp_path / "own.yaml")
    overall = "SELECT DISTINCT value IS NULL, reason IS NULL FROM oe_metric WHERE subgroup = 'all'"
    assert stored(tmp_path, f"{overall} AND metric = 'auroc'") == [(True, False)]
    assert stored(tmp_path, f"{overall} AND metric = 'brier'")[0][0] is False


def test_sites_models_combine_into_the_mean_of_their_risks(
    trained, quick_study, elsewhere, home, cli, tmp_path
):
    omop_ensemble.run(quick_study, elsewhere, tmp_path / "second")
    omop_ensemble.validate(tmp_path / "second", home, tmp_path / "adjusted", recalibrate=True)
    models = [trained[1] / "model.zip", tmp_path / "adjusted" / "model.zip"]
    cli("combine", *models, "--out", tmp_path / "both")
    both = omop_ensemble.score(tmp_path / "both", home, as_of="2012-01-01")
    alone = [omop_ensemble.score(model, home, as_of="2012-01-01") for model in models]
    assert both.recommended == "all_sites"
    expected = sum(risks(each)[each.recommended] for each in alone) / 2
    np.testing.assert_allclose(risks(both)["all_sites"], expected, atol=1e-9)
    fewer = altered(home, tmp_path, OPIOIDS_LATER.format("d.person_id % 2 = 0"))
    first = omop_ensemble.validate(tmp_path / "both", fewer, tmp_path / "moved", recalibrate=True)
    assert "all_sites" in first.verdict
    again = omop_ensemble.validate(tmp_path / "moved", fewer)
    assert (again.metric("calibration_in_the_large")["value"].abs() < 1e-3).all()
    with pytest.raises(InputError, match="each given once"):
        omop_ensemble.combine([models[0]] * 2, tmp_path)


class TestPatientLevelPrediction:
    @pytest.fixture
    def cohorts(self, tmp_path):
        path = tmp_path / "cohorts.yaml"
        path.write_text("target: {entry: {drug: 1118084}}\noutcome: {condition: 192671}")
        return path

    @pytest.fixture
    def folder(self, shared_data, tmp_path):
        return shutil.copytree(
            shared_data / "plp_model", tmp_path / "plp", copy_function=shutil.copyfile
        )

    def test_risks_equal_a_plain_sum_of_its_coefficients(self, folder, cohorts):
        result = omop_ensemble.validate(folder, EUNOMIA, cohorts=cohorts)
        assert len(result.predictions) == 1767
        cohort = pd.read_csv(REFERENCE / "eunomia" / "cohort.csv.gz", parse_dates=[2])
        with duckdb.connect(EUNOMIA, read_only=True) as db:
            db.register("c", cohort.query("cohort_definition_id == 1"))
            cells = db.sql("""
                WITH e AS (SELECT subject_id person_id, cohort_start_date::DATE d FROM c)
                SELECT person_id, gender_concept_id * 1000 + 1 id
                    FROM e JOIN person USING (person_id)
                UNION SELECT person_id, (year(d) - year_of_birth) // 5 * 1000 + 3
                    FROM e JOIN person USING (person_id)
                UNION SELECT person_id, drug_concept_id * 1000 + 406
                    FROM e JOIN drug_era USING (person_id)
                    WHERE drug_era_start_date BETWEEN d - 365 AND d - 1
                UNION SELECT person_id, ancestor_concept_id * 1000 + 210
                    FROM e JOIN condition_era USING (person_id)
                    JOIN concept_ancestor ON descendant_concept_id = condition_concept_id
                    WHERE condition_era_start_date <= d - 1 AND condition_era_end_date >= d - 365
            """).fetchall()
        betas = pd.read_csv(folder / "covariateImportance.csv", index_col=0)["covariateValue"]
        odds = dict.fromkeys(result.predictions["subject_id"], -1.5841)
        for person, covariate in cells:
            if person in odds:
                odds[person] += betas.get(covariate, 0)
        np.testing.assert_allclose(
            result.predictions["risk"], expit(list(odds.values())), atol=1e-6
        )

    def test_it_scores_and_recalibrates_like_any_model(self, folder, cohorts, tmp_path):
        with pytest.raises(InputError, match="only by number"):
            omop_ensemble.score(folder, EUNOMIA)
        scored = omop_ensemble.score(folder, EUNOMIA, cohorts=cohorts, as_of="1980-01-01")
        assert "Polyp of colon" in " ".join(scored.tables["explanation"]["covariate_name"])
        omop_ensemble.validate(folder, EUNOMIA, tmp_path, cohorts=cohorts, recalibrate=True)
        again = omop_ensemble.validate(tmp_path / "model.zip", EUNOMIA, cohorts=cohorts)
        assert again.metric("calibration_in_the_large", "external")["value"].abs().item() < 1e-3

    def test_an_analysis_that_cannot_be_extracted_is_refused_by_name(self, folder, cohorts):
        design = json.loads((folder / "modelDesign.json").read_text())
        design["covariateSettings"]["DemographicsPriorObservationTime"] = True
        (folder / "modelDesign.json").write_text(json.dumps(design))
        with pytest.raises(InputError, match="cannot be extracted: DemographicsPriorObservationT"):
            omop_ensemble.validate(folder, EUNOMIA, cohorts=cohorts)
        del design["covariateSettings"]["DemographicsPriorObservationTime"]
        del design["covariateSettings"]["DrugEraStartLongTerm"]
        (folder / "modelDesign.json").write_text(json.dumps(design))
        with pytest.raises(InputError, match="Nitrofurantoin' is of analysis 406"):
            omop_ensemble.validate(folder, EUNOMIA, cohorts=cohorts)

    def test_another_question_cannot_be_combined(self, folder, trained, tmp_path):
        with pytest.raises(InputError, match="differ in their time at risk"):
            omop_ensemble.combine([trained[1], folder], tmp_path)
