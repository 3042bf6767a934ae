"""Who may do what, and what is refused."""

import psycopg2.errors
import pytest

from omop_ensemble import InputError
from tests.jobs.support import Site

pytestmark = pytest.mark.xdist_group("jobs")


def test_only_a_granted_role_may_submit(site):
    stranger = site.as_role("stranger")
    with pytest.raises(psycopg2.errors.InsufficientPrivilege):
        stranger.submit()
    site.sql("GRANT USAGE ON SCHEMA results_jobs TO stranger")
    with pytest.raises(psycopg2.errors.InsufficientPrivilege):
        stranger.submit()
    with pytest.raises(InputError, match="jobs install --submitter stranger"):
        stranger.jobs("submit", "score", "tiny")

    site.submit()
    site.jobs("install", "--submitter", "STRANGER")
    assert stranger.job(int(stranger.jobs("submit", "score", "tiny")))["submitted_by"] == "stranger"
    assert stranger.jobs("list").count("queued") == 2


def test_a_submitter_may_do_nothing_else(site, files, tmp_path):
    scheduler = site.as_role("scheduler")
    for statement in (
        "SELECT * FROM results.oe_prediction",
        "SELECT * FROM results_jobs.monitoring",
        "SELECT * FROM results_jobs.covariate_drift",
        "SELECT * FROM results_jobs.registry",
        "INSERT INTO results_jobs.registry (kind, name, allow_sql) VALUES ('model', 'x', true)",
        "UPDATE results_jobs.job SET status = 'failed'",
        "UPDATE results_jobs.settings SET max_attempts = 9",
    ):
        with pytest.raises(psycopg2.errors.InsufficientPrivilege):
            scheduler.sql(statement)
    for command in (
        ("register", "model", "other", files / "model.zip"),
        ("fetch", "tiny", "--out", tmp_path),
        ("install", "--submitter", "stranger"),
        ("worker", "--once"),
    ):
        with pytest.raises(InputError, match="Only the queue's owner"):
            scheduler.jobs(*command)


def test_an_owner_needs_only_its_two_schemas_and_to_read_the_cdm(site, files):
    site.sql(
        "CREATE ROLE modest LOGIN; GRANT USAGE ON SCHEMA cdm TO modest; "
        "GRANT SELECT ON ALL TABLES IN SCHEMA cdm TO modest; "
        "CREATE SCHEMA own AUTHORIZATION modest; CREATE SCHEMA own_jobs AUTHORIZATION modest"
    )
    for command in (
        ("install",),
        ("register", "model", "tiny", files / "model.zip"),
        ("submit", "score", "tiny"),
        ("worker", "--once"),
    ):
        site.as_role("modest").jobs(*command, "--results-schema", "own")
    assert site.value("SELECT entries FROM own_jobs.monitoring") > 100


def test_faulty_commands_are_refused_by_name_and_change_nothing(site, files):
    model, job = files / "model.zip", site.submit()
    for command, message in (
        (("submit", "train", "tiny"), "kind is run, score or validate"),
        (("submit", "run", "tiny"), "No study is registered under that name. Registered: none"),
        (("submit", "score", model), "No model is registered under that name. Registered: tiny"),
        (("submit", "validate", "tiny", "--only-new"), "Only a score job"),
        (("submit", "score", "tiny", "--recalibrate"), "Only a validate job"),
        (("submit", "score", "tiny", "--as-of", "0218-01-01"), "between the years"),
        (("register", "model", "tiny@1", model), "A name has up to 63"),
        (("register", "model", "other", files / "study.yaml"), "not a model file"),
        (("register", "study", "other", files / "opioids.csv"), "not a study file"),
        (("fetch", "tin"), "Did you mean 'tiny'"),
        (("install", "--submitter", "public"), "There is no role 'public'"),
        (("install", "--results-schema", "cdm"), "holds a CDM"),
        (("install", "--results-schema", "r" * 60), "too long"),
        (("list", "--results-schema", "other"), "has no queue other_jobs"),
        (("list", "--cdm", files / "other.duckdb"), "A queue needs Postgres"),
        (("worker", "--once", "--cdm-schema", "cmd"), "Did you mean 'cdm'"),
    ):
        with pytest.raises(InputError, match=message):
            site.jobs(*command)
    assert site.sql("SELECT job_id, attempts FROM results_jobs.job") == [
        {"job_id": job, "attempts": 0}
    ]
    assert site.value("SELECT COUNT(*) FROM results_jobs.registry") == 1


def test_a_failed_installation_leaves_nothing(server):
    empty = Site(server.new_database())
    with pytest.raises(InputError, match="Did you mean 'scheduler'"):
        empty.jobs("install", "--submitter", "sheduler")
    assert not empty.sql("SELECT 1 FROM pg_namespace WHERE nspname ~ '^results'")
    empty.sql("CREATE SCHEMA results_jobs CREATE TABLE theirs (x int)")
    with pytest.raises(InputError, match="holds other tables"):
        empty.jobs("install")


def test_a_newer_queue_is_refused(site):
    site.sql("UPDATE results_jobs.settings SET format_version = 2")
    for command in (("install",), ("list",), ("submit", "score", "tiny"), ("worker", "--once")):
        with pytest.raises(InputError, match=r"has format 2.*Upgrade"):
            site.jobs(*command)
