"""The CDM's tables and columns.

The names, types and positions in `cdm_columns.csv` are those of OHDSI's Common Data Model
(github.com/OHDSI/CommonDataModel, Apache-2.0).
"""

import csv
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pyarrow as pa

# Every integer is 64 bits wide: sites outgrow the specification's 32.
ARROW_TYPES = {
    "integer": pa.int64(),
    "float": pa.float64(),
    "date": pa.date32(),
    "datetime": pa.timestamp("us"),
    "text": pa.string(),
}
# Oldest first. Today's 5.3 orders condition_occurrence differently from the release 5.3.1.
VERSIONS = ("5.0", "5.1", "5.2", "5.3.1", "5.3", "5.4")
VOCABULARY_TABLES = frozenset(
    {
        "concept",
        "concept_ancestor",
        "concept_class",
        "concept_relationship",
        "concept_synonym",
        "domain",
        "drug_strength",
        "relationship",
        "source_to_concept_map",
        "vocabulary",
    }
)


@dataclass(frozen=True)
class Column:
    name: str
    type: pa.DataType
    required: bool  # in every version
    positions: Mapping[str, int]  # by CDM version, counted from 1
    other_names: tuple[str, ...]  # what other versions call it


@cache
def cdm_tables() -> dict[str, dict[str, Column]]:
    """Every column of any supported version, by table and name."""
    tables: dict[str, dict[str, Column]] = {}
    with Path(__file__).with_name("cdm_columns.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    former = {(row["table"], row["renamed_to"]): row["column"] for row in rows}
    for row in rows:
        table, name = row["table"], row["column"]
        positions = {v: int(row[f"position_{v}"]) for v in VERSIONS if row[f"position_{v}"]}
        other_names = tuple(filter(None, (row["renamed_to"], former.get((table, name)))))
        tables.setdefault(table, {})[name] = Column(
            name, ARROW_TYPES[row["type"]], row["required"] == "yes", positions, other_names
        )
    return tables


@cache
def table_schema(table: str, version: str = "5.4") -> pa.Schema:
    """The table's columns in one version, in that version's order."""
    columns = [column for column in cdm_tables()[table].values() if version in column.positions]
    columns.sort(key=lambda column: column.positions[version])
    return pa.schema([(column.name, column.type) for column in columns])


def nearest_version(table: str, columns: Collection[str]) -> str:
    """The newest of the versions in which the table has the most of these columns."""
    shared = {v: len(set(columns) & set(table_schema(table, v).names)) for v in VERSIONS}
    return max(reversed(VERSIONS), key=shared.__getitem__)
