"""The compose file's own settings and commands, against a local server instead of containers."""

import os
import subprocess

import pytest
from ruamel.yaml import YAML

from tests.jobs.support import COMMAND, Site, process
from tests.support.commands import ROOT
from tests.support.postgres import PostgresServer

SERVICES = YAML(typ="safe").load(ROOT / "docker-compose.yml")["services"]
PASSWORD = "it's chosen @ random"


def test_it_listens_on_loopback_and_has_no_default_password():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert ports == ["127.0.0.1:5432:5432"]
    for service in SERVICES.values():
        [password] = [value for key, value in service["environment"].items() if "PASSWORD" in key]
        assert password.startswith("${PGPASSWORD:?")


@pytest.mark.usefixtures("has_cron")
def test_its_commands_lead_to_scheduled_risks(tmp_path):
    postgres, setup, worker = (SERVICES[name] for name in ("postgres", "setup", "worker"))
    settings = dict(option.removeprefix("--").split("=") for option in postgres["command"][1:])
    database = postgres["environment"]["POSTGRES_DB"]
    with PostgresServer(**settings) as server:
        # What the Postgres image does on its first start.
        Site(server.url()).sql(f"CREATE DATABASE {database}")
        site = Site(server.url(database))
        script = ["-v", "ON_ERROR_STOP=1", "-f", ROOT / "docker" / "first_start.sql"]
        psql = [server.binaries() / "psql", "-X", site.url, *script]
        subprocess.run(psql, env={"POSTGRES_PASSWORD": PASSWORD}, check=True)
        rules = server.folder / "data" / "pg_hba.conf"
        rules.write_text("host all ensemble all scram-sha-256\n" + rules.read_text())
        server.control("restart")

        here = {
            "PATH": f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}",
            "PGHOST": "127.0.0.1",
            "PGPORT": str(server.port),
            "PGPASSWORD": PASSWORD,
            "OMOP_ENSEMBLE_PERSONS": "1000",
        }
        for _ in range(2):  # as at every later `up`
            subprocess.run(
                setup["command"], env=setup["environment"] | here, cwd=tmp_path, check=True
            )
        [nightly] = site.sql("SELECT username, command FROM cron.job")
        assert site.as_role(nightly["username"]).value(nightly["command"]) == 2
        with process(worker["command"], env=worker["environment"] | here, cwd=tmp_path):
            assert site.finished(2)["status"] == "succeeded"
        first, second = site.sql("SELECT * FROM results_jobs.monitoring ORDER BY job_id")
        assert first["entries"] > 100
        assert second["entries"] == 0
        assert first["matured_entries"] == second["matured_entries"] > 100
