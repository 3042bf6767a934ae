"""Whatever stops a command, what was there stays whole and the next command works."""

import resource
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest

import omop_ensemble
from omop_ensemble.db.connect import open_database
from omop_ensemble.model_file.archive import read_model
from tests.faults import site
from tests.faults.process import (
    Command,
    command,
    deaf_to_ctrl_c,
    eventually,
    held,
    message,
    signalled,
)

pytestmark = pytest.mark.xdist_group("faults")

SETTING_UP = "omop_ensemble.results.store.Store.insert"
EXTRACTING = "omop_ensemble.workflows.gathering.extract_covariates"
TRAINING = "omop_ensemble.learn.training.cross_validate"
WRITING_MODEL = "omop_ensemble.workflows.finishing.flush"
COMMITTING = "omop_ensemble.results.recording.Recording.commit"
SUPERSEDED = "omop_ensemble.workflows.score._performance"
ALL_LOADED = "omop_ensemble.db.base.Database.commit"
# Days of work for either engine.
ENDLESS_SQL = (
    "SELECT a.person_id, DATE '2015-06-01' AS cohort_start_date "
    "FROM person a, person b, person c, person d, person e, person f GROUP BY a.person_id HAVING "
    "MAX(md5(concat(b.person_id, c.person_id, d.person_id, e.person_id, f.person_id))) LIKE '%0'"
)


@dataclass
class Hospital:
    """A CDM whose database also holds one finished run."""

    address: str
    study: Path
    out: Path
    temporary: Path

    def start(self, verb, subject=None, **options):
        subject = subject or (self.study if verb == "run" else self.out / "model.zip")
        places = ("--cdm", self.address, "--results-schema", "results", "--out", self.out)
        jobs = options.pop("jobs", 2)
        return Command(
            verb, subject, *places, "--jobs", jobs, env={"TMPDIR": self.temporary}, **options
        )

    def statuses(self):
        return list(omop_ensemble.runs(cdm=self.address, results_schema="results")["status"])

    def state(self):
        """The files, and every run's figures and risks."""
        with open_database(self.address) as db:
            rows = [
                db.rows(f"SELECT * FROM {db.quote('results', name)}")
                for name in ("oe_metric", "oe_prediction", "oe_explanation")
            ]
        files = {path.name: path.read_bytes() for path in self.out.iterdir() if path.is_file()}
        return files, [sorted(map(repr, table)) for table in rows]

    def sessions(self, condition="TRUE"):
        with open_database(self.address) as db:
            return db.rows(
                "SELECT pid FROM pg_stat_activity WHERE datname = current_database() "
                f"AND backend_type = 'client backend' AND pid <> pg_backend_pid() AND {condition}"
            )

    def drop_connections(self):
        with open_database(self.address) as db:
            for (pid,) in self.sessions(f"pid <> {db.scalar('SELECT pg_backend_pid()')}"):
                db.execute(f"SELECT pg_terminate_backend({pid}, 5000)")

    def wait_until_the_server_is_clean(self):
        if self.address.startswith("postgres"):
            eventually(lambda: not self.sessions())
            with open_database(self.address) as db:
                assert db.rows("SELECT relname FROM pg_class WHERE relpersistence = 't'") == []

    def leftovers(self):
        return [*self.out.glob(".*"), *self.temporary.iterdir()]

    def changed_study(self, old, new):
        path = self.out.parent / "changed.yaml"
        path.write_text(site.STUDY.replace(old, new))
        return path

    def endless_study(self):
        entry = "{drug: {ids: 1, descendants: false}}"
        return self.changed_study(entry, f'{{sql: "{ENDLESS_SQL}"}}')


def hospital_at(address, study, csv_folder, factory):
    folder = factory.mktemp("hospital")
    omop_ensemble.load(csv_folder, address)
    omop_ensemble.run(study, address, folder / "out", results_schema="results")
    (folder / "temporary").mkdir()
    return Hospital(address, study, folder / "out", folder / "temporary")


@pytest.fixture(scope="module")
def hospital(new_address, study, csv_folder, tmp_path_factory):
    return hospital_at(new_address(), study, csv_folder, tmp_path_factory)


@pytest.fixture(scope="module")
def server(postgres, study, csv_folder, tmp_path_factory):
    return hospital_at(postgres.new_database(), study, csv_folder, tmp_path_factory)


def test_a_killed_run_or_scoring_changes_nothing(hospital):
    omop_ensemble.score(hospital.out, hospital.address, results_schema="results")
    before, statuses = hospital.state(), hospital.statuses()
    moments = [("run", at) for at in (SETTING_UP, EXTRACTING, WRITING_MODEL, COMMITTING)]
    for verb, moment in [*moments, ("score", SUPERSEDED)]:
        hospital.start(verb, at={moment: signalled(signal.SIGKILL)}).ended(-signal.SIGKILL)
        hospital.wait_until_the_server_is_clean()
        statuses += [] if moment == SETTING_UP else ["failed"]
        assert hospital.statuses() == statuses
        assert hospital.state() == before
        assert len(hospital.leftovers()) <= 2
    assert hospital.leftovers()

    hospital.start("run").ended(0)
    assert hospital.statuses() == [*statuses, "succeeded"]
    assert hospital.leftovers() == []


@pytest.mark.parametrize(
    ("verb", "moment", "number"),
    [
        ("run", TRAINING, signal.SIGINT),
        ("run", WRITING_MODEL, signal.SIGTERM),
        ("score", SUPERSEDED, signal.SIGTERM),
    ],
)
def test_an_interrupted_command_tidies_up(hospital, verb, moment, number):
    before = hospital.state()
    printed = hospital.start(verb, at={moment: signalled(number)}).ended(1)
    assert message(printed) == "Interrupted."
    hospital.wait_until_the_server_is_clean()
    with open_database(hospital.address) as db:
        runs = db.quote("results", "oe_run")
        last = db.rows(f"SELECT status, error FROM {runs} ORDER BY started_at")[-1]
    assert last == ("failed", "Interrupted.")
    assert hospital.state() == before
    assert hospital.leftovers() == []


def test_ctrl_c_cannot_part_a_committed_run_from_its_model(server):
    server.start("run", at={COMMITTING: signalled(signal.SIGINT)}).ended(1)
    run = omop_ensemble.runs(cdm=server.address, results_schema="results").iloc[-1]
    assert run["status"] == "succeeded"
    assert read_model(server.out / "model.zip", "model").origin.model_id == run["run_id"]


def test_ctrl_c_ends_a_long_query(hospital):
    soon = signalled(signal.SIGINT, after=0.5)
    at = {"omop_ensemble.extraction.ohdsi.script._run_select": soon}
    assert (
        message(hospital.start("run", hospital.endless_study(), at=at).ended(1)) == "Interrupted."
    )
    hospital.wait_until_the_server_is_clean()
    runs = omop_ensemble.runs(cdm=hospital.address, results_schema="results")
    assert runs["error"].iloc[-1] == "Interrupted."


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_ends_a_long_fit(server, jobs):
    endless = "xgboost: {params: {n_estimators: 100000, max_depth: 2, learning_rate: 0.000001}}"
    study = server.changed_study("lasso: {}", endless)
    at = {TRAINING: signalled(signal.SIGINT, after=0.5)}
    assert message(server.start("run", study, at=at, jobs=jobs).ended(1)) == "Interrupted."
    server.wait_until_the_server_is_clean()
    assert server.statuses()[-1] == "failed"


def test_ctrl_c_ends_compiled_code_that_never_returns(study, cdm_file, tmp_path):
    run = ("run", study, "--cdm", cdm_file, "--out", tmp_path)
    printed = command(*run, at={TRAINING: deaf_to_ctrl_c}, status=1)
    assert message(printed) == "Interrupted."
    assert list(omop_ensemble.runs(tmp_path)["status"]) == ["failed"]


def test_the_query_of_a_killed_process_ends_too(server):
    running = server.start("run", server.endless_study())
    eventually(lambda: server.sessions("state = 'active' AND query LIKE '%person f%'"))
    running.send(signal.SIGKILL)
    running.ended(-signal.SIGKILL)
    server.wait_until_the_server_is_clean()


@pytest.mark.parametrize(
    ("verb", "moment"), [("run", EXTRACTING), ("run", COMMITTING), ("score", SUPERSEDED)]
)
def test_a_dropped_connection(server, tmp_path, verb, moment):
    before, gate = server.state(), tmp_path / "gate"
    running = server.start(verb, at={moment: held(gate)})
    eventually(gate.exists)
    server.drop_connections()
    gate.unlink()
    [line] = message(running.ended(1)).splitlines()
    assert "was lost. Earlier results are unharmed." in line
    assert server.statuses()[-1] == "failed"
    assert server.state() == before
    assert server.leftovers() == []


def test_two_runs_at_once(hospital, tmp_path):
    statuses, gate = hospital.statuses(), tmp_path / "gate"
    first = hospital.start("run", at={WRITING_MODEL: held(gate)})
    eventually(gate.exists)
    if hospital.address.startswith("postgres"):
        hospital.start("run").ended(0)
        assert hospital.statuses() == [*statuses, "running", "succeeded"]
        statuses.append("succeeded")
    else:
        assert "is in use" in hospital.start("run").ended(2)
    gate.unlink()
    first.ended(0)
    assert hospital.statuses() == [*statuses, "succeeded"]
    assert hospital.leftovers() == []


def test_two_first_runs_set_up_one_schema(postgres, study, cdm_file, tmp_path):
    url, gate = postgres.new_database(), tmp_path / "gate"
    run = ("run", study, "--cdm", cdm_file, "--results", url, "--out", tmp_path)
    first = Command(*run, at={SETTING_UP: held(gate)})
    eventually(gate.exists)
    second = Command(*run)
    with open_database(url) as db:
        eventually(lambda: db.rows("SELECT 1 FROM pg_locks WHERE NOT granted"))
    gate.unlink()
    first.ended(0)
    second.ended(0)
    assert list(omop_ensemble.runs(results=url)["status"]) == ["succeeded"] * 2


def test_a_full_disk_spoils_no_later_run(study, cdm_file, tmp_path):
    run = ("run", study, "--cdm", cdm_file, "--out", tmp_path)
    for room in (5000, 20_000, 60_000):  # for the header, the tables, and the results
        printed = command(*run, limits={resource.RLIMIT_FSIZE: room}, status=1)
        [line] = message(printed).splitlines()
        assert "File too large" in line
        assert not (tmp_path / "model.zip").exists()
    command(*run)
    *stopped, last = omop_ensemble.runs(tmp_path)["status"]
    assert (set(stopped), last) == ({"failed"}, "succeeded")


def test_a_full_disk_keeps_the_earlier_files(study, cdm_file, earlier, postgres, tmp_path):
    out, url = shutil.copytree(earlier, tmp_path / "out"), postgres.new_database()
    run = ("run", study, "--cdm", cdm_file, "--results", url, "--out", out)

    def kept(name):
        return (out / name).read_bytes() == (earlier / name).read_bytes()

    printed = command(*run, limits={resource.RLIMIT_FSIZE: 2000}, status=1)
    assert message(printed) == f"Error: {out / 'model.zip'}: File too large."
    assert kept("model.zip")
    printed = command(*run, limits={resource.RLIMIT_FSIZE: 200_000}, status=1)
    assert "is stored, but its report is not: File too large" in printed
    assert kept("report.html")
    assert list(omop_ensemble.runs(results=url)["status"]) == ["failed", "succeeded"]
    assert list(out.glob(".*")) == []


def persons(address):
    with open_database(address) as db:
        [table] = [tables["person"] for tables in db.catalog().values() if "person" in tables]
        return db.scalar(f"SELECT COUNT(*) FROM {table.sql}")


def test_a_stopped_load_keeps_the_earlier_tables(address, csv_folder, tmp_path):
    omop_ensemble.load(site.write_csv(tmp_path / "few", site.tables(site.IDS[:7])), address)
    packed = shutil.make_archive(tmp_path / "cdm", "zip", csv_folder)
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    load, env = ("load", packed, "--into", address, "--replace"), {"TMPDIR": temporary}
    for number, status in ((signal.SIGINT, 1), (signal.SIGKILL, -signal.SIGKILL)):
        command(*load, at={ALL_LOADED: signalled(number)}, env=env, status=status)
        assert persons(address) == 7
    command(*load, env=env)
    assert persons(address) == len(site.IDS)
    assert list(temporary.iterdir()) == []


def test_a_load_that_loses_its_connection(server, csv_folder, tmp_path):
    gate = tmp_path / "gate"
    at = {"omop_ensemble.db.postgres.Postgres.append": held(gate)}
    loading = Command("load", csv_folder, "--into", server.address, "--replace", at=at)
    eventually(gate.exists)
    server.drop_connections()
    gate.unlink()
    [line] = message(loading.ended(1)).splitlines()
    assert "was lost" in line
    assert persons(server.address) == len(site.IDS)


@pytest.mark.parametrize("room", [5000, 20_000])
def test_a_load_onto_a_full_disk_leaves_no_file(csv_folder, tmp_path, room):
    load = ("load", csv_folder, "--into", tmp_path / "cdm.duckdb")
    [line] = message(command(*load, limits={resource.RLIMIT_FSIZE: room}, status=1)).splitlines()
    assert "File too large" in line
    assert list(tmp_path.iterdir()) == []
