"""A planted password and planted person ids turn up nowhere that they should not."""

import io
import os
import signal
import struct
from functools import partial
from urllib.parse import quote
from zipfile import ZipFile, is_zipfile

import pytest

import omop_ensemble
from omop_ensemble.db.connect import open_database
from omop_ensemble.results.reading import PATIENT_TABLES
from tests.faults import site
from tests.faults.process import Command, command, signalled
from tests.support.postgres import PostgresServer

pytestmark = pytest.mark.xdist_group("faults")

PASSWORD = "Zq7head@Zq7mid?Zq7: /#%'é&Zq7tail"
SECRETS = ["Zq7", site.MARK, *map(str, site.NEIGHBOURS)]


@pytest.fixture(scope="module")
def guarded(postgres, csv_folder):
    """Makes the URL, with a given password, of a CDM whose server insists on PASSWORD."""
    with PostgresServer() as server:
        with open_database(server.url()) as db:
            db.execute(f"ALTER ROLE postgres PASSWORD {db.literal(PASSWORD)}")
        omop_ensemble.load(csv_folder, server.url())
        (server.folder / "data" / "pg_hba.conf").write_text("host all all 127.0.0.1/32 md5\n")
        server.control("restart")
        yield lambda password: server.url(user=f"postgres:{password}" if password else "postgres")


def unpacked(content):
    if not is_zipfile(io.BytesIO(content)):
        return content
    with ZipFile(io.BytesIO(content)) as archive:
        return b"".join(unpacked(archive.read(name)) for name in archive.namelist())


def leaks(content):
    content = content.encode() if isinstance(content, str) else unpacked(content)
    ids = [person for person in site.IDS if person > 0]
    stored = [struct.pack(kind, person) for person in ids[:40] for kind in ("<q", "<d")]
    return [secret for secret in (*map(str.encode, SECRETS), *stored) if secret in content]


def test_the_search_finds_what_is_there(earlier, csv_folder):
    assert leaks((csv_folder / "person.csv").read_bytes())
    assert leaks(struct.pack("<q", site.IDS[9]))
    assert leaks(quote(PASSWORD))
    assert b"covariate_id" in unpacked((earlier / "model.zip").read_bytes())


def test_no_output_has_the_password_or_a_person(guarded, study, tmp_path):
    url = guarded(quote(PASSWORD, safe=""))
    places = ("--results-schema", "results", "--out", tmp_path)
    by_variable = {"PGPASSWORD": PASSWORD, "OMOP_ENSEMBLE_CDM": guarded(None)}
    printed = [
        command("check", study, "--cdm", f"{guarded(None)}?password={quote(PASSWORD, safe='')}"),
        command("run", study, "--cdm", url, *places),
        command("export", "--cdm", url, *places),
        command("score", tmp_path / "model.zip", *places, env=by_variable),
        command("run", study, "--cdm", url, "--cdm-schema", "absent", *places, status=2),
        command("runs", *places, env=by_variable),
        command("run", "--help", env={"OMOP_ENSEMBLE_CDM": url, "OMOP_ENSEMBLE_RESULTS": url}),
    ]
    assert leaks("".join(printed)) == []
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {".zip", ".html", ".csv", ".svg"} <= {path.suffix for path in files}
    assert [path for path in files if leaks(path.read_bytes())] == []
    with open_database(url) as db:
        stored = {
            name: repr(db.rows(f"SELECT * FROM {table.sql}"))
            for name, table in db.catalog()["results"].items()
        }
    assert {name for name in stored if leaks(stored[name])} == {f"oe_{n}" for n in PATIENT_TABLES}
    assert "Zq7" not in "".join(stored.values())


@pytest.mark.parametrize(
    ("password", "expected"),
    [
        (None, "no password supplied"),
        ("Zq7wrong", "password authentication failed"),
        (PASSWORD, "write it as %40"),
        ("Zq7head@Zq7mid?Zq7tail", "write it as %40"),
        ("Zq7:Zq7 /#%zz", "password authentication failed"),
    ],
)
def test_a_wrong_password_is_not_repeated(guarded, study, password, expected):
    printed = command("check", study, "--cdm", guarded(password), status=2)
    assert expected in printed
    assert leaks(printed) == []


@pytest.mark.parametrize(
    "typed",
    [
        "check {study} {url} --cdm {url}",
        "check {url} --cdm {study}",
        "check {study} --cdm {url}?sslmode=perhaps",
        "check {study} --cdm {url} --jobs {url}",
        "check {study} --cdm jdbc:{url}",
        "check {study} --cdm host=127.0.0.1;password=Zq7",
        "load {url} --into {study}.duckdb",
        "score {url} --cdm {url}",
        "run {study} --cdm {url} --out {url}",
        "{url}",
    ],
)
def test_a_url_in_the_wrong_place_is_not_repeated(guarded, study, tmp_path, typed):
    url = guarded(quote(PASSWORD, safe=""))
    assert leaks(command(*typed.format(study=study, url=url).split(), cwd=tmp_path, status=2)) == []
    assert leaks(repr(list(tmp_path.rglob("*")))) == []


def test_a_faulty_row_is_not_quoted(address, tmp_path):
    folder = site.write_csv(tmp_path / "csv", site.tables())
    person = (folder / "person.csv").read_text()
    for row in (f"{site.IDS[9]}x,8507,1950,0,0", f"{site.IDS[9]},8507,1950,0,0,0,0"):
        (folder / "person.csv").write_text(f"{person}{row}\n")
        printed = command("load", folder, "--into", address, status=2)
        assert "line 402" in printed
        assert leaks(printed) == []


def test_an_unforeseen_error_does_not_quote_its_data(study, cdm_file):
    at = {"omop_ensemble.workflows.extract.extract_covariates": partial(int, f"{site.IDS[9]}x")}
    crashing = Command("extract", study, "--cdm", cdm_file, at=at, cwd=study.parent)
    printed = crashing.ended(1, crashed=True)
    assert "ValueError" in printed
    assert leaks(printed) == []


def test_files_with_patients_are_private_also_after_a_kill(study, csv_folder, tmp_path):
    killed = {"status": -signal.SIGKILL, "cwd": tmp_path, "env": {"TMPDIR": tmp_path}}
    closing = {"omop_ensemble.db.base.Database.__exit__": signalled(signal.SIGKILL)}
    reporting = {"omop_ensemble.workflows.finishing.reported": signalled(signal.SIGKILL)}
    command("synth", "--persons", 20, "--into", "cdm.duckdb", at=closing, **killed)
    run = ("run", study, "--cdm", csv_folder, "--out", ".", "--reuse-extraction")
    command(*run, at=reporting, **killed)
    command("extract", study, "--cdm", csv_folder, "--out", ".", cwd=tmp_path)
    modes = {path.name: path.stat().st_mode & 0o077 for path in tmp_path.iterdir()}
    expected = {"cdm.duckdb.wal", "results.duckdb.wal", "extraction.zip", "population.parquet"}
    assert expected <= modes.keys()
    assert not any(modes.values()), modes


def test_the_user_s_umask_is_given_back(csv_folder, tmp_path):
    outer = os.umask(0o027)
    omop_ensemble.load(csv_folder, tmp_path / "cdm.duckdb")
    assert os.umask(outer) == 0o027
