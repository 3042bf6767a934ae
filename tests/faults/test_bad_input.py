"""Each refusal exits with 2, and names its cause without a traceback."""

import json
import resource
import shutil
import sqlite3
import struct
from contextlib import closing
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest

from omop_ensemble import InputError
from omop_ensemble.extraction.ohdsi.definition import read_definition
from omop_ensemble.study.concept_lists import csv_items
from omop_ensemble.study.linked import LinkedText
from tests.faults import site
from tests.faults.process import command, message
from tests.faults.test_fuzzing import DEFINITION
from tests.support.cdm import study_from

pytestmark = pytest.mark.xdist_group("faults")

CAPPED = {resource.RLIMIT_DATA: 150 * 2**20}


@pytest.fixture
def here(tmp_path, study, cdm_file, csv_folder):
    shutil.copy(study, tmp_path)
    shutil.copy(cdm_file, tmp_path)
    shutil.copytree(csv_folder, tmp_path / "csv")
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE person (person_id)")
    (tmp_path / "taken" / "results.duckdb").mkdir(parents=True)
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("check csv --cdm cdm.duckdb", "Cannot read csv: Is a directory"),
        ("check cdm.duckdb --cdm study.yaml", "cdm.duckdb is not UTF-8 text"),
        ("check study.yaml --cdm cmd.duckdb", "There is no file cmd.duckdb"),
        ("check study.yaml --cdm study.yaml", "study.yaml is not a DuckDB file"),
        ("check study.yaml --cdm other.db", "other.db is not a DuckDB file"),
        ("check study.yaml --cdm csv/person.csv", "give their folder"),
        ("check study.yaml --cdm mysql://me@127.0.0.1/cdm", "'mysql' is not a supported"),
        ("check study.yaml --cdm postgresql:/127.0.0.1/cdm", "nor a URL such as"),
        ("check study.yaml --cdm postgresql://127.0.0.1:port/cdm", "nor a URL such as"),
        ("check study.yaml --cdm cdm.duckdb --cdm-schema mian", "Did you mean 'main'"),
        ("run study.yaml --cdm cdm.duckdb --out study.yaml", "study.yaml is a file"),
        ("run study.yaml --cdm cdm.duckdb --out study.yaml/out", "Cannot make the folder"),
        ("run study.yaml --cdm cdm.duckdb --out taken", "results.duckdb is a folder"),
        ("run study.yaml --cdm cdm.duckdb --results csv/person.csv", "is not a DuckDB file"),
        ("run study.yaml --cdm cdm.duckdb --jobs 0", "--jobs must be 1 or more"),
        ("load csv --into csv/person.csv --replace", "is not a DuckDB file"),
        ("run study.yaml --cdm cdm.duckdb --out ~results", "Did you mean ~/"),
        ("load csv --into csv", "csv is a folder"),
        ("load vsc --into new.duckdb", "Cannot read vsc"),
        ("score cdm.duckdb --cdm cdm.duckdb", "not a model file"),
        ("score model.zip --cdm cdm.duckdb", "No such file"),
        ("score model.zip --cdm cdm.duckdb --as-of 1/2/2020", "written as 2024-01-31"),
    ],
)
def test_a_mistyped_command_changes_no_file(here, typed, expected):
    before = contents(here)
    [line] = message(command(*typed.split(), cwd=here, status=2)).splitlines()
    assert expected in line
    assert contents(here) == before


def test_an_empty_variable_counts_as_unset(here):
    names = ("CDM", "CDM_SCHEMA", "VOCAB_SCHEMA", "OUT", "JOBS", "ENGINE")
    options = {"env": {f"OMOP_ENSEMBLE_{name}": "" for name in names}, "cwd": here}
    assert "Missing option '--cdm'" in command("extract", "study.yaml", **options, status=2)
    assert "with --cdm" in command("extract", "study.yaml", "--cdm", "", **options, status=2)
    assert "with --into" in command("load", "csv", "--into", "", **options, status=2)
    command("extract", "study.yaml", "--cdm", "cdm.duckdb", **options)
    assert (here / "omop-ensemble-out" / "population.parquet").exists()


LAUGHS = "a0: &a0 [1]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (lambda: {"study.yaml": LAUGHS}, "more than 200,000 values"),
        (lambda: {"study.yaml": f"a: &a {'1' * 99_999}x\nb: [{'*a,' * 999}]"}, "characters"),
        (lambda: {"study.yaml": f"a: [{'1,' * 400_000}]"}, "more than 200,000 values"),
        (lambda: {"study.yaml": "a: &a [*a]"}, "nested more than"),
        (lambda: {"set.json": f"[{'[],' * 10_000_000}[]]"}, "more than 2,000,000 values"),
        (lambda: {"set.json": "[" * 100_000}, "nested too deeply"),
        (lambda: {"list.csv": "1\n" * 10_000_000}, "more than 500,000 lines"),
    ],
    ids=["aliases", "long alias", "values", "loop", "json values", "json nesting", "csv lines"],
)
def test_a_bomb_in_a_study_is_refused_under_a_memory_cap(tmp_path, files, expected):
    harmless = {
        "study.yaml": site.STUDY + "concepts: {a: {atlas: set.json}, b: {csv: list.csv}}",
        "set.json": '{"items": [{"concept": {"CONCEPT_ID": 1}}]}',
        "list.csv": "1",
    }
    for name, text in (harmless | files()).items():
        (tmp_path / name).write_text(text)
    check = ("check", "study.yaml", "--cdm", "cdm.duckdb")
    assert expected in command(*check, cwd=tmp_path, limits=CAPPED, status=2)


def zip_bomb(path, name, claimed_size=None):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive, archive.open(name, "w") as part:
        for _ in range(200):
            part.write(bytes(2**20))
    if claimed_size:
        packed = bytearray(path.read_bytes())
        struct.pack_into("<I", packed, packed.rindex(b"PK\x01\x02") + 24, claimed_size)
        path.write_bytes(packed)
    return path


@pytest.mark.parametrize(("claimed", "expected"), [(None, "beyond the limits"), (99, "damaged")])
def test_a_model_that_is_a_zip_bomb(tmp_path, cdm_file, claimed, expected):
    bomb = zip_bomb(tmp_path / "model.zip", "manifest.json", claimed)
    assert expected in command("score", bomb, "--cdm", cdm_file, limits=CAPPED, status=2)


def test_a_model_packed_by_a_method_without_bounds(tmp_path, cdm_file):
    with ZipFile(tmp_path / "model.zip", "w", ZIP_BZIP2) as archive:
        archive.writestr("manifest.json", "{}")
    assert "packed again" in command("score", tmp_path / "model.zip", "--cdm", cdm_file, status=2)


def test_a_cdm_that_is_a_zip_bomb(tmp_path):
    load = ("load", zip_bomb(tmp_path / "cdm.zip", "person.csv"), "--into", tmp_path / "cdm.duckdb")
    assert "more than 200 times its size" in command(*load, "--jobs", 1, limits=CAPPED, status=2)


@pytest.mark.parametrize(
    "text",
    [
        "# Exported: 2023-05-18\n11\n22\n",
        "sep=,\n11,\n22,\n",
        "11;\n22;\n",
        "```csv\nconcept_id,name\n11,a\n22,b\n```\n",
        "#,concept_id\n# 1,11\n# 2,22\n",
    ],
)
def test_remarks_and_empty_columns_in_a_concept_list(text):
    assert [item.concept for item in csv_items(LinkedText("list.csv", text), True)] == [11, 22]


def test_a_study_pasted_from_a_web_page():
    assert study_from(site.STUDY.replace(" ", "\xa0")).study == study_from(site.STUDY).study


def changed_definition(old, new):
    assert old in json.dumps(DEFINITION)
    return read_definition(LinkedText("c.json", json.dumps(DEFINITION).replace(old, new, 1)))


def test_whole_numbers_with_a_point_in_atlas_json():
    assert repr(changed_definition('"Coeff": -1', '"Coeff": -1.0')) == repr(DEFINITION)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"Days": 60', '"Days": 60.5', "Days: must be a whole number"),
        ('"PriorDays": 10', '"PriorDays": ""', "PriorDays: must be a whole number"),
        ('"Type": 2', '"Type": ""', "Type is required"),
        ('"CONCEPT_ID": 8532', '"CONCEPT_ID": null', "CONCEPT_ID is required"),
        ('"DateField": "StartDate"', '"DateField": 0', "DateField: '0' is not a valid choice"),
        ('"First": true', '"First": true, "First": false', "the key 'First' is repeated"),
        ('"Value": 18', '"Value": NaN', "NaN is not a finite number"),
        ('"ill"', r'"\u0000"', "not a character of text"),
    ],
)
def test_what_the_compiler_would_take_in_silence_is_refused(old, new, expected):
    with pytest.raises(InputError, match=expected):
        changed_definition(old, new)
