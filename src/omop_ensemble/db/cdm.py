"""A site's CDM, shown to templates as the specification has it.

Sites differ in letter case, column types, CDM version and which tables they fill. `Cdm.table`
hides all of that, so that no template needs to know.
"""

from collections.abc import Collection, Mapping
from datetime import date

import pyarrow as pa

from omop_ensemble.db.base import Database, StoredColumn, StoredTable, schema_among
from omop_ensemble.db.spec import VOCABULARY_TABLES, cdm_tables
from omop_ensemble.db.templates import render
from omop_ensemble.errors import CdmError, suggest

# Stored types that need no cast. A cast would keep Postgres from using an index.
_FITTING_TYPES = {
    pa.int64(): {"INTEGER", "BIGINT"},
    pa.float64(): {"DOUBLE", "DOUBLE PRECISION"},
    pa.date32(): {"DATE"},
    pa.timestamp("us"): {"TIMESTAMP", "TIMESTAMP WITHOUT TIME ZONE"},
    pa.string(): {"VARCHAR", "TEXT", "CHARACTER VARYING", "STRING"},
}


class Cdm:
    def __init__(
        self,
        db: Database,
        cdm_schema: str | None = None,
        vocab_schema: str | None = None,
        as_of: date | None = None,
    ) -> None:
        """With `as_of`, records that start later are unseen, and those that end later end then."""
        self.db = db
        self.as_of = as_of
        self._catalog = db.catalog()
        self.schema = self._schema_named(cdm_schema) if cdm_schema else self._schema_with_persons()
        self.vocab_schema = self._schema_named(vocab_schema) if vocab_schema else self.schema
        self._has_rows: dict[str, bool] = {}

    def render(self, template: str, /, **values: object) -> str:
        return render(self.db, template, cdm=self, **values)

    def table(self, name: str, *columns: str, optional: Collection[str] = ()) -> str:
        """A subquery with these columns, typed as specified.

        A column that the site lacks reads as NULL if the CDM leaves it optional, or the caller
        does; otherwise it is an error.
        """
        stored, spec = self._stored(name), cdm_tables()[name]
        if self._holds_only_its_header(stored, name):
            stored = StoredTable(f"{stored.sql} WHERE 1 = 0", {})
        else:
            for column in columns:
                if spec[column].required and column not in stored.columns:
                    raise CdmError(f"The table {name} lacks the column {column}.")
            stored = self._until_as_of(stored, name)
        return self.typed(stored, {column: spec[column].type for column in (*columns, *optional)})

    def whole_table(self, name: str) -> str:
        """As `table`, with every column that can be read, the site's own additions too."""
        stored, spec = self._stored(name), cdm_tables()[name]
        if self._holds_only_its_header(stored, name):
            return self.table(name, *spec)
        optional = [column.name for column in spec.values() if not column.required]
        types = {c: spec[c].type if c in spec else None for c in (*stored.columns, *optional)}
        return self.typed(self._until_as_of(stored, name), types)

    def typed(self, stored: StoredTable, types: Mapping[str, pa.DataType | None]) -> str:
        """A subquery with these columns; a type of None leaves one as it is stored."""
        columns = (
            f"{self._cast(stored.columns.get(name), wanted)} AS {self.db.quote(name)}"
            for name, wanted in types.items()
        )
        return f"(SELECT {', '.join(columns)} FROM {stored.sql})"

    def has_table(self, name: str) -> bool:
        return name in self._catalog[self._schema_of(name)]

    def has_column(self, table: str, column: str) -> bool:
        return self.has_table(table) and column in self._stored(table).columns

    def has_rows(self, name: str) -> bool:
        """False also for a table that the site lacks."""
        if name not in self._has_rows:
            self._has_rows[name] = (
                self.has_table(name)
                and not self._holds_only_its_header(self._stored(name), name)
                and bool(self.db.rows(f"SELECT 1 FROM {self._stored(name).sql} LIMIT 1"))
            )
        return self._has_rows[name]

    def find_table(self, name: str) -> StoredTable:
        """Any table of the site, as `name` in the CDM's schema or as `schema.name`."""
        schema, _, table = name.rpartition(".")
        schema = self._schema_named(schema) if schema else self.schema
        if table.lower() not in self._catalog[schema]:
            nearest = suggest(table, self._catalog[schema])
            raise CdmError(f"The schema {schema} has no table '{table}'. {nearest}")
        return self._catalog[schema][table.lower()]

    def _stored(self, name: str) -> StoredTable:
        schema = self._schema_of(name)
        if name not in self._catalog[schema]:
            hint = " If it is elsewhere, give --vocab-schema." if name in VOCABULARY_TABLES else ""
            raise CdmError(f"The study needs the table {name}, which the CDM lacks.{hint}")
        stored = self._catalog[schema][name]
        renamed = {
            column.name: stored.columns[other]
            for column in cdm_tables()[name].values()
            for other in column.other_names
            if other in stored.columns
        }
        return StoredTable(stored.sql, {**renamed, **stored.columns})

    def _until_as_of(self, stored: StoredTable, name: str) -> StoredTable:
        spec = cdm_tables()[name]
        if self.as_of is None or "person_id" not in spec:
            return stored
        as_of, columns, start = self.db.literal(self.as_of), dict(stored.columns), None
        for column in spec.values():
            if column.name in columns and column.name.endswith(("_date", "_end_datetime")):
                day = self._cast(columns[column.name], pa.date32())
                if "_end_" in column.name:
                    value = self._cast(columns[column.name], column.type)
                    clipped = f"CASE WHEN {day} > {as_of} THEN {as_of} ELSE {value} END"
                    columns[column.name] = StoredColumn(clipped, self.db.sql_type(column.type))
                else:
                    start = start or day
        return StoredTable(
            f"{stored.sql} WHERE {start} <= {as_of}" if start else stored.sql, columns
        )

    def _schema_of(self, table: str) -> str:
        return self.vocab_schema if table in VOCABULARY_TABLES else self.schema

    def _cast(self, column: StoredColumn | None, wanted: pa.DataType | None) -> str:
        if column and (wanted is None or column.type in _FITTING_TYPES[wanted]):
            return column.sql
        value = column.sql if column else "NULL"
        if column and column.type in _FITTING_TYPES[pa.string()]:
            value = f"NULLIF({value}, '')"
        return f"CAST({value} AS {self.db.sql_type(wanted)})"

    def _holds_only_its_header(self, stored: StoredTable, name: str) -> bool:
        """An empty CSV file, imported as if it had no header, leaves such a table."""
        spec = cdm_tables()[name]
        if any(c.type not in _FITTING_TYPES[pa.string()] for c in stored.columns.values()):
            return False
        rows = self.db.rows(f"SELECT * FROM {stored.sql} LIMIT 2")
        return len(rows) == 1 and str(rows[0][0]).lower() in spec

    def _schema_named(self, name: str) -> str:
        if schema := schema_among(self._catalog, name):
            return schema
        raise CdmError(f"No schema '{name}' holds any table. {suggest(name, self._catalog)}")

    def _schema_with_persons(self) -> str:
        found = [schema for schema, tables in self._catalog.items() if "person" in tables]
        if len(found) == 1:
            return found[0]
        if not found:
            raise CdmError(f"{self.db.label} is not an OMOP CDM: no schema has a table person.")
        raise CdmError(f"Several schemas hold a CDM ({', '.join(found)}). Give --cdm-schema.")
