"""What every engine offers. All SQL runs through a `Database`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, ClassVar, Self

import pyarrow as pa

from omop_ensemble.errors import CdmError, QueryError

SQL_TYPES = {
    pa.bool_(): "BOOLEAN",
    pa.int8(): "SMALLINT",
    pa.int32(): "INTEGER",
    pa.int64(): "BIGINT",
    pa.float32(): "REAL",
    pa.float64(): "DOUBLE PRECISION",
    pa.date32(): "DATE",
    pa.timestamp("us"): "TIMESTAMP",
    pa.string(): "VARCHAR",
}


@dataclass(frozen=True)
class StoredColumn:
    sql: str  # its quoted name
    type: str  # as the engine names it, in upper case


@dataclass(frozen=True)
class StoredTable:
    sql: str  # its quoted, qualified name
    columns: Mapping[str, StoredColumn]  # by lower-case name, in stored order


Catalog = Mapping[str, Mapping[str, StoredTable]]


class Database(ABC):
    """One session. Temporary tables live as long as it does."""

    dialect: ClassVar[str]  # as OHDSI's SqlRender names it
    has_transactions: ClassVar[bool] = True
    label: str  # says where this is, without any password

    @abstractmethod
    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """Runs one statement; for small results."""

    @abstractmethod
    def batches(self, sql: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        """Streams a large result, whose columns are those of `schema` in order."""

    @abstractmethod
    def append(self, table: str, rows: pa.Table | pa.RecordBatchReader) -> None:
        """Inserts in bulk, matching columns by name."""

    @abstractmethod
    def column_names(self, table: str) -> list[str]: ...

    @abstractmethod
    def claim(self, name: str, *, wait: bool = False) -> bool:
        """Takes a named lock, if it is free, until `release` or the session's end."""

    @abstractmethod
    def release(self, name: str) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def catalog(self) -> Catalog:
        """Tables and views by schema (as stored) and lower-case name."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def execute(self, sql: str) -> None:
        self.rows(sql)

    def scalar(self, sql: str) -> Any:
        return self.rows(sql)[0][0]

    def read(self, sql: str, schema: pa.Schema) -> pa.Table:
        batches = list(self.batches(sql, schema))
        return pa.Table.from_batches(batches, schema) if batches else schema.empty_table()

    def quote(self, *names: str) -> str:
        """A name, or the parts of a qualified one, as SQL."""
        return ".".join('"' + name.replace('"', '""') + '"' for name in names)

    def literal(self, value: str | float | date | None) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, datetime):
            return f"TIMESTAMP '{value.isoformat(' ')}'"
        if isinstance(value, date):
            return f"DATE '{value.isoformat()}'"
        if isinstance(value, str):
            return "'" + value.replace("\0", "").replace("'", "''") + "'"
        return str(value)

    def sql_type(self, arrow_type: pa.DataType) -> str:
        return SQL_TYPES[arrow_type]

    def column_definitions(self, schema: pa.Schema) -> str:
        return ", ".join(f"{self.quote(f.name)} {self.sql_type(f.type)}" for f in schema)

    def create_table(self, table: str, columns: pa.Schema) -> None:
        """Makes a table of the results schema, unless it is there."""
        self.execute(f"CREATE TABLE IF NOT EXISTS {table} ({self.column_definitions(columns)})")

    def update_run(self, table: str, run_id: str, values: Mapping[str, str], where: str) -> None:
        """Sets columns to these SQL values, in those of the run's rows that meet the condition."""
        changes = ", ".join(f"{column} = {value}" for column, value in values.items())
        self.execute(
            f"UPDATE {table} SET {changes} WHERE run_id = {self.literal(run_id)} AND {where}"
        )

    def take_back_run(self, table: str, run_id: str) -> None:  # noqa: B027 - a rollback does it
        """Removes the rows that a failed run has left."""

    def create_temp(self, name: str, select: str) -> None:
        self.execute(f"CREATE TEMPORARY TABLE {name} AS {select}")
        self.analyze(name)

    def upload_temp(self, name: str, rows: pa.Table) -> None:
        self.execute(f"CREATE TEMPORARY TABLE {name} ({self.column_definitions(rows.schema)})")
        self.append(name, rows)
        self.analyze(name)

    @abstractmethod
    def drop_temp(self, name: str) -> None:
        """Does nothing where there is no such table."""

    def identity(self) -> str:
        """The same text for the same database, whoever connects."""
        return self.label

    def analyze(self, table: str) -> None:  # noqa: B027 - most engines keep their own statistics
        """Tells the planner about a table that has just been filled."""

    def limit_memory(self, megabytes: int) -> None:  # noqa: B027 - a server has its own memory
        """Has an engine inside this process spill to disk rather than grow."""

    def check_temp_allowed(self) -> None:  # noqa: B027 - only a server can forbid it
        """Refuses a session that cannot make temporary tables."""

    def has_schema(self, name: str) -> bool:
        sql = f"SELECT 1 FROM pg_catalog.pg_namespace WHERE nspname = {self.literal(name)}"
        return bool(self.rows(sql))

    def _catalog_from(self, sql: str) -> Catalog:
        """`sql` gives the schema, table, name and type of each column, in stored order."""
        columns: dict[tuple[str, str], dict[str, StoredColumn]] = {}
        for schema, table, name, kind in self.rows(sql):
            stored = StoredColumn(self.quote(name), kind.upper())
            columns.setdefault((schema, table), {})[name.lower()] = stored
        catalog: dict[str, dict[str, StoredTable]] = {}
        # Of two names that differ in case alone, the lower-case one is what plain SQL finds.
        for schema, table in sorted(columns):
            found = StoredTable(self.quote(schema, table), columns[schema, table])
            catalog.setdefault(schema, {})[table.lower()] = found
        return catalog

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.begin()
        try:
            yield
        except BaseException:
            self.roll_back()
            raise
        self.commit()

    @contextmanager
    def scratch(self) -> Iterator[None]:
        """One unchanging view of the data. Whatever is done inside is undone."""
        self.begin()
        try:
            yield
        finally:
            self.roll_back()

    def is_usable(self) -> bool:
        """False once a statement has failed inside a transaction."""
        try:
            return bool(self.scalar("SELECT 1"))
        except QueryError:
            return False

    def begin(self) -> None:
        self.execute("BEGIN")

    def commit(self) -> None:
        self.execute("COMMIT")

    def roll_back(self) -> None:
        # If the connection is lost, so is the transaction; the first error is the one to show.
        with suppress(QueryError):
            self.execute("ROLLBACK")


class OutageError(QueryError):
    """The connection, the disk or the memory failed, so the statement is not worth showing."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, "")

    def __str__(self) -> str:
        return f"{self.cause.rstrip('.')}. Earlier results are unharmed."


def schema_among(stored: Collection[str], name: str) -> str | None:
    """The stored schema of this name: as typed, as plain SQL folds it, or else in any case."""
    spellings = (name, name.lower(), *stored)
    return next((s for s in spellings if s in stored and s.lower() == name.lower()), None)


def bad_value(cause: str) -> CdmError:
    """A stored value did not fit its column's type. The value itself may be a patient's."""
    masked = re.sub(r"""["'].*["']|-?\b\d[\d.:e+-]*""", "…", cause.splitlines()[0])
    return CdmError(
        f"A stored value does not have the type that the CDM specifies ({masked}). "
        "Mend the column, or export the table and `load` it to see the line."
    )
