import json
import stat

import duckdb
import jsonschema
import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML
from sklearn.metrics import roc_auc_score

import omop_ensemble
from omop_ensemble import InputError
from omop_ensemble.db.connect import open_database
from omop_ensemble.resources import shipped
from tests.support.eunomia import EUNOMIA
from tests.support.results import altered, risks, stored

GIBLEED = shipped("studies") / "gibleed.yaml"


def changed(study, folder, old, new):
    assert old in study.read_text()
    (folder / "changed.yaml").write_text(study.read_text().replace(old, new))
    return folder / "changed.yaml"


def test_the_results_schema_holds_the_run(trained, quick_study):
    result, out = trained
    assert stored(out, "SELECT run_id, kind, status, finished_at > started_at FROM oe_run") == [
        (result.run_id, "run", "succeeded", True)
    ]
    assert stored(out, "SELECT study_text FROM oe_run") == [(quick_study.read_text(),)]
    assert ("scikit-learn",) in stored(out, "SELECT package FROM oe_version")
    assert ("training",) in stored(out, "SELECT stage FROM oe_timing WHERE seconds > 0")
    assert stored(out, "SELECT model FROM oe_model WHERE recommended") == [(result.recommended,)]
    assert stored(out, "SELECT entries FROM oe_attrition ORDER BY step DESC")[0] == (3200,)
    for model, auroc in stored(
        out,
        "SELECT model, value FROM oe_metric "
        "WHERE split = 'test' AND subgroup = 'all' AND metric = 'auroc'",
    ):
        tested = f"SELECT label, risk FROM oe_prediction WHERE split = 'test' AND model = '{model}'"
        assert auroc == pytest.approx(roc_auc_score(*zip(*stored(out, tested), strict=True)))


def test_files_are_their_owner_s_alone(trained):
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in trained[1].iterdir()}
    assert modes == dict.fromkeys(["results.duckdb", "model.zip", "report.html"], 0o600)


def test_the_shared_opioid_study_gives_the_same_risks_on_both_engines(
    shared_data, postgres, cli, tmp_path
):
    study, url = shared_data.parent / "studies" / "opioid.yaml", postgres.new_database()
    for cdm in (url, tmp_path / "cdm.duckdb"):
        omop_ensemble.synth("opioid", persons=2500, seed=11, into=cdm, cdm_schema="omop")
    printed = cli("run", study, "--cdm", url, "--results-schema", "res", "--out", tmp_path).stdout
    on_duckdb = omop_ensemble.run(study, tmp_path / "cdm.duckdb", jobs=1)
    with open_database(url) as db:
        rows = db.rows("SELECT model, subject_id, risk FROM res.oe_prediction ORDER BY 1, 2")
    expected = risks(on_duckdb).droplevel("cohort_start_date")
    assert {(model, person): risk for model, person, risk in rows} == expected.to_dict()
    assert expected.groupby("model").nunique().max() > 100
    assert "10 base models and 8 ensembles" in printed
    assert all(name in printed for name in [*on_duckdb.models["model"], "second surgery"])
    assert "Test AUROC by feature set" in printed
    assert "Test AUPRC by feature set" in printed


def test_the_physical_order_of_rows_changes_nothing(trained, quick_study, home, tmp_path):
    tables = ["person", "procedure_occurrence", "drug_exposure", "measurement", "drug_era"]
    shuffles = (f"CREATE OR REPLACE TABLE {t} AS FROM {t} t ORDER BY hash(t)" for t in tables)
    again = omop_ensemble.run(quick_study, altered(home, tmp_path, *shuffles))
    pd.testing.assert_series_equal(risks(again), risks(trained[0]), check_exact=True)


def test_an_extraction_is_reused_only_when_told_and_nothing_has_changed(
    trained, quick_study, home, tmp_path
):
    def run(study, **options):
        result = omop_ensemble.run(study, cdm, tmp_path, **options)
        return result, "cohort" not in set(result.tables["timing"]["stage"])

    cdm, others = altered(home, tmp_path), quick_study.read_text().partition("  lasso: {}")[2]
    lasso = changed(quick_study, tmp_path, others, "")
    assert not run(lasso, reuse_extraction=True)[1]
    again, reused = run(quick_study, reuse_extraction=True)
    assert reused
    pd.testing.assert_series_equal(risks(again), risks(trained[0]), check_exact=True)
    [earlier] = tmp_path.glob("model-before-*.zip")
    assert list(omop_ensemble.validate(earlier, cdm).models["model"]) == ["lasso"]
    assert not run(lasso)[1]
    with duckdb.connect(cdm) as db:
        db.execute("DELETE FROM death")
    assert not run(lasso, reuse_extraction=True)[1]
    assert not run(changed(lasso, tmp_path, "[18, 89]", "[18, 80]"), reuse_extraction=True)[1]


def test_extract_writes_three_files(cli, tmp_path):
    cli("extract", GIBLEED, env={"OMOP_ENSEMBLE_CDM": EUNOMIA, "OMOP_ENSEMBLE_OUT": str(tmp_path)})
    population, cells, ref = (
        pd.read_parquet(tmp_path / f"{name}.parquet")
        for name in ("population", "covariates", "covariate_ref")
    )
    assert list(population) == ["subject_id", "cohort_start_date", "label"]
    assert (len(population), population["label"].sum()) == (1767, 355)
    assert list(cells) == ["subject_id", "cohort_start_date", "covariate_id", "covariate_value"]
    assert set(cells["covariate_id"]) == set(ref["covariate_id"])
    in_python = omop_ensemble.extract(GIBLEED, EUNOMIA).covariates
    assert np.array_equal(in_python["covariate_id"], cells["covariate_id"])
    assert stat.S_IMODE((tmp_path / "covariates.parquet").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("[2008, 2019]", "[1900, 1901]", r"0 persons.*'operated 2008 to 2019' lost the most entr"),
        ("prior_outcome: keep", "prior_outcome: drop", r"'no prior outcome' lost the most entries"),
        ("{drug: opioid, days: [90, 180]}", "{death: any, days: [1, 300]}", "'died within a year'"),
    ],
)
def test_too_few_patients_are_refused_with_the_rule_that_lost_them(
    quick_study, home, tmp_path, old, new, expected
):
    with pytest.raises(InputError, match=expected):
        omop_ensemble.run(changed(quick_study, tmp_path, old, new), home, tmp_path)
    [(status, error)] = stored(tmp_path, "SELECT status, error FROM oe_run")
    assert status == "failed"
    assert "lost the most" in error
    assert stored(tmp_path, "FROM oe_attrition") == []


def test_results_and_status_commit_together(postgres, tmp_path):
    url = postgres.new_database()

    def look_then_fail(record, model):
        with open_database(url) as other:
            assert other.rows("SELECT status FROM results.oe_run") == [("running",)]
            assert other.scalar("SELECT COUNT(*) FROM results.oe_metric") == 0
        raise OSError(28, "No space left on device")

    lasso = changed(GIBLEED, tmp_path, GIBLEED.read_text().partition("  lasso: {}")[2], "")
    with pytest.raises(OSError, match="No space"):
        omop_ensemble.run(lasso, EUNOMIA, tmp_path, results=url, before_commit=look_then_fail)
    with open_database(url) as db:
        assert db.rows("SELECT status, error FROM results.oe_run") == [
            ("failed", "No space left on device")
        ]
        assert db.scalar("SELECT COUNT(*) FROM results.oe_prediction") == 0
    assert [path.name for path in tmp_path.iterdir()] == ["changed.yaml"]


def test_a_results_schema_keeps_what_others_put_there(quick_study, home, tmp_path):
    cdm = altered(home, tmp_path, "CREATE SCHEMA site", "CREATE TABLE site.cohort AS SELECT 7")
    omop_ensemble.run(quick_study, cdm, results_schema="site")
    with duckdb.connect(cdm) as db:
        db.execute("DROP TABLE site.oe_metric")
    omop_ensemble.run(quick_study, cdm, results_schema="SITE")
    with duckdb.connect(cdm) as db:
        assert db.sql("FROM site.cohort").fetchall() == [(7,)]
        assert db.sql("SELECT COUNT(DISTINCT run_id) FROM site.oe_prediction").fetchall() == [(2,)]
        db.execute("UPDATE site.oe_run SET format_version = 99")
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        omop_ensemble.run(quick_study, cdm, results_schema="site")
    with pytest.raises(InputError, match="holds a CDM, which is only ever read"):
        omop_ensemble.run(quick_study, cdm, results_schema="main")


def test_a_fault_in_the_study_is_one_line_and_needs_no_large_library(cli, quick_study, tmp_path):
    study = changed(quick_study, tmp_path, "  lasso:", "  laso:")
    done = cli("run", study, "--cdm", "x", expect=2, env={"PYTHONPROFILEIMPORTTIME": "1"})
    *imports, message = done.stderr.splitlines()
    assert "models.laso: unknown algorithm. Did you mean 'lasso'?" in message
    assert not {"numpy", "pandas", "duckdb"} & {line.split()[-1] for line in imports}


def test_check_reports_and_writes_nothing(cli, quick_study, home, tmp_path):
    before = home.read_bytes()
    printed = cli("check", quick_study, "--cdm", home, cwd=tmp_path).stdout
    for part in ("second surgery", "Connection:", "Permissions:", "Missing tables: None", "Riley"):
        assert part in printed
    assert home.read_bytes() == before
    assert not list(tmp_path.iterdir())


def test_check_lists_every_lack_at_once(quick_study, home, tmp_path):
    cdm = altered(home, tmp_path, "DROP TABLE death", "DROP TABLE visit_occurrence")
    with pytest.raises(InputError, match=r"(?s)inpatient stay: .*visit_occurrence.*year: .*death"):
        omop_ensemble.check(quick_study, cdm)


def test_init_writes_a_study_that_runs_and_a_schema_that_accepts_ours(home, tmp_path):
    study = omop_ensemble.init(out=tmp_path)
    assert omop_ensemble.check(study, home).attrition["entries"].iloc[-1] > 100
    with pytest.raises(InputError, match="exists already"):
        omop_ensemble.init(out=study)
    schema = json.loads((tmp_path / "study.schema.json").read_text())
    for path in shipped("studies").glob("*.yaml"):
        jsonschema.validate(YAML(typ="safe").load(path), schema)
    with pytest.raises(jsonschema.ValidationError, match="entri"):
        jsonschema.validate(YAML().load(study.read_text().replace("entry:", "entri:")), schema)
