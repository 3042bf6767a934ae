"""Whatever befalls a worker or the server, a job's results commit once."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from omop_ensemble.jobs.queue import LOST
from omop_ensemble.jobs.worker import Worker
from tests.jobs.support import DAY, Site, eventually

pytestmark = pytest.mark.xdist_group("jobs")


def drain(site, **options):
    return Worker("results", **{"cdm": site.url} | options).drain()


def test_pg_cron_schedules_a_job_whose_rows_survive_a_killed_worker(server, site, expected_risks):
    cron, database = Site(server.url()), site.url.rpartition("/")[2]
    call = f"SELECT results_jobs.submit('score', 'tiny', as_of => '{DAY}')"
    schedule = "SELECT cron.schedule_in_database('test', %s, %s, %s, 'scheduler')"
    # This pg_cron counts in minutes, and runs a new @reboot job when the server starts.
    cron_job = cron.value(schedule, "@reboot", call, database)
    server.control("restart")
    [job] = eventually(lambda: site.sql("SELECT * FROM results_jobs.job_status"))
    cron.sql("SELECT cron.unschedule(%s)", cron_job)
    assert job["submitted_by"] == "scheduler"

    with site.holding() as until_stopped, site.worker() as worker:
        until_stopped()
        assert site.job(1)["status"] == "running"
        assert site.job(1)["stage"] == "results"
        worker.kill()
        eventually(lambda: not site.sql("SELECT 1 FROM pg_locks WHERE locktype = 'advisory'"))
    assert site.risks() == []

    assert drain(site) == 0
    assert site.risks() == expected_risks
    assert site.errors(1) == [LOST, None]
    assert site.runs() == ["failed", "succeeded"]
    owners = site.sql("SELECT DISTINCT run_id FROM results.oe_prediction")
    assert owners == [{"run_id": site.job(1)["run_id"]}]


def test_a_worker_outlasts_a_restart_and_hands_its_job_back_when_stopped(
    server, site, expected_risks
):
    first = site.submit(as_of=DAY)
    with site.worker() as worker:
        with site.holding() as until_stopped:
            until_stopped()
            server.control("restart")
        assert site.finished(first)["status"] == "succeeded"
        assert site.errors(first) == [LOST, None]

        with site.holding() as until_stopped:
            second = site.submit()
            until_stopped()
            worker.terminate()
            assert worker.wait(60) == 1
    assert (site.job(second)["status"], site.errors(second)) == ("queued", ["Interrupted."])
    assert site.runs() == ["failed", "succeeded", "failed"]
    assert site.risks() == expected_risks


def test_several_workers_share_the_jobs_and_keep_each_names_order(site, files, expected_risks):
    for name in "bc":
        site.jobs("register", "model", name, files / "model.zip")
    jobs = [site.submit(name=name, as_of=DAY) for name in ("tiny", "tiny", "b", "c")]
    with ThreadPoolExecutor(3) as pool:
        with site.holding() as until_stopped:
            workers = [pool.submit(drain, site) for _ in range(3)]
            until_stopped(3)
            statuses = [site.job(job)["status"] for job in jobs]
        assert [worker.result() for worker in workers] == [0, 0, 0]
    assert statuses == ["running", "queued", "running", "running"]
    assert [site.errors(job) for job in jobs] == [[None]] * 4
    assert site.runs() == ["succeeded"] * 4
    assert site.risks() == expected_risks


def test_a_worker_that_lost_its_job_cannot_commit(site, expected_risks):
    job = site.submit(as_of=DAY)
    with ThreadPoolExecutor(2) as pool:
        with site.holding() as until_stopped:
            cut_off = pool.submit(drain, site)
            [writer] = until_stopped()
            site.sql(
                "SELECT pg_terminate_backend(pid, 10000) FROM pg_locks "
                "WHERE locktype = 'advisory' AND pid <> %s",
                writer,
            )
            heir = pool.submit(drain, site)
            until_stopped(2)
        assert heir.result() == 0
        assert cut_off.exception()
    assert site.errors(job) == [LOST, None]
    assert site.runs() == ["failed", "succeeded"]
    assert site.risks() == expected_risks


def test_attempts_are_bounded_and_spaced(site):
    site.sql("UPDATE results_jobs.settings SET max_attempts = 2, retry_delay = '1 second'")
    site.sql("ALTER TABLE results.oe_timing ADD CONSTRAINT unwilling CHECK (false)")
    job = site.submit()
    site.jobs("worker", "--once", expect=1)
    assert (site.job(job)["status"], site.job(job)["attempts"]) == ("failed", 2)
    assert all("unwilling" in error for error in site.errors(job))
    pause = site.value("SELECT MAX(started_at) - MIN(finished_at) FROM results_jobs.attempt")
    assert pause.total_seconds() > 0.99
    assert site.risks() == []


def test_a_job_that_keeps_losing_its_worker_fails(site):
    job = site.submit()
    site.sql("UPDATE results_jobs.job SET status = 'running', attempts = 3")
    site.sql(
        "INSERT INTO results_jobs.attempt (job_id, attempt, worker) VALUES (%s, 3, 'gone')", job
    )
    assert drain(site) == 1
    assert (site.job(job)["status"], site.job(job)["error"], site.runs()) == ("failed", LOST, [])


def test_bad_input_is_not_retried_and_holds_up_no_other_job(site):
    site.sql("UPDATE cdm.procedure_occurrence SET procedure_date = '1950-01-01'")
    bad, good = site.submit("validate"), site.submit()
    site.jobs("worker", "--once", expect=2)
    assert (site.job(bad)["status"], site.job(bad)["attempts"]) == ("failed", 1)
    assert site.job(good)["status"] == "succeeded"
    assert f"Job {bad}: {site.job(bad)['error']}" in site.jobs("list")
    site.jobs("worker", "--once")


def test_a_cdm_that_is_away_is_tried_again(site, files, tmp_path):
    cdm = tmp_path / "cdm.duckdb"
    cdm.symlink_to(files / "other.duckdb")
    worker, job = Worker("results", cdm=cdm, results=site.url), site.submit()
    cdm.unlink()
    assert worker.drain() == 1
    assert site.job(job)["attempts"] == 3


def test_a_connection_lost_in_a_cohorts_own_sql_is_tried_again(site, files, tmp_path):
    select = "SELECT person_id, visit_start_date AS cohort_start_date FROM cdm.slow"
    site.sql("CREATE TABLE cdm.slow AS SELECT * FROM cdm.visit_occurrence")
    (tmp_path / "own.yaml").write_text(f"target: {{entry: {{sql: '{select}'}}}}")
    site.jobs("register", "model", "own", files / "model.zip", "--cohorts", tmp_path / "own.yaml")
    job = site.submit(name="own")
    with ThreadPoolExecutor(1) as pool:
        with site.holding("cdm.slow", "ACCESS EXCLUSIVE") as until_stopped:
            worker = pool.submit(drain, site)
            site.sql("SELECT pg_terminate_backend(%s, 10000)", *until_stopped())
        assert worker.result() == 0
    assert (site.job(job)["status"], site.job(job)["attempts"]) == ("succeeded", 2)
