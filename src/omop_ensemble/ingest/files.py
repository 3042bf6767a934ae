"""A folder or zip of CSV or Parquet files, loaded into a database or opened as one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow as pa

from omop_ensemble.db.base import Database
from omop_ensemble.db.duck import DuckDb
from omop_ensemble.errors import InputError
from omop_ensemble.ingest.faults import locating_faults
from omop_ensemble.ingest.parts import Part, combined
from omop_ensemble.ingest.plan import Plan, columns_of, plan_tables
from omop_ensemble.ingest.sources import SourceFile, is_zip, source_files
from omop_ensemble.ingest.writer import Incoming, Loaded, Progress, write_tables

_CHEAP_CONVERSIONS = {"cast", "finite", "text", "flag"}


def load_files(
    source: Path,
    db: Database,
    schema: str | None = None,
    *,
    vocab_schema: str | None = None,
    replace: bool = False,
    progress: Progress | None = None,
) -> Loaded:
    """Loads every table or, if anything fails, none."""
    with source_files(source) as files, DuckDb() as reader:
        plan = _planned(reader, source, files)
        tables = {name: _incoming(reader, db, parts) for name, parts in plan.tables.items()}
        loaded = write_tables(tables, db, schema, vocab_schema, replace, progress)
    return Loaded(loaded.rows, plan.notes + loaded.notes)


@contextmanager
def open_files(
    source: Path, threads: int | None = None, on_note: Callable[[str], None] | None = None
) -> Iterator[Database]:
    """The files as a database that lasts as long as this is open."""
    with DuckDb(threads=threads) as db:
        db.label = str(source)
        # A zip is copied whole, so that its unpacked files are gone before a long run begins.
        with source_files(source) as files:
            plan = _planned(db, source, files)
            copied = {}
            for name, parts in plan.tables.items():
                if not is_zip(source) and all(map(_is_read_in_place, parts)):
                    _create_view(db, name, combined(parts))
                else:
                    copied[name] = _incoming(db, db, parts)
            write_tables(copied, db)
        if on_note:
            for note in plan.notes:
                on_note(note)
        yield db


def _planned(reader: Database, source: Path, files: list[SourceFile]) -> Plan:
    plan = plan_tables(reader, files)
    if not plan.tables:
        cause = "It holds no CDM table, such as person.csv or person.parquet."
        raise InputError(" ".join([f"Nothing to read in {source}.", cause, *plan.notes[:5]]))
    for table, parts in plan.tables.items():
        if len(parts) > 1 and parts[0].source.stem.startswith(table):
            _check_not_repeated(reader, parts)
    return plan


def _check_not_repeated(reader: Database, parts: list[Part]) -> None:
    """Two exports of one table, named by their dates, look like two parts of it."""
    first_rows: dict[str, Part] = {}
    for part in parts:
        with locating_faults(part):
            rows = reader.rows(f"SELECT t::VARCHAR FROM ({part.sql(reader, 'rows')} LIMIT 20) t")
        repeated = [first_rows[row] for (row,) in rows if row in first_rows]
        if 2 * len(repeated) > len(rows):
            raise InputError(
                f"{repeated[0].source.name} and {part.source.name} begin with the same rows. "
                f"If they are two exports of {part.table}, keep one."
            )
        first_rows.update((row, part) for (row,) in rows)


def _incoming(reader: Database, db: Database, parts: list[Part]) -> Incoming:
    return Incoming(columns_of(parts), partial(_insert, reader, db, parts))


def _insert(reader: Database, db: Database, parts: list[Part], target: str) -> None:
    for part in combined(parts):
        select = part.sql(reader, "rows")
        with locating_faults(part):
            if isinstance(db, DuckDb):
                db.execute(f"INSERT INTO {target} BY NAME {select}")
            else:
                columns = columns_of([part])
                batches = reader.batches(select, columns)
                db.append(target, pa.RecordBatchReader.from_batches(columns, batches))


def _is_read_in_place(part: Part) -> bool:
    """Text that must be parsed is parsed once, rather than by every query."""
    return not part.csv and all(
        field.conversion in _CHEAP_CONVERSIONS and field.stored != "BLOB" for field in part.fields
    )


def _create_view(db: Database, name: str, parts: list[Part]) -> None:
    selects = [part.sql(db, "rows") for part in parts]
    for part, select in zip(parts, selects, strict=True):
        # A bad value is reported now, with its row, and not from the middle of a study.
        counts = [f"count({db.quote(f.name)})" for f in part.fields if f.conversion == "finite"]
        if counts:
            with locating_faults(part):
                db.execute(f"SELECT {', '.join(counts)} FROM ({select})")
    db.execute(f"CREATE VIEW {db.quote(name)} AS {' UNION ALL BY NAME '.join(selects)}")
