"""DuckDB."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

import duckdb
import pyarrow as pa

from omop_ensemble.db.base import Catalog, Database, OutageError, bad_value
from omop_ensemble.errors import InputError, QueryError
from omop_ensemble.files import private_folder

_BATCH_ROWS = 1_000_000
_OUTAGE = re.compile(r"Could not (write|fsync|truncate).*|Out of Memory Error.*")
_LOCKS: dict[str, Lock] = {}
_IN_SCRATCH: set[duckdb.DuckDBPyConnection] = set()


def interrupt_scratch_work() -> None:
    """For another thread to call: the one that runs a query may not hear Ctrl-C for hours."""
    for connection in list(_IN_SCRATCH):
        with suppress(duckdb.Error):  # it has just been closed
            connection.interrupt()


class DuckDb(Database):
    dialect = "duckdb"

    def __init__(
        self, path: Path | None = None, *, writable: bool = False, threads: int | None = None
    ) -> None:
        """Without a path, an empty database that is gone when closed."""
        self.label = str(path or "memory")
        if path and not writable and not path.exists():
            raise InputError(f"There is no file {path}.")
        is_new = bool(path and not path.exists())
        try:
            self.connection = duckdb.connect(
                _target(path) if path else ":memory:", read_only=bool(path) and not writable
            )
        except duckdb.Error as error:
            if path and is_new and (outage := _OUTAGE.search(str(error))):
                path.unlink(missing_ok=True)  # half a header would stop every later run
                raise OutageError(outage[0]) from None
            raise InputError(_why_not_opened(self.label, str(error))) from None
        if path and is_new:
            path.chmod(0o600)
        self._claimed: dict[str, Lock] = {}
        # They hold for the whole file, so also for a notebook's own connection to it.
        self._settings_found = self.rows(
            "SELECT name, value FROM duckdb_settings() WHERE name IN ('memory_limit', 'threads')"
        )
        # Hospital servers are offline, and we never call the network.
        self.execute("SET autoinstall_known_extensions = false")
        self.execute("SET autoload_known_extensions = false")
        # The default is beside the file, where we may not write and patient rows must not stay.
        spill = Path(private_folder(), uuid4().hex)
        with suppress(QueryError):  # another session on this file is using its own already
            self.execute(f"SET temp_directory = {self.literal(str(spill))}")
        self.execute("SET enable_progress_bar = false")
        self.execute("SET TimeZone = 'UTC'")
        if threads:
            self.execute(f"SET threads = {threads}")

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        with _explained(sql):
            return self.connection.execute(sql).fetchall()

    def batches(self, sql: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        with _explained(sql), self.connection.sql(sql).to_arrow_reader(_BATCH_ROWS) as reader:
            for batch in reader:
                yield batch.rename_columns(schema.names).cast(schema)

    def append(self, table: str, rows: pa.Table | pa.RecordBatchReader) -> None:
        sql = f"INSERT INTO {table} BY NAME SELECT * FROM oe_appended"
        self.connection.register("oe_appended", rows)
        self.execute(sql)
        self.connection.unregister("oe_appended")

    def column_names(self, table: str) -> list[str]:
        return [name for name, *_ in self.rows(f"DESCRIBE {table}")]

    def limit_memory(self, megabytes: int) -> None:
        self.execute(f"SET memory_limit = '{megabytes}MB'")

    def drop_temp(self, name: str) -> None:
        self.execute(f"DROP TABLE IF EXISTS temp.main.{name}")

    def quote(self, *names: str) -> str:
        # In results.duckdb, a bare `results.` could mean the file or the schema.
        if len(names) == 2:
            names = (self._file_name, *names)
        return super().quote(*names)

    @cached_property
    def _file_name(self) -> str:
        return self.scalar("SELECT current_database()")

    def claim(self, name: str, *, wait: bool = False) -> bool:
        # Only one process can have the file open for writing, so locks of its own suffice.
        lock = _LOCKS.setdefault(name, Lock())
        if lock.acquire(blocking=wait):
            self._claimed[name] = lock
            return True
        return False

    def release(self, name: str) -> None:
        self._claimed.pop(name).release()

    @contextmanager
    def scratch(self) -> Iterator[None]:
        with super().scratch():
            _IN_SCRATCH.add(self.connection)
            try:
                yield
            finally:
                _IN_SCRATCH.discard(self.connection)

    def roll_back(self) -> None:
        self.connection.interrupt()  # after Ctrl-C, the query goes on in DuckDB's own threads
        super().roll_back()

    def close(self) -> None:
        self.connection.interrupt()
        with suppress(QueryError, OutageError):
            for name, value in self._settings_found:
                self.execute(f"SET {name} = {self.literal(value)}")
        self.connection.close()
        for name in list(self._claimed):
            self.release(name)

    def catalog(self) -> Catalog:
        return self._catalog_from(
            "SELECT schema_name, table_name, column_name, data_type FROM duckdb_columns() "
            "WHERE database_name = current_database() AND NOT internal ORDER BY column_index"
        )


@contextmanager
def _explained(sql: str) -> Iterator[None]:
    try:
        yield
    except duckdb.ConversionException as error:
        raise bad_value(str(error)) from None
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except RuntimeError as error:
        if "interrupted" in str(error):  # this is how Ctrl-C comes out of a query
            raise KeyboardInterrupt from None
        raise
    except (duckdb.Error, OSError) as error:
        if outage := _OUTAGE.search(str(error)):
            raise OutageError(outage[0]) from None
        # An error in the middle of a stream arrives through Arrow, as an OSError.
        if "Conversion Error" in str(error):
            raise bad_value(str(error)) from None
        raise QueryError(str(error).splitlines()[0], sql) from None


def _target(path: Path) -> str:
    # Unless told the format, DuckDB opens a .csv in memory, where all that we write would be lost,
    # and downloads an extension for SQLite. If told, it cannot share the user's own connection.
    return str(path) if path.suffix == ".duckdb" else f"duckdb:{path}"


def _why_not_opened(path: str, cause: str) -> str:
    if Path(path).is_dir():
        return f"{path} is a folder. Name a DuckDB file, such as {Path(path, 'cdm.duckdb')}."
    if "not a valid DuckDB" in cause:
        return f"{path} is not a DuckDB file. To read CSV or Parquet files, give their folder."
    if "set lock" in cause or "already" in cause or "different configuration" in cause:
        return (
            f"{path} is in use, and DuckDB lets only one writer open a file. "
            "Wait for the other run or close the other connection."
        )
    return f"Cannot open {path} as a DuckDB database: {cause.splitlines()[0]}"
