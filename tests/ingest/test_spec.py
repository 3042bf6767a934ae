import csv
import gzip

import pytest

from omop_ensemble.db.spec import VERSIONS, cdm_tables, nearest_version, table_schema


@pytest.mark.parametrize("version", ["5.3", "5.4"])
def test_columns_are_the_official_ones(shared_data, version):
    path = shared_data / "cdm_spec" / f"OMOP_CDMv{version}_Field_Level.csv"
    official = {}
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for row in csv.DictReader(file):
            table, column = row["cdmTableName"].lower(), row["cdmFieldName"].lower().strip('"')
            official.setdefault(table, []).append(column)
            if row["isRequired"] == "No":
                assert not cdm_tables()[table][column].required
    assert {table: table_schema(table, version).names for table in official} == official


def test_5_0_is_what_synpuf_has(shared_data):
    headers = {}
    for path in (shared_data / "synpuf_1k").glob("*.csv.gz"):
        with gzip.open(path, "rt") as file:
            headers[path.name.split(".")[0]] = file.readline().strip().lower().split(",")
    assert {table: table_schema(table, "5.0").names for table in headers} == headers
    assert nearest_version("person", headers["person"]) == "5.0"


def test_a_required_column_is_in_every_version_of_its_table():
    for table, columns in cdm_tables().items():
        versions = {version for version in VERSIONS if table_schema(table, version)}
        assert all(c.positions.keys() == versions for c in columns.values() if c.required)


def test_a_renamed_column_knows_its_other_name():
    visit = cdm_tables()["visit_occurrence"]
    assert visit["discharge_to_concept_id"].other_names == ("discharged_to_concept_id",)
    assert visit["discharged_to_concept_id"].other_names == ("discharge_to_concept_id",)
