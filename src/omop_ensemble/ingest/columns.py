"""What the CDM's specification says about a file's columns."""

import re
from collections.abc import Collection, Sequence
from functools import cache

import pyarrow as pa

from omop_ensemble.db.spec import VERSIONS, cdm_tables, table_schema

Rows = Sequence[Sequence[str]]

PERSON_COLUMNS = {"person_id", "subject_id"}
# How databases, R and pandas write a missing number or date.
MISSING = ("", "NULL", "\\N", "NA", "NAN", "NAT")


def plain_name(name: str) -> str:
    """`Person ID` and `PERSON_ID` are both `person_id`."""
    return re.sub(r"\W+", "_", name.lower()).strip("_")


@cache
def known_types() -> dict[str, pa.DataType]:
    """The columns whose name means the same type wherever the CDM has it."""
    types: dict[str, set[pa.DataType]] = {}
    for table in cdm_tables().values():
        for column in table.values():
            types.setdefault(column.name, set()).add(column.type)
    return {name: found.pop() for name, found in types.items() if len(found) == 1}


def specified_type(table: str, column: str) -> pa.DataType | None:
    spec = cdm_tables().get(table)
    if spec is None:
        return known_types().get(column)
    return spec[column].type if column in spec else None


def table_with(columns: Collection[str]) -> str | None:
    """The CDM table whose required columns are all here, and make up most of these."""
    for name, spec in cdm_tables().items():
        required = {column.name for column in spec.values() if column.required}
        if required <= set(columns) and 2 * len(spec.keys() & set(columns)) > len(columns):
            return name
    return None


def versions_fitting(table: str, rows: Rows) -> list[str]:
    """The versions, oldest first, in whose column order rows without a header could be."""
    return [
        version
        for version in VERSIONS
        if len(schema := table_schema(table, version)) == len(rows[0])
        and all(map(_could_be, schema.types, zip(*rows, strict=True), strict=True))
    ]


def certain_order(table: str, versions: Sequence[str]) -> list[str] | None:
    """The newest version's columns, unless another version means something else by a position."""
    orders = [table_schema(table, version).names for version in versions]
    meanings = {tuple(_meaning(table, column) for column in order) for order in orders}
    return orders[-1] if len(meanings) == 1 else None


def _meaning(table: str, column: str) -> str:
    # CDM 5.0 has a time of day where later versions have a datetime.
    name = min((column, *cdm_tables()[table][column].other_names))
    return name.replace("time_of_birth", "birth_time").replace("_datetime", "_time")


def _could_be(kind: pa.DataType, values: Sequence[str]) -> bool:
    """By most of the values, so that one bad value is later reported as such."""
    if kind == pa.string():
        return True
    shape = r"\d{4}" if pa.types.is_temporal(kind) else r"^[-+]?[\d.,]+([eE][-+]?\d+)?$"
    filled = [v.strip() for v in values if v.strip().upper() not in MISSING]
    return 2 * sum(bool(re.search(shape, value)) for value in filled) >= len(filled)
