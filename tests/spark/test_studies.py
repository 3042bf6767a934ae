"""Whole studies give on Spark what they give on DuckDB."""

import socket
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow.parquet as pq
import pytest

import omop_ensemble
from omop_ensemble.db.connect import open_database
from omop_ensemble.errors import InputError
from omop_ensemble.resources import shipped
from omop_ensemble.results.recording import recording
from omop_ensemble.results.rows import note_rows
from omop_ensemble.results.store import Store
from omop_ensemble.study.file import read_study
from omop_ensemble.synthetic import generate

pytestmark = pytest.mark.xdist_group("spark")
OPIOID = shipped("studies") / "opioid.yaml"
SMALL_STUDY = """
name: small
target: {entry: {table: cohort, id: 1}, keep: every}
outcome: {table: cohort, id: 2, days: [1, 1]}
population: {prior_outcome: keep, sample: 3000}
covariates:
  demographics: {person: [age]}
  laboratory: {measurement_values: last, days: [-1, -1]}
split: {folds: 2}
models: {xgboost: {params: {n_estimators: 20, max_depth: 2, learning_rate: 0.3}}}
ensembles: {}
evaluation: {bootstrap: 100}
"""


def assert_same_extraction(found, expected):
    assert expected.matrix.nnz > len(expected.population) > 100
    for name in ("population", "attrition", "covariate_ref"):
        pd.testing.assert_frame_equal(getattr(found, name), getattr(expected, name))
    for part in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(found.matrix, part), getattr(expected.matrix, part))
    assert found.notes == expected.notes


def test_the_opioid_study_leaves_nothing_and_equals_duckdb_s(spark, tmp_path):
    for name, rows in generate("opioid", 400, seed=3).tables.items():
        if name == "drug_exposure":
            pq.write_to_dataset(rows, tmp_path / name, ["drug_type_concept_id"])
        else:
            pq.write_table(rows, tmp_path / f"{name}.parquet")
    found = omop_ensemble.extract(OPIOID, tmp_path, engine="spark")
    assert_same_extraction(found, omop_ensemble.extract(OPIOID, tmp_path))
    litter = ("artifacts", "derby.log", "metastore_db", "spark-warehouse")
    assert not [name for name in litter if Path(name).exists()]


def test_the_vitaldb_study_equals_duckdb_s(spark, shared_data):
    study, cdm = shared_data.parent / "studies" / "vitaldb.yaml", shared_data / "vitaldb"
    spark.conf.set("spark.sql.shuffle.partitions", 2)  # so that the order of entries is at stake
    try:
        found = omop_ensemble.extract(study, cdm, engine="spark")
    finally:
        spark.conf.set("spark.sql.shuffle.partitions", 1)
    assert len(found.population) == 6388
    assert_same_extraction(found, omop_ensemble.extract(study, cdm))


def test_executors_score_as_duckdb_does_through_spark_connect(
    spark, new_address, connect_url, shared_data, tmp_path, monkeypatch
):
    folder, study, cohorts = shared_data / "vitaldb", tmp_path / "s.yaml", tmp_path / "c.yaml"
    new_address()
    spark.sql("CREATE SCHEMA site")
    for file in folder.glob("*.parquet"):
        spark.catalog.createTable(f"site.{file.stem}", str(file))
    study.write_text(SMALL_STUDY)
    cohorts.write_text("target: {entry: {table: cohort, id: 1}}")
    omop_ensemble.run(study, folder, tmp_path)
    options = {"cohorts": cohorts, "as_of": "2100-01-01"}
    expected = omop_ensemble.score(tmp_path, folder, **options)

    monkeypatch.setattr(import_module("omop_ensemble.workflows.score"), "BATCH_ENTRIES", 4000)
    monkeypatch.setattr("omop_ensemble.workflows.scorer.extract_covariates", None)
    found = omop_ensemble.score(tmp_path, connect_url, **options)
    assert len(found.predictions) == 6388, "scoring ignores the sample"
    assert found.predictions["risk"].nunique() > 20
    for name in ("prediction", "explanation", "attrition", "covariate_shift", "risk_shift"):
        pd.testing.assert_frame_equal(found.tables[name], expected.tables[name], rtol=1e-12)


def test_a_run_s_status_is_written_last_and_a_failed_run_keeps_no_rows(new_address):
    text, study = "it's \\' ${env:HOME} {x} `", read_study(OPIOID)
    with open_database(new_address()) as db:
        store = Store(db, "results")
        with recording(store, "run", study, "cdm") as good:
            good.add(note_rows([text]))
            assert list(store.select("run")["status"]) == ["running"]
            good.commit()

        def fail():
            with recording(store, "run", study, "cdm") as bad:
                bad.add(note_rows(["half done"]))
                raise InputError(text)

        with pytest.raises(InputError):
            fail()
        runs = store.select("run").sort_values("started_at")
        assert list(runs["status"]) == ["succeeded", "failed"]
        assert (runs["finished_at"] > runs["started_at"]).all()
        assert runs["error"].iloc[1] == db.scalar(f"SELECT {db.literal(text)}") == text
        assert store.select("note")[["run_id", "note"]].to_numpy().tolist() == [[good.run_id, text]]


def test_spark_listens_on_loopback_alone(spark):
    java = [child for child in psutil.Process().children() if child.name() == "java"]
    sockets = [each for process in java for each in process.net_connections()]
    hosts = {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}
    assert {host.removeprefix("::ffff:") for host in hosts} == {"127.0.0.1"}


def test_a_server_that_is_down_is_named_without_its_token():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"sc://127.0.0.1:{silent.getsockname()[1]}/;token=secret"
        with pytest.raises(InputError, match=r"Cannot connect to Spark on 127") as raised:
            omop_ensemble.extract(OPIOID, url)
    assert "secret" not in str(raised.value)


def test_a_cdm_is_not_loaded_into_spark():
    with pytest.raises(InputError, match="Give --into a Postgres URL"):
        omop_ensemble.synth(into="sc://127.0.0.1:1", persons=10)


def test_without_the_extra_the_error_says_what_to_install(monkeypatch, shared_data):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    with pytest.raises(InputError, match=r"omop-ensemble\[spark\].*pip install"):
        omop_ensemble.extract(OPIOID, shared_data / "vitaldb", engine="spark")


@pytest.mark.parametrize("cdm", ["postgresql://user:secret@host/cdm", "cdm.duckdb", "no/folder"])
def test_what_spark_cannot_read_is_refused(cdm):
    with pytest.raises(InputError, match=r"^With --engine spark, --cdm must be a folder"):
        omop_ensemble.extract(OPIOID, cdm, engine="spark")
