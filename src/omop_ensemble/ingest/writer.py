"""Writes tables into a database as a CDM, all of them or none."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa

from omop_ensemble.db.base import Database, schema_among
from omop_ensemble.db.spec import VOCABULARY_TABLES, cdm_tables, nearest_version, table_schema
from omop_ensemble.errors import InputError, QueryError

# Called before each table, with its name, the tables done and the tables in all.
Progress = Callable[[str, int, int], None]

_DEFAULT_SCHEMAS = {"duckdb": "main", "postgresql": "public"}
_LOOKUP_COLUMNS = {
    "concept": ("concept_id", "concept_code"),
    "concept_ancestor": ("ancestor_concept_id", "descendant_concept_id"),
    "concept_relationship": ("concept_id_1", "concept_id_2"),
    "drug_strength": ("drug_concept_id",),
    "cohort": ("cohort_definition_id", "subject_id"),
    "visit_occurrence": ("person_id", "visit_concept_id", "visit_occurrence_id"),
}


@dataclass
class Loaded:
    rows: dict[str, int] = field(default_factory=dict)  # by table
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Incoming:
    columns: pa.Schema
    insert_into: Callable[[str], None]  # takes the table's name as SQL


def write_cdm(
    tables: Mapping[str, pa.Table | pa.RecordBatchReader],
    db: Database,
    schema: str | None = None,
    *,
    vocab_schema: str | None = None,
    replace: bool = False,
    complete: bool = False,
    progress: Progress | None = None,
) -> Loaded:
    """With `complete`, every table and column of CDM 5.4 exists afterwards."""
    given = {name.lower(): _as_specified(name.lower(), rows) for name, rows in tables.items()}
    incoming = {
        name: Incoming(rows.schema, partial(db.append, rows=rows)) for name, rows in given.items()
    }
    if complete:
        for name in filter(table_schema, cdm_tables()):
            table = incoming.get(name, Incoming(pa.schema([]), lambda _: None))
            columns = pa.unify_schemas([table_schema(name), table.columns])
            incoming[name] = Incoming(columns, table.insert_into)
    return write_tables(incoming, db, schema, vocab_schema, replace, progress)


def write_tables(
    tables: Mapping[str, Incoming],
    db: Database,
    schema: str | None = None,
    vocab_schema: str | None = None,
    replace: bool = False,
    progress: Progress | None = None,
) -> Loaded:
    loaded = Loaded()
    with db.transaction():
        clinical = _schema_to_fill(db, schema or _DEFAULT_SCHEMAS[db.dialect])
        vocabulary = _schema_to_fill(db, vocab_schema or clinical)
        homes = {name: vocabulary if name in VOCABULARY_TABLES else clinical for name in tables}
        catalog = db.catalog()
        existing = {n: catalog[home][n] for n, home in homes.items() if n in catalog.get(home, {})}
        if existing and not replace:
            raise InputError(
                f"{db.label} already has the tables {', '.join(existing)}. Nothing was changed. "
                "Give --replace to overwrite them, or load into another schema."
            )
        for done, (name, table) in enumerate(tables.items()):
            if progress:
                progress(name, done, len(tables))
            if name in existing:
                _drop(db, name, existing[name].sql)
            loaded.rows[name] = _write(db, db.quote(homes[name], name), name, table)
    return loaded


def _stored_columns(name: str, given: pa.Schema) -> pa.Schema:
    """The given columns, and the optional ones that the nearest CDM version adds.

    An absent required column stays absent: as NULLs, it would pass for a table with no events.
    """
    spec = cdm_tables().get(name)
    if not spec:
        return given
    specified = table_schema(name, nearest_version(name, given.names))
    kept = [f for f in specified if f.name in given.names or not spec[f.name].required]
    return pa.unify_schemas([pa.schema(kept), given])


def _as_specified(name: str, rows: pa.Table | pa.RecordBatchReader) -> pa.RecordBatchReader:
    """Arrow's cast refuses to round, where a database's would."""
    spec = cdm_tables().get(name, {})
    columns = [(f.name, spec[f.name].type if f.name in spec else f.type) for f in rows.schema]
    reader = rows.to_reader(250_000) if isinstance(rows, pa.Table) else rows
    return reader.cast(pa.schema(columns))


def _schema_to_fill(db: Database, name: str) -> str:
    stored = [
        schema
        for (schema,) in db.rows(
            "SELECT schema_name FROM information_schema.schemata "
            "WHERE catalog_name = current_database()"
        )
    ]
    if schema := schema_among(stored, name):
        return schema
    # Only if absent: on Postgres, even IF NOT EXISTS needs the right to create schemas.
    db.execute(f"CREATE SCHEMA {db.quote(name.lower())}")
    return name.lower()


def _drop(db: Database, name: str, table: str) -> None:
    try:
        db.execute(f"DROP TABLE {table}")  # without CASCADE: what depends on it is not ours
    except QueryError as error:
        raise InputError(f"Cannot replace {name}, so nothing was changed: {error.cause}") from None


def _write(db: Database, target: str, name: str, table: Incoming) -> int:
    columns = _stored_columns(name, table.columns)
    db.execute(f"CREATE TABLE {target} ({db.column_definitions(columns)})")
    table.insert_into(target)
    count = db.scalar(f"SELECT count(*) FROM {target}")
    if db.dialect == "postgresql":  # DuckDB scans faster than it would look up
        usual = ("person_id", f"{name.partition('_')[0]}_concept_id")
        for column in _LOOKUP_COLUMNS.get(name, () if name in VOCABULARY_TABLES else usual):
            if column in columns.names:
                db.execute(f"CREATE INDEX ON {target} ({column})")
    db.analyze(target)
    return count
