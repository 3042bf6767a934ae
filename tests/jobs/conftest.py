from pathlib import Path

import pytest

import omop_ensemble
from tests.conftest import unavailable
from tests.jobs.support import DAY, OPIOIDS, STUDY, Site, sql
from tests.support.postgres import PostgresServer

CRON = {
    "shared_preload_libraries": "pg_cron",
    "cron.database_name": "postgres",
    "cron.use_background_workers": "on",
}


@pytest.fixture(scope="session")
def has_cron():
    if not (
        PostgresServer.binaries() and any(Path("/usr/lib/postgresql").glob("*/lib/pg_cron.so"))
    ):
        unavailable("Postgres with pg_cron is not installed")


@pytest.fixture(scope="session")
def server(has_cron):
    """Not the shared one, since tests restart it."""
    with PostgresServer(**CRON) as server:
        sql(server.url(), "CREATE EXTENSION pg_cron")
        sql(server.url(), "CREATE ROLE scheduler LOGIN; CREATE ROLE stranger LOGIN")
        yield server


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """A folder with a study, and the model that it gives on another hospital's CDM."""
    folder = tmp_path_factory.mktemp("jobs")
    (folder / "study.yaml").write_text(STUDY)
    (folder / "opioids.csv").write_text(OPIOIDS)
    omop_ensemble.synth("opioid", persons=1000, seed=4, into=folder / "other.duckdb")
    result = omop_ensemble.run(folder / "study.yaml", folder / "other.duckdb", folder)
    assert result.predictions["risk"].nunique() > 20, "the model should have found some signal"
    return folder


@pytest.fixture(scope="session")
def template(server, files):
    site = Site(server.new_database())
    omop_ensemble.synth("opioid", persons=1000, seed=5, into=site.url, cdm_schema="cdm")
    site.jobs("install", "--submitter", "scheduler")
    site.jobs("register", "model", "tiny", files / "model.zip")
    site.sql("UPDATE results_jobs.settings SET retry_delay = '0'")
    return site


@pytest.fixture
def site(server, template):
    """A CDM and an empty queue, which knows the model `tiny`."""
    return Site(server.new_database(template.url.rpartition("/")[2]))


@pytest.fixture(scope="session")
def plainly_scored(template, files):
    return omop_ensemble.score(files / "model.zip", template.url, as_of=DAY)


@pytest.fixture(scope="session")
def expected_risks(plainly_scored):
    rows = plainly_scored.predictions
    assert len(rows) > 100
    return sorted(zip(rows["subject_id"], rows["risk"], strict=True))
