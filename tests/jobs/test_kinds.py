"""Each kind of job gives what the plain command gives."""

import json
import shutil
from datetime import date

import pytest

import omop_ensemble
from omop_ensemble import InputError
from tests.jobs.support import DAY, STUDY, Site
from tests.support.eunomia import EUNOMIA

pytestmark = pytest.mark.xdist_group("jobs")


def auroc(site, job, split):
    return site.value(
        "SELECT value FROM results.oe_metric "
        "WHERE run_id = %s AND split = %s AND metric = 'auroc' AND subgroup = 'all'",
        site.job(job)["run_id"],
        split,
    )


def test_a_run_job_needs_no_file_and_leaves_a_model_to_use(site, files, tmp_path):
    for name in ("study.yaml", "opioids.csv"):
        shutil.copy(files / name, tmp_path)
    site.jobs("register", "study", "Tiny", tmp_path / "study.yaml")
    plain = omop_ensemble.run(tmp_path / "study.yaml", site.url)
    shutil.rmtree(tmp_path)
    job = int(site.jobs("submit", "run", "tiny"))
    site.jobs("worker", "--once")
    assert auroc(site, job, "test") == plain.metric("auroc")["value"].item()
    assert site.job(job)["seconds"] > 0

    assert site.job(job)["new_model"] == "tiny@1"
    site.jobs("submit", "score", "tiny@1", "--as-of", DAY)
    site.jobs("worker", "--once")
    site.jobs("fetch", "tiny@1", "--out", tmp_path)
    rows = omop_ensemble.score(tmp_path / "model.zip", site.url, as_of=DAY).predictions
    assert site.risks() == sorted(zip(rows["subject_id"], rows["risk"], strict=True))


def test_a_job_keeps_the_model_that_its_name_meant_when_submitted(site, tmp_path, expected_risks):
    recalibration = int(site.jobs("submit", "validate", "tiny", "--recalibrate"))
    site.jobs("worker", "--once")
    site.jobs("fetch", site.job(recalibration)["new_model"], "--out", tmp_path)
    site.submit(as_of=DAY)
    with pytest.raises(InputError, match=r"registered as 'tiny' already.*--replace"):
        site.jobs("register", "model", "tiny", tmp_path)
    site.jobs("register", "model", "tiny", tmp_path, "--replace")
    site.jobs("worker", "--once")
    assert site.risks() == expected_risks
    site.submit(as_of=DAY)
    site.jobs("worker", "--once")
    assert site.value("SELECT COUNT(DISTINCT model_id) FROM results_jobs.monitoring") == 2


def test_monitoring_shows_drift_and_then_performance(site, plainly_scored, expected_risks):
    for day in ("1990-01-01", "2012-01-01", DAY):
        site.submit(as_of=day, only_new=True)
    site.sql("BEGIN; SELECT results_jobs.submit('score', 'tiny'); ROLLBACK")
    site.jobs("worker", "--once")
    assert site.risks() == expected_risks
    empty, early, late = site.sql("SELECT * FROM results_jobs.monitoring ORDER BY as_of")
    assert (empty["entries"], empty["matured_entries"], empty["auroc"]) == (0, 0, None)
    assert early["entries"] + late["entries"] == len(expected_risks)
    total = sum(row["entries"] * row["mean_risk"] for row in (early, late))
    assert total == pytest.approx(sum(risk for _, risk in expected_risks))
    assert 0 < early["matured_entries"] < late["matured_entries"] < len(expected_risks)
    for metric in ("auroc", "calibration_intercept", "calibration_slope"):
        shown = [late[metric], late[f"{metric}_low"], late[f"{metric}_high"]]
        assert shown == pytest.approx(list(plainly_scored.metric(metric, "monitor").loc["lasso"]))

    site.sql("UPDATE cdm.drug_era SET drug_concept_id = 1124957")
    job = site.submit(as_of=DAY)
    site.jobs("worker", "--once")
    [row] = site.sql("SELECT * FROM results_jobs.monitoring WHERE job_id = %s", job)
    drift = site.sql("SELECT * FROM results_jobs.covariate_drift WHERE job_id = %s", job)
    assert row["lacking_weight"] > late["lacking_weight"]
    assert row["lacking_weight"] == pytest.approx(
        sum(c["weight"] for c in drift if c["is_lacking"])
    )
    assert row["largest_difference"] == max(abs(c["standardised_difference"] or 0) for c in drift)


def test_a_plp_folder_is_scored_on_a_cdm_in_another_database(server, shared_data, tmp_path):
    (tmp_path / "gi.csv").write_text("concept_id\n192671\n")
    cohorts = tmp_path / "cohorts.yaml"
    cohorts.write_text("target: {entry: {drug: 1118084}}\noutcome: {condition: {csv: gi.csv}}")
    folder, queue = shared_data / "plp_model", Site(server.new_database())
    schema = ("--results-schema", "It's $$ Ours")
    queue.jobs("install", *schema)
    with pytest.raises(InputError, match="Give --cohorts"):
        queue.jobs("register", "model", "plp", folder, *schema)
    queue.jobs("register", "model", "plp", folder, "--cohorts", cohorts, *schema)
    plain = omop_ensemble.score(folder, EUNOMIA, cohorts=cohorts).predictions
    shutil.rmtree(tmp_path)
    queue.jobs("submit", "score", "plp", *schema)
    queue.jobs("worker", "--once", "--cdm", EUNOMIA, "--results", queue.url, *schema)
    stored = queue.sql("""SELECT risk FROM "it's $$ ours".oe_prediction""")
    assert len(stored) > 1000
    assert sorted(row["risk"] for row in stored) == sorted(plain["risk"])


def test_consent_to_a_models_sql_is_given_at_registration(site, files, tmp_path):
    select = "SELECT person_id, drug_era_start_date AS cohort_start_date FROM drug_era"
    (tmp_path / "study.yaml").write_text(
        STUDY.replace("drug: opioid", f"sql: {json.dumps(select)}")
    )
    shutil.copy(files / "opioids.csv", tmp_path)
    omop_ensemble.run(tmp_path / "study.yaml", files / "other.duckdb", tmp_path)
    with pytest.raises(InputError, match=r"carries SQL.*--allow-sql"):
        site.jobs("register", "model", "sql", tmp_path / "model.zip")
    site.jobs("register", "model", "sql", tmp_path / "model.zip", "--allow-sql")
    job = site.submit("validate", "sql")
    site.jobs("worker", "--once")
    assert 0 < auroc(site, job, "external") < 1


def test_the_scoring_date_is_fixed_at_submission(site):
    before = date.today()
    for job in (site.submit(), int(site.jobs("submit", "SCORE", " Tiny "))):
        assert site.job(job)["status"] == "queued"
        assert before <= site.job(job)["as_of"] <= date.today()
