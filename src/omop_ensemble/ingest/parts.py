"""One file of a table, as SQL that gives its rows typed by the specification."""

import glob
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

import pyarrow as pa

from omop_ensemble.db.base import Database
from omop_ensemble.db.spec import cdm_tables
from omop_ensemble.db.templates import render
from omop_ensemble.errors import InputError, QueryError
from omop_ensemble.ingest.columns import MISSING, plain_name, specified_type
from omop_ensemble.ingest.csv_file import MAX_ROW_BYTES, CsvFile
from omop_ensemble.ingest.sources import SourceFile

_EXACT_INTEGERS = re.compile("U?(TINYINT|SMALLINT|INTEGER)|BIGINT")
_KEPT_TYPES = {
    "BOOLEAN": pa.bool_(),
    "DOUBLE": pa.float64(),
    "FLOAT": pa.float64(),
    "DATE": pa.date32(),
}


@dataclass(frozen=True)
class Field:
    name: str
    raw: str  # its value in the file, as SQL
    stored: str  # DuckDB's name for the type of that value
    type: pa.DataType

    @property
    def conversion(self) -> str:
        """The branch of `parsed` in sql/ingest/values.sql."""
        if self.type == pa.string():
            return "flag" if self.name in {"standard_concept", "invalid_reason"} else "text"
        held = _natural_type(self.stored)
        if pa.types.is_temporal(self.type):
            return "cast" if pa.types.is_temporal(held) else "time"
        if self.type == pa.float64() and self.stored == "DOUBLE":
            return "finite"
        if self.stored != "FLOAT" and held in (self.type, pa.int64()):
            return "cast"
        return "integer" if self.type == pa.int64() else "number"


@dataclass(frozen=True)
class Part:
    source: SourceFile
    table: str
    fields: list[Field]
    csv: CsvFile | None = None
    width: int = 0  # of a CSV file's rows
    slash_dates: str | None = None  # the order of 01/02/2024, where the file shows it
    decimal_comma: bool = False
    notes: list[str] = field(default_factory=list)
    members: list[Part] = field(default_factory=list)  # if it stands for several files

    @property
    def quoting(self) -> bool:
        return self.csv is not None and self.csv.has_quoting(self.table)

    @property
    def holds_prose(self) -> bool:
        """Whether a text of many lines and commas is to be expected."""
        return self.table != "concept" and (
            self.table == "note" or "person_id" not in cdm_tables().get(self.table, ())
        )

    def sql(self, db: Database, template: str, **values: object) -> str:
        return render(
            db,
            f"ingest/{template}.sql",
            part=self,
            paths=[_path_literal(db, part.source) for part in self.members or [self]],
            missing=", ".join(map(db.literal, MISSING)),
            max_row_bytes=MAX_ROW_BYTES,
            **values,
        )


def csv_part(file: CsvFile, table: str, names: Sequence[str]) -> Part:
    columns = [(name, f"c{i}", "VARCHAR") for i, name in enumerate(names)]
    fields = _fields(file.source, table, columns)

    def sampled(*conversions: str) -> str:
        positions = [names.index(f.name) for f in fields if f.conversion in conversions]
        return "\n".join(row[i].strip() for row in file.sample for i in positions)

    notes = []
    if any(re.match(r'"?-?\d+"?' + re.escape(file.separator), line) for line in file.above):
        raise InputError(f"{file.source.name} has rows above its header. Put the header first.")
    if any(line.strip(file.separator + " ") for line in file.above):
        notes.append(f"{file.source.name}: passed over the lines above line {file.skip}.")
    if any(row[i] for i, name in enumerate(names) if not name for row in file.sample):
        notes.append(f"{file.source.name}: passed over a column that has no name.")
    # 1,234 alone could be a thousand.
    comma = file.separator != "," and re.search(r"\d,(\d\d?|\d{4,})$", sampled("number"), re.M)
    order = _slash_order(sampled("time"))
    return Part(file.source, table, fields, file, len(names), order, bool(comma), notes)


def parquet_columns(db: Database, source: SourceFile) -> list[tuple[str, str, str]]:
    """The plain name, SQL and type of each column, and of each `name=value` folder above."""
    scan = f"read_parquet({_path_literal(db, source)}, hive_partitioning = false)"
    try:
        described = db.rows(f"DESCRIBE FROM {scan}")
    except QueryError:
        raise InputError(f"{source.name} is damaged, or is not Parquet. Export it again.") from None
    columns = [(plain_name(name), f"file.{db.quote(name)}", kind) for name, kind, *_ in described]
    for folder in source.name.parent.parts:
        key, _, value = folder.partition("=")
        if value and all(plain_name(key) != name for name, _, _ in columns):
            text = "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            columns.append((plain_name(key), db.literal(text), "VARCHAR"))
    return columns


def parquet_part(source: SourceFile, table: str, columns: list[tuple[str, str, str]]) -> Part:
    fields = _fields(source, table, columns)
    zoned = [f.name for f in fields if re.match("TIMESTAMP(TZ| WITH TIME)", f.stored)]
    notes = [f"{table}: read {', '.join(zoned)} in UTC."] if zoned else []
    return Part(source, table, fields, notes=notes)


def combined(parts: list[Part]) -> list[Part]:
    """Parquet files with the same columns as one part: a statement for each would be slow."""
    if parts[0].csv:
        return parts
    alike = defaultdict(list)
    for part in parts:
        key = tuple((f.name, f.stored, f.raw.startswith("file.") and f.raw) for f in part.fields)
        alike[key].append(part)
    return [
        replace(
            members[0],
            members=members,
            fields=[_per_file(same) for same in zip(*(m.fields for m in members), strict=True)],
        )
        for members in alike.values()
    ]


def _per_file(fields: Sequence[Field]) -> Field:
    """A value that comes from a folder's name differs from file to file."""
    values = [field.raw for field in fields]
    if len(set(values)) == 1:
        return fields[0]
    return replace(fields[0], raw=f"[{', '.join(values)}][file_index::BIGINT + 1]")


def _fields(source: SourceFile, table: str, columns: list[tuple[str, str, str]]) -> list[Field]:
    fields: dict[str, Field] = {}
    for name, raw, stored in columns:
        if name in fields:
            raise InputError(f"{source.name} has two columns named {name}. Remove one.")
        if name:
            kind = specified_type(table, name) or _natural_type(stored)
            fields[name] = Field(name, raw, stored, kind)
    return list(fields.values())


def _natural_type(stored: str) -> pa.DataType:
    if _EXACT_INTEGERS.fullmatch(stored):
        return pa.int64()
    if stored.endswith("]"):
        return pa.string()
    if stored.startswith("DECIMAL"):
        return pa.float64()
    if stored.startswith("TIMESTAMP"):
        return pa.timestamp("us")
    return _KEPT_TYPES.get(stored, pa.string())


def _slash_order(dates: str) -> str | None:
    pairs = re.findall(r"^(\d\d?)/(\d\d?)/\d{4}", dates, re.M)
    day_first = any(int(first) > 12 for first, _ in pairs)
    month_first = any(int(second) > 12 for _, second in pairs)
    if day_first == month_first:
        return None
    return "%d/%m/%Y" if day_first else "%m/%d/%Y"


def _path_literal(db: Database, source: SourceFile) -> str:
    # DuckDB takes a path for a pattern.
    return db.literal(glob.escape(str(source.path.absolute())))
