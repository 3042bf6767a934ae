"""Which files make up which table."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath

import pyarrow as pa

from omop_ensemble.db.base import Database
from omop_ensemble.db.spec import VERSIONS, cdm_tables
from omop_ensemble.errors import InputError
from omop_ensemble.ingest.columns import (
    PERSON_COLUMNS,
    certain_order,
    plain_name,
    table_with,
    versions_fitting,
)
from omop_ensemble.ingest.csv_file import CsvFile, inspect_csv
from omop_ensemble.ingest.parts import Part, csv_part, parquet_columns, parquet_part
from omop_ensemble.ingest.sources import SourceFile

_NUMBERED = re.compile(r"(\D+?)_?(?:part|chunk)?_?\d[\d_]*(?:of[\d_]+)?")
_SHARD = re.compile(r"(part|chunk|data)_?\d.*|[\d_]+")


@dataclass(frozen=True)
class Plan:
    tables: dict[str, list[Part]]
    notes: list[str]


@dataclass(frozen=True)
class _Found:
    source: SourceFile
    csv: CsvFile | None
    parquet: list[tuple[str, str, str]]

    @property
    def names(self) -> list[str]:
        return self.csv.names if self.csv else [name for name, _, _ in self.parquet]


def plan_tables(db: Database, files: list[SourceFile]) -> Plan:
    notes: list[str] = []
    named = _by_name(db, files, notes)
    tables: dict[str, list[_Found]] = {}
    for name, found in named.items():
        if table := _table_for(name, named, notes):
            _check_is_one_table(table, [file.source for file in found])
            tables[table] = found
    versions = _versions_of_headerless(tables)
    parts = {t: [_part(t, file, versions, notes) for file in tables[t]] for t in tables}
    for table, its_parts in parts.items():
        notes += [note for part in its_parts for note in part.notes]
        notes += _column_notes(table, its_parts)
    return Plan(parts, list(dict.fromkeys(notes)))


def columns_of(parts: list[Part]) -> pa.Schema:
    columns: dict[str, pa.DataType] = {}
    for part in parts:
        for field in part.fields:
            if columns.setdefault(field.name, field.type) != field.type:
                raise InputError(
                    f"{part.source.name} gives the column {field.name} another type than "
                    f"{parts[0].source.name} does. Export them alike."
                )
    return pa.schema(columns)


def _by_name(db: Database, files: list[SourceFile], notes: list[str]) -> dict[str, list[_Found]]:
    named = defaultdict(list)
    for file in files:
        if not file.is_data:
            notes.append(f"Passed over {file.name}: it is not CSV or Parquet.")
        elif file.is_parquet:
            named[_place(file)[0]].append(_Found(file, None, parquet_columns(db, file)))
        elif csv := inspect_csv(file):
            named[_place(file)[0]].append(_Found(file, csv, []))
        else:
            notes.append(f"Passed over {file.name}: it is empty.")
    return named


def _place(file: SourceFile) -> tuple[str, PurePosixPath | None]:
    """The name that a file's path gives its table and, if it is one of several, their folder."""
    stem = plain_name(file.stem)
    if stem in cdm_tables():
        return stem, None
    numbered = _NUMBERED.fullmatch(stem)
    # cohort_1 and cohort_2 are two cohorts, not two halves.
    if numbered and numbered[1] in cdm_tables().keys() - {"cohort"}:
        return numbered[1], file.name.parent
    for folder in file.name.parents:
        if folder.name and "=" not in folder.name:
            name = plain_name(SourceFile(folder, file.path).stem)
            if _SHARD.fullmatch(stem) or (name in cdm_tables() and file.is_parquet):
                return name, folder
            break
    return stem, None


def _table_for(name: str, named: dict[str, list[_Found]], notes: list[str]) -> str | None:
    if name in cdm_tables():
        return name
    first = named[name][0]
    shown = _place(first.source)[1] or first.source.name
    is_readme = first.csv and first.csv.above and ".txt" in first.source.name.name.lower()
    columns = [] if is_readme else first.names
    table = table_with(columns)
    if table and table != "cohort" and table not in named:
        rivals = [other for other in named if table_with(named[other][0].names) == table]
        if len(rivals) > 1:
            raise InputError(
                f"{' and '.join(rivals[:2])} both have the columns of the table {table}. "
                f"Name the right one {table}, or name them {table}_1 and {table}_2 to join them."
            )
        notes.append(f"Read {shown} as {table}, whose columns it has.")
        return table
    if name and PERSON_COLUMNS & set(columns):
        notes.append(f"Read {shown} as the site's own table {name}.")
        return name
    notes.append(f"Passed over {shown}: it is not a CDM table and has no person_id or subject_id.")
    return None


def _check_is_one_table(table: str, files: list[SourceFile]) -> None:
    """A copy beside the original would double every row."""
    seen: dict[PurePosixPath, SourceFile] = {}
    first, home = files[0], _place(files[0])[1]
    for file in files:
        twin = seen.setdefault(file.name.parent / file.stem, file)
        belongs = home and _place(file)[1] == home and file.is_parquet == first.is_parquet
        if twin is not file or not (file is first or belongs):
            raise InputError(
                f"Both {(first if twin is file else twin).name} and {file.name} hold the table "
                f"{table}. Keep one or, if they are parts of it, name them {table}_1, {table}_2 "
                "and so on in one folder."
            )


def _versions_of_headerless(tables: dict[str, list[_Found]]) -> set[str]:
    """One export has one version, so each file's width says something about the others."""
    versions = set(VERSIONS)
    for table, found in tables.items():
        for file in found:
            if file.csv and not file.csv.header and file.csv.sample:
                versions &= set(versions_fitting(table, file.csv.sample))
    return versions


def _part(table: str, file: _Found, versions: set[str], notes: list[str]) -> Part:
    if not file.csv:
        return parquet_part(file.source, table, file.parquet)
    if file.csv.header:
        return csv_part(file.csv, table, file.names)
    name = file.source.name
    if "\0" in file.csv.lines[0]:
        raise InputError(f"{name} is not UTF-8 text. Save it as CSV in UTF-8.")
    known = table in cdm_tables() and file.csv.sample
    fitting = versions_fitting(table, file.csv.sample) if known else []
    fitting = [version for version in fitting if version in versions] or fitting
    order = certain_order(table, fitting)
    if not order:
        cause = (
            f"could be in the order of CDM {' or '.join(fitting)}"
            if fitting
            else f"are not those of {table} in any CDM version"
        )
        raise InputError(
            f"{name} has no header with the CDM's column names, and its columns {cause}. "
            "Add a first line that names them."
        )
    notes.append(f"{table}: no header, so read in the column order of CDM {fitting[-1]}.")
    return csv_part(file.csv, table, order)


def _column_notes(table: str, parts: list[Part]) -> list[str]:
    spec, given = cdm_tables().get(table), columns_of(parts).names
    if spec is None:
        return []
    required = {name for name, column in spec.items() if column.required}
    for part in parts:
        names = {field.name for field in part.fields}
        if not names & spec.keys():
            raise InputError(f"{part.source.name} has none of the columns of the table {table}.")
        if lacking := sorted(required.intersection(given) - names):
            raise InputError(
                f"{part.source.name} lacks {', '.join(lacking)}, which the other files of "
                f"{table} have. Export them alike."
            )
    notes = []
    if extra := [name for name in given if name not in spec]:
        notes.append(f"{table}: kept {', '.join(extra)}, which the CDM does not have.")
    if absent := sorted(required - set(given)):
        notes.append(f"{table} lacks {', '.join(absent)}, which the CDM requires.")
    return notes
