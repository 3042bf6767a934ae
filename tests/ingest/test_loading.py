"""Writing into a database, on each engine."""

import csv
import gzip
import signal
import subprocess
import sys
from datetime import date

import pyarrow as pa
import pyarrow.parquet
import pytest

from omop_ensemble.db.cdm import Cdm
from omop_ensemble.db.connect import open_database
from omop_ensemble.db.spec import table_schema
from omop_ensemble.errors import CdmError, InputError
from omop_ensemble.ingest import load_files, open_files, write_cdm
from tests.support.cdm import people

IDS = [-5, 0, 9223298823261397046, 9223298823261397047]
DEATHS = "person_id,death_date\n" + "".join(f"{person},20080131\n" for person in IDS)


@pytest.fixture
def db(address):
    with open_database(address, writable=True, threads=1) as db:
        yield db


def contents(db):
    return {
        (schema, name): db.rows(f"SELECT * FROM {table.sql} ORDER BY 1")
        for schema, tables in db.catalog().items()
        for name, table in tables.items()
    }


def test_a_load_is_typed_exact_and_adds_no_table(db, export):
    steps = []
    source = export.write({"death.csv": DEATHS})
    assert load_files(source, db, progress=lambda *step: steps.append(step)).rows == {"death": 4}
    assert list(contents(db).values()) == [[(p, date(2008, 1, 31), *[None] * 5) for p in IDS]]
    assert steps == [("death", 0, 1)]


def test_text_stays_text(db, export):
    names = ["'; --", "%s :x {{", "\\.", "\\N", '"', "a\\", "<script>"]
    rows = "".join(f"{number}\t{name}\n" for number, name in enumerate(names))
    load_files(export.write({"CONCEPT.csv": "concept_id\tconcept_name\n" + rows}), db)
    assert db.rows("SELECT concept_name FROM concept ORDER BY concept_id") == [(n,) for n in names]


def test_a_required_column_is_not_made_up(db, export):
    loaded = load_files(export.write({"person.csv": "person_id,gender_concept_id\n1,8507"}), db)
    assert "year_of_birth" in loaded.notes[0]
    with pytest.raises(CdmError, match="lacks the column year_of_birth"):
        Cdm(db).table("person", "year_of_birth")


def test_complete_gives_every_table_of_5_4(db):
    loaded = write_cdm(people(1, 2), db, "cdm", vocab_schema="vocab", complete=True)
    tables = db.catalog()["cdm"] | db.catalog()["vocab"]
    assert len(tables) == 39
    assert all(list(table.columns) == table_schema(name).names for name, table in tables.items())
    assert "concept" in db.catalog()["vocab"]
    assert (loaded.rows["person"], loaded.rows["death"]) == (2, 0)


def test_arrow_values_are_not_rounded(db):
    with pytest.raises(Exception, match="truncated"):
        write_cdm({"person": pa.table({"person_id": [1.5]})}, db)
    assert contents(db) == {}


def test_only_replace_overwrites_and_only_the_given_tables(db):
    write_cdm(people(1, 2), db)
    only_person = {"person": people(3)["person"]}
    with pytest.raises(InputError, match="already has the tables person"):
        write_cdm(only_person, db)
    write_cdm(only_person, db, replace=True)
    assert db.rows("SELECT person_id FROM person") == [(3,)]
    assert db.scalar("SELECT count(*) FROM observation_period") == 2


def test_a_view_is_not_replaced(db):
    db.execute("CREATE VIEW person AS SELECT 1 AS person_id")
    with pytest.raises(InputError, match="Cannot replace person"):
        write_cdm(people(1), db, replace=True)


def test_a_failed_load_changes_nothing(db, export):
    write_cdm(people(1, 2), db)
    before = contents(db)
    source = export.write({"death.csv": DEATHS, "person.csv": "person_id,year_of_birth\n1,19.5"})
    with pytest.raises(InputError, match=r"person\.csv, line 2, column year_of_birth"):
        load_files(source, db, replace=True)
    assert contents(db) == before


def test_a_killed_load_changes_nothing(address, export):
    with open_database(address, writable=True) as db:
        write_cdm(people(1, 2), db)
        before = contents(db)
    source = export.write({"person.csv": "person_id\n7", "specimen.csv": "person_id\n7"})
    script = """
import os, pathlib, sys
from omop_ensemble.db.connect import open_database
from omop_ensemble.ingest import load_files
def die_after_person(table, done, total):
    if done: os.kill(os.getpid(), 9)
db = open_database(sys.argv[1], writable=True)
load_files(pathlib.Path(sys.argv[2]), db, replace=True, progress=die_after_person)
"""
    killed = subprocess.run([sys.executable, "-c", script, address, source])
    assert killed.returncode == -signal.SIGKILL
    with open_database(address, writable=True) as db:
        assert contents(db) == before
        assert load_files(source, db, replace=True).rows["person"] == 1


def test_postgres_gets_indexes_and_statistics(postgres):
    with open_database(postgres.new_database()) as db:
        write_cdm(people(1, 2), db)
        assert "(person_id)" in db.scalar(
            "SELECT indexdef FROM pg_indexes WHERE tablename='person'"
        )
        assert db.scalar("SELECT count(*) FROM pg_stats WHERE tablename = 'person'") == 18


def test_postgres_cannot_hold_a_nul(postgres, export):
    source = export.write({"death.csv": "person_id,cause_source_value\n1,a\0b\n"})
    with open_database(postgres.new_database()) as db, pytest.raises(InputError, match="line 2"):
        load_files(source, db)


def test_synpuf_loads_as_python_reads_it(db, shared_data):
    loaded = load_files(shared_data / "synpuf_1k", db)
    for path in (shared_data / "synpuf_1k").glob("*.csv.gz"):
        with gzip.open(path, "rt") as file:
            assert loaded.rows[path.name.split(".")[0]] == sum(1 for _ in file) - 1
    with gzip.open(shared_data / "synpuf_1k" / "drug_era.csv.gz", "rt") as file:
        eras = [(int(row[1]), date.fromisoformat(row[3])) for row in list(csv.reader(file))[1:]]
    assert sorted(db.rows("SELECT person_id, drug_era_start_date FROM drug_era")) == sorted(eras)
    assert len(loaded.notes) == 1  # the readme: every column is one of CDM 5.0


def test_vitaldb_loads_as_arrow_reads_it(db, shared_data):
    loaded = load_files(shared_data / "vitaldb", db)
    for path in (shared_data / "vitaldb").glob("*.parquet"):
        assert loaded.rows[path.stem] == pyarrow.parquet.read_metadata(path).num_rows
    stored = pyarrow.parquet.read_table(shared_data / "vitaldb" / "measurement.parquet")
    columns = ", ".join(stored.column_names)
    found = db.read(f"SELECT {columns} FROM measurement ORDER BY 1", stored.schema)
    assert found.equals(stored.sort_by(stored.column_names[0]))


def test_athena_loads_into_an_existing_cdm(db, shared_data):
    write_cdm(people(1), db)
    load_files(shared_data / "athena_sample", db)
    lines = (shared_data / "athena_sample" / "CONCEPT.csv").read_text("utf-8").splitlines()
    names = sorted((line.split("\t")[1],) for line in lines[1:])
    assert sorted(db.rows("SELECT concept_name FROM concept")) == names
    assert db.scalar("SELECT count(*) FROM person") == 1


def test_the_synthea_zips_hold_the_same(db, shared_data):
    from_csv = load_files(shared_data / "synthea27nj" / "Synthea27Nj_5.4.zip", db)
    with open_files(shared_data / "synthea27nj" / "Synthea27NjParquet_5.4.zip") as parquet:
        assert len(from_csv.rows) == len(parquet.catalog()["main"]) == 39
        for name in from_csv.rows:
            # The Parquet files themselves spell codes such as 26929004 as 26929004.0.
            codes = ("_source_value", "lot_number")
            schema = pa.schema(f for f in table_schema(name) if not f.name.endswith(codes))
            sql = f"SELECT {', '.join(map(db.quote, schema.names))} FROM {name}"
            order = [(column, "ascending") for column in schema.names]
            loaded, opened = (each.read(sql, schema).sort_by(order) for each in (db, parquet))
            assert loaded.equals(opened), name
