"""Spark, in this process or through Spark Connect.

Plain Spark has no temporary tables, transactions or locks. Here a temporary table is a view of
rows that the executors hold, and the statements that change one make a new view.
"""

import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date
from typing import Any

import pyarrow as pa

from omop_ensemble.db.base import Catalog, Database
from omop_ensemble.db.spark_catalog import ParquetTables, catalog_of_files, current_catalog, quoted
from omop_ensemble.db.spark_errors import explained
from omop_ensemble.db.spark_session import checkpointed, end_session

_TYPES = {pa.string(): "STRING", pa.float64(): "DOUBLE"}
_ROWS_IN_A_PLAN = 10_000  # more are moved to the executors, to spare the driver
_CREATE = re.compile(r"(?is)CREATE\s+TEMPORARY\s+TABLE\s+(\w+)\s+AS\b(.*)")
_INSERT = re.compile(r"(?is)(WITH\b.*?)?INSERT\s+INTO\s+(\w+)(?![\w.])\s*(?:\(([\w\s,]+)\))?(.*)")
_DELETE = re.compile(r"(?is)(?:DELETE\s+FROM|TRUNCATE\s+TABLE)\s+(\w+)(?:\s+WHERE\b(.*))?")
_DROP = re.compile(r"(?i)DROP\s+TABLE\s+(?:IF\s+EXISTS\s+)?(\w+)")


class Spark(Database):
    dialect = "spark"
    has_transactions = False

    def __init__(self, session: Any, label: str, files: ParquetTables | None = None) -> None:
        """`files` stand in place of the session's catalog."""
        self.session, self.label = session, label
        self._temps: dict[str, Any] = {}
        self._files = None if files is None else catalog_of_files(session, files)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        with explained(sql):
            return [tuple(row) for row in self.session.sql(sql).collect()]

    def execute(self, sql: str) -> None:
        if found := _CREATE.fullmatch(sql):
            self.create_temp(found[1], found[2])
        elif (found := _INSERT.fullmatch(sql)) and found[2].lower() in self._temps:
            with_clause, table, columns, select = found.groups("")
            names = columns.replace(",", " ").split() or self.column_names(table)
            with explained(sql):
                added = self.session.sql(f"{with_clause} {select}").toDF(*names)
                self._keep(table, checkpointed(self._with_rows(table, added)))
        elif (found := _DELETE.fullmatch(sql)) and found[1].lower() in self._temps:
            table, condition = found.groups("TRUE")
            self.create_temp(table, f"SELECT * FROM {table} WHERE ({condition}\n) IS NOT TRUE")
        elif found := _DROP.fullmatch(sql):
            self.drop_temp(found[1])
        else:
            with explained(sql):
                self.session.sql(sql)

    def read(self, sql: str, schema: pa.Schema) -> pa.Table:
        with explained(sql):
            rows = self.session.sql(sql).toDF(*schema.names).toArrow()
        return rows.cast(schema) if len(rows) else schema.empty_table()

    def batches(self, sql: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        return self.on_executors(
            sql, lambda part: (batch.rename_columns(schema.names).cast(schema) for batch in part)
        )

    def on_executors[T](
        self, sql: str, work: Callable[[Iterator[pa.RecordBatch]], Iterable[T]]
    ) -> Iterator[T]:
        """What `work` makes of each partition. One partition's results come back at a time."""

        def packed(part: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return (pa.record_batch({"result": [pickle.dumps(result)]}) for result in work(part))

        with explained(sql):
            # Without the checkpoint, partitions would also be worked on one at a time.
            results = checkpointed(self.session.sql(sql).mapInArrow(packed, "result binary"))
            for (result,) in results.toLocalIterator():
                yield pickle.loads(result)

    def append(self, table: str, rows: pa.Table | pa.RecordBatchReader) -> None:
        with explained(f"INSERT INTO {table}"):
            given = pa.table(rows)
            added = self._uploaded(given)
            if table in self._temps:
                held = added if len(given) <= _ROWS_IN_A_PLAN else checkpointed(added)
                self._keep(table, self._with_rows(table, held))
            else:
                added.coalesce(1).createOrReplaceTempView("oe_appended")
                self.session.sql(f"INSERT INTO {table} BY NAME SELECT * FROM oe_appended")

    def update_run(self, table: str, run_id: str, values: Mapping[str, str], where: str) -> None:
        changes = (f"IF({where}, {value}, {name}) AS {name}" for name, value in values.items())
        kept = f"* EXCEPT (run_id, {', '.join(values)})"
        rows = f"{table} WHERE run_id = {self.literal(run_id)}"
        self._replace_run(table, run_id, f"SELECT {kept}, {', '.join(changes)} FROM {rows}")

    def take_back_run(self, table: str, run_id: str) -> None:
        self._replace_run(table, run_id, f"SELECT * EXCEPT (run_id) FROM {table} LIMIT 0")

    def _replace_run(self, table: str, run_id: str, select: str) -> None:
        self.create_temp("oe_replacing", select)  # a table cannot be read while it is overwritten
        part = f"PARTITION (run_id = {self.literal(run_id)})"
        self.execute(f"INSERT OVERWRITE {table} {part} BY NAME SELECT * FROM oe_replacing")

    def create_table(self, table: str, columns: pa.Schema) -> None:
        # A partition is the least that a plain table can replace.
        definitions = self.column_definitions(columns)
        self.execute(f"CREATE TABLE IF NOT EXISTS {table} ({definitions}) PARTITIONED BY (run_id)")

    def create_temp(self, name: str, select: str) -> None:
        with explained(select):
            self._keep(name, checkpointed(self.session.sql(select)))

    def upload_temp(self, name: str, rows: pa.Table) -> None:
        with explained(f"CREATE TEMPORARY TABLE {name}"):
            self._keep(name, self._uploaded(rows))

    def drop_temp(self, name: str) -> None:
        if self._temps.pop(name.lower(), None) is not None:
            self.session.catalog.dropTempView(name)

    def _uploaded(self, rows: pa.Table) -> Any:
        if not len(rows):  # Connect takes no types from an empty table
            nulls = (f"CAST(NULL AS {self.sql_type(f.type)})" for f in rows.schema)
            return self.session.sql(f"SELECT {', '.join(nulls)} LIMIT 0").toDF(*rows.schema.names)
        return self.session.createDataFrame(rows)

    def _keep(self, name: str, rows: Any) -> None:
        rows.createOrReplaceTempView(name)
        self._temps[name.lower()] = rows

    def _with_rows(self, table: str, added: Any) -> Any:
        held, given = self._temps[table.lower()], {name.lower() for name in added.columns}
        values = (
            f"CAST({self.quote(name) if name.lower() in given else 'NULL'} AS {kind})"
            for name, kind in held.dtypes
        )
        return held.union(added.selectExpr(*values))

    def column_names(self, table: str) -> list[str]:
        return self.session.table(table).columns

    def quote(self, *names: str) -> str:
        return quoted(*names)

    def literal(self, value: str | float | date | None) -> str:
        if isinstance(value, str):
            return "'" + re.sub(r"['\\]", r"\\\g<0>", value.replace("\0", "")) + "'"
        return super().literal(value)

    def sql_type(self, arrow_type: pa.DataType) -> str:
        return _TYPES.get(arrow_type) or super().sql_type(arrow_type)

    def catalog(self) -> Catalog:
        return self._files or current_catalog(self.session)

    def has_schema(self, name: str) -> bool:
        return name in self.catalog()

    def begin(self) -> None: ...

    def commit(self) -> None: ...

    def roll_back(self) -> None: ...

    def claim(self, name: str, *, wait: bool = False) -> bool:
        """With no locks, nothing can be known to be free."""
        return False

    def release(self, name: str) -> None: ...

    def close(self) -> None:
        self._temps.clear()  # Spark frees the rows that nothing refers to
        end_session(self.session)
