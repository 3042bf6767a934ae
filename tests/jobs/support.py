"""A site with a queue, looked at through the driver and not through the product."""

import subprocess
import time
from contextlib import closing, contextmanager

import psycopg2
from psycopg2.extras import RealDictCursor
from typer.testing import CliRunner

from omop_ensemble.cli import app
from tests.support.commands import COMMAND

DAY = "2014-06-30"
STUDY = """
name: tiny
concepts: {opioid: {csv: opioids.csv}}
target: {entry: {procedure: any}, keep: every, include: {recent: {years: [2010, 2014]}}}
outcome: {drug: opioid, days: [1, 30]}
population: {prior_outcome: keep}
covariates:
  demographics: {person: [gender, age_group]}
  history: {each_concept: [procedure, drug_era], days: [-180, 0]}
split: {folds: 3}
models: {lasso: {}}
evaluation: {bootstrap: 100}
"""
OPIOIDS = "concept_id\n1124957\n1110410\n1174888\n1103314\n"


def sql(url, statement, *values):
    with closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        cursor = connection.cursor(cursor_factory=RealDictCursor)
        cursor.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


@contextmanager
def process(command, **options):
    with subprocess.Popen(command, **options) as started:
        try:
            yield started
        finally:
            started.kill()


class Site:
    def __init__(self, url):
        self.url = url

    def as_role(self, role):
        return Site(self.url.replace("//postgres@", f"//{role}@"))

    def sql(self, statement, *values):
        return sql(self.url, statement, *values)

    def value(self, statement, *values):
        [row] = self.sql(statement, *values)
        return next(iter(row.values()))

    def jobs(self, *arguments, expect=0):
        """A `jobs` command in this process. Its InputError is raised."""
        command = ["jobs", *map(str, arguments)]
        environment = {"OMOP_ENSEMBLE_CDM": self.url}
        done = CliRunner().invoke(app, command, env=environment, catch_exceptions=False)
        assert done.exit_code == expect, done.output
        return done.stdout

    def worker(self, *arguments):
        return process([COMMAND, "jobs", "worker", "--cdm", self.url, "--jobs", "1", *arguments])

    def submit(self, kind="score", name="tiny", as_of=None, only_new=False):
        return self.value("SELECT results_jobs.submit(%s, %s, %s, %s)", kind, name, as_of, only_new)

    def job(self, job_id):
        [row] = self.sql("SELECT * FROM results_jobs.job_status WHERE job_id = %s", job_id)
        return row

    def finished(self, job_id):
        eventually(lambda: self.job(job_id)["status"] in {"succeeded", "failed"})
        return self.job(job_id)

    def errors(self, job_id):
        query = "SELECT error FROM results_jobs.attempt WHERE job_id = %s ORDER BY attempt"
        return [row["error"] for row in self.sql(query, job_id)]

    def runs(self):
        rows = self.sql("SELECT status FROM results.oe_run ORDER BY started_at")
        return [row["status"] for row in rows]

    def risks(self):
        rows = self.sql("SELECT subject_id, risk FROM results.oe_prediction WHERE split = 'score'")
        return sorted((row["subject_id"], row["risk"]) for row in rows)

    @contextmanager
    def holding(self, table="results.oe_timing", mode="SHARE"):
        """Stops workers at a table; by default the last that they write before they commit.

        It gives a function that waits until so many sessions are stopped.
        """
        stopped = "SELECT pid FROM pg_locks WHERE NOT granted"

        def wait(sessions=1):
            eventually(lambda: len(self.sql(stopped)) >= sessions)
            return [row["pid"] for row in self.sql(stopped)]

        with closing(psycopg2.connect(self.url)) as connection:
            connection.cursor().execute(f"LOCK TABLE {table} IN {mode} MODE")
            yield wait
