"""PostgreSQL. Bulk rows travel by COPY in both directions."""

import io
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from operator import methodcaller
from typing import Any

import psycopg2
import pyarrow as pa
import pyarrow.csv
from sqlalchemy import URL, NullPool, create_engine
from sqlalchemy.exc import SQLAlchemyError

from omop_ensemble.db.base import Catalog, Database, OutageError, bad_value
from omop_ensemble.errors import CdmError, InputError, QueryError

_COPY_ROWS = 250_000
_SESSION = {
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "standard_conforming_strings": "on",
    "extra_float_digits": "3",
    "jit": "off",  # compiling takes longer than most of these queries
    "work_mem": "256MB",
    "temp_buffers": "256MB",
    "idle_session_timeout": "0",  # a run's session holds its lock, idle, while models train
    "idle_in_transaction_session_timeout": "0",  # as scoring's does, while it predicts
    "tcp_keepalives_idle": "60",  # so that the locks of a machine that lost power are soon free
    "tcp_keepalives_interval": "10",
    # Ends our query if we are killed. Old servers, and those on Windows, lack the setting.
    "client_connection_check_interval": "2s",
}


class Postgres(Database):
    dialect = "postgresql"

    def __init__(self, url: URL) -> None:
        url = url.set(drivername="postgresql+psycopg2")
        defaults = {"application_name": "omop-ensemble", "connect_timeout": "15"}
        url = url.set(query=defaults | dict(url.query) | {"client_encoding": "utf8"})
        try:
            engine = create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT")
            self._pooled = engine.raw_connection()
        except (SQLAlchemyError, psycopg2.Error) as error:
            cause = " ".join(str(getattr(error, "orig", error)).split())
            raise InputError(f"Cannot connect to Postgres: {cause}") from None
        connection: Any = self._pooled.driver_connection
        self.connection, info = connection, connection.info
        self.label = f"postgresql://{info.host}:{info.port}/{info.dbname}"
        self._waiter = ThreadPoolExecutor(1)
        for name, value in _SESSION.items():
            with suppress(QueryError, CdmError):
                self.execute(f"SET {name} = '{value}'")

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        def fetch(cursor: Any) -> list[tuple[Any, ...]]:
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else []

        with self._running(sql, fetch) as pending:
            return pending.result()

    def batches(self, sql: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        copy = f"COPY ({sql}\n) TO STDOUT (FORMAT csv)"
        with tempfile.TemporaryFile(buffering=2**20) as spool:  # nameless, so never left behind
            with self._running(sql, methodcaller("copy_expert", copy, spool)) as pending:
                pending.result()
            if spool.tell():
                spool.seek(0)
                try:
                    yield from _parsed(spool, schema)
                except pa.ArrowInvalid as error:  # such as the date 'infinity'
                    raise bad_value(str(error)) from None

    def append(self, table: str, rows: pa.Table | pa.RecordBatchReader) -> None:
        columns = ", ".join(self.quote(name) for name in rows.schema.names)
        copy = f"COPY {table} ({columns}) FROM STDIN (FORMAT csv)"
        texts = map(_as_csv, rows.to_batches(_COPY_ROWS) if isinstance(rows, pa.Table) else rows)
        text = next(texts, None)
        while text is not None:
            with self._running(copy, methodcaller("copy_expert", copy, text, size=2**20)):
                text = next(texts, None)

    def column_names(self, table: str) -> list[str]:
        names = self.rows(
            f"SELECT attname FROM pg_attribute WHERE attrelid = {self.literal(table)}::regclass "
            "AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
        )
        return [name for (name,) in names]

    def analyze(self, table: str) -> None:
        self.execute(f"ANALYZE {table}")

    def drop_temp(self, name: str) -> None:
        # Inside a transaction, only emptying a table frees its disk at once.
        if self.scalar(f"SELECT to_regclass('pg_temp.{name}')"):
            self.execute(f"TRUNCATE pg_temp.{name}; DROP TABLE pg_temp.{name}")

    def identity(self) -> str:
        """The server's own: an address can be spelt many ways, and `localhost` is everywhere."""
        if not self.scalar("SELECT has_function_privilege('pg_control_system()', 'EXECUTE')"):
            return self.label
        return repr(
            self.rows("SELECT system_identifier, current_database() FROM pg_control_system()")
        )

    def check_temp_allowed(self) -> None:
        [(role, database, allowed, is_standby)] = self.rows(
            "SELECT current_user, current_database(), "
            "has_database_privilege(current_database(), 'TEMP'), pg_is_in_recovery()"
        )
        if is_standby:
            raise CdmError("A standby server cannot hold temporary tables. Use the primary.")
        if not allowed:
            raise CdmError(
                "Cohorts are built in temporary tables, which this role may not create. Ask for: "
                f"GRANT TEMPORARY ON DATABASE {self.quote(database)} TO {self.quote(role)};"
            )

    @contextmanager
    def scratch(self) -> Iterator[None]:
        with super().scratch():
            # Temporary tables count as writing, also for a role that is read-only by default.
            self.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ WRITE")
            yield

    def claim(self, name: str, *, wait: bool = False) -> bool:
        function = "pg_advisory_lock" if wait else "pg_try_advisory_lock"
        return self.scalar(f"SELECT {function}({self._lock_key(name)})") is not False

    def release(self, name: str) -> None:
        self.execute(f"SELECT pg_advisory_unlock({self._lock_key(name)})")

    def _lock_key(self, name: str) -> str:
        return f"hashtextextended({self.literal(f'omop-ensemble {name}')}, 0)"

    def close(self) -> None:
        self._waiter.shutdown()
        self._pooled.invalidate()

    def catalog(self) -> Catalog:
        # Unlike information_schema, this lists materialised views, and tables that we may not
        # read: those are to be refused, not taken for absent.
        return self._catalog_from(
            "SELECT n.nspname, c.relname, a.attname, format_type(a.atttypid, NULL) "
            "FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid "
            "JOIN pg_namespace n ON n.oid = c.relnamespace "
            "WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND a.attnum > 0 AND NOT a.attisdropped "
            "AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' ORDER BY a.attnum"
        )

    @contextmanager
    def _running[T](self, sql: str, action: Callable[[Any], T]) -> Iterator[Future[T]]:
        """On another thread, because libpq does not return for Ctrl-C. It ends with the block."""
        try:
            with self.connection.cursor() as cursor:
                pending = self._waiter.submit(action, cursor)
                try:
                    yield pending
                    pending.result()
                finally:
                    if not pending.done():
                        self.connection.cancel()
                        pending.exception()
        except psycopg2.Error as error:
            raise self._explained(error, sql) from None

    def _explained(self, error: Any, sql: str) -> Exception:
        # The primary message alone: DETAIL and CONTEXT can quote a row.
        cause = error.diag.message_primary or " ".join(str(error).split())
        if isinstance(error, psycopg2.DataError):
            return bad_value(cause)
        if error.pgcode == "42501":
            return CdmError(
                f"Postgres says: {cause}. To read a CDM, ask for USAGE on its schemas and SELECT "
                "on their tables; to write results or load data, for CREATE."
            )
        if self.connection.closed:
            return OutageError(f"The connection to {self.label} was lost")
        if (error.pgcode or "").startswith(("40", "53", "57", "58")):  # none is the SQL's fault
            return OutageError(f"Postgres says: {cause}")
        return QueryError(cause, sql)


def _as_csv(batch: pa.RecordBatch) -> io.BytesIO:
    text = io.BytesIO()
    pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
    text.seek(0)
    return text


def _parsed(text: Any, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    has_text = pa.string() in schema.types
    return pyarrow.csv.open_csv(
        text,
        pyarrow.csv.ReadOptions(column_names=schema.names, block_size=16 * 2**20),
        pyarrow.csv.ParseOptions(newlines_in_values=has_text, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=schema,
            null_values=[""],
            true_values=["t"],
            false_values=["f"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
