"""The shared studies on public data, from files and after `load` on Postgres."""

import pandas as pd
import pytest

import omop_ensemble
from omop_ensemble.db.connect import open_database

STUDY = """
name: synthea
target: {entry: {visit: any}, keep: every}
outcome: {condition: any, days: [1, 30]}
population: {prior_outcome: keep}
"""


def counts(extraction):
    return len(extraction.population), extraction.population["label"].sum()


@pytest.mark.parametrize(
    ("study", "data", "expected"),
    [("synpuf_opioid", "synpuf_1k", (521, 109)), ("vitaldb", "vitaldb", (6388, 352))],
)
def test_files_and_postgres_agree(shared_data, postgres, study, data, expected):
    study, url = shared_data.parent / "studies" / f"{study}.yaml", postgres.new_database()
    omop_ensemble.load(shared_data / data, url)
    direct, loaded = (omop_ensemble.extract(study, cdm) for cdm in (shared_data / data, url))
    assert counts(direct) == counts(loaded) == expected
    pd.testing.assert_frame_equal(direct.covariates, loaded.covariates, check_exact=True)


def test_synthea_s_csv_and_parquet_give_the_same_covariates(shared_data, postgres, tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY)
    zips, url = sorted((shared_data / "synthea27nj").glob("*.zip")), postgres.new_database()
    omop_ensemble.load(zips[0], url)
    first, *others = (omop_ensemble.extract(tmp_path / "study.yaml", cdm) for cdm in (*zips, url))
    assert first.matrix.nnz > 10_000
    for other in others:
        pd.testing.assert_frame_equal(first.covariates, other.covariates, check_exact=True)


def test_the_atlas_study_runs_under_a_role_with_select_and_temp(shared_data, postgres, tmp_path):
    owner = postgres.new_database()
    omop_ensemble.synth(persons=1500, into=owner, cdm_schema="cdm", vocab_schema="vocab")
    with open_database(owner) as db:
        db.execute("CREATE ROLE analyst LOGIN; GRANT USAGE ON SCHEMA cdm, vocab TO analyst")
        db.execute("GRANT SELECT ON ALL TABLES IN SCHEMA cdm, vocab TO analyst")
    study = shared_data.parent / "studies" / "opioid_atlas.yaml"
    url = owner.replace("postgres@", "analyst@")
    result = omop_ensemble.run(study, url, tmp_path, vocab_schema="vocab")
    assert "No second surgery" in list(result.attrition["rule"])
    assert result.predictions["subject_id"].nunique() > 1200
    with pytest.raises(omop_ensemble.InputError, match=r"permission denied.*CREATE"):
        omop_ensemble.check(study, url, vocab_schema="vocab", results_schema="results")
