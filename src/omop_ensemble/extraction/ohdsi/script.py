"""Runs a user's SQL against the CDM, letting it write to its own temporary tables alone."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from omop_ensemble.db.base import OutageError
from omop_ensemble.db.cdm import Cdm
from omop_ensemble.db.spec import cdm_tables
from omop_ensemble.errors import CdmError, QueryError
from omop_ensemble.extraction.concepts import require_hierarchy
from omop_ensemble.extraction.domains import require_filled
from omop_ensemble.extraction.ohdsi import compiler

RESULT = "oe_generated"
_COHORT_ROWS = pa.schema(
    [
        ("cohort_definition_id", pa.int64()),
        ("subject_id", pa.int64()),
        ("cohort_start_date", pa.date32()),
        ("cohort_end_date", pa.date32()),
    ]
)
_TEXT_OR_COMMENT = re.compile(r"('(?:[^']|'')*')|--[^\n]*|/\*.*?\*/", re.DOTALL)
_CDM_TABLE = re.compile(r"(?i)@(?:cdm|vocabulary)_database_schema\.(\w+)")
_TARGET_TABLE = re.compile(r"(?i)@\w+_database_schema\.@(?:target_)?cohort_table")
_ATLAS_STATISTICS = re.compile(r"(?i)@results_database_schema\.cohort_(inclusion|censor|summary)")
_CREATES = re.compile(r"(?i)CREATE\s+TEMP(?:ORARY)?\s+TABLE\s+(\w+)")
_CLEANS = re.compile(r"(?i)(?:(?:TRUNCATE|DROP)\s+TABLE|DELETE\s+FROM)\s+(?:IF\s+EXISTS\s+)?(\w+)$")
_CHANGES = re.compile(
    r"(?is)(?:WITH\b.*?)?(?:INSERT\s+INTO|DELETE\s+FROM|UPDATE|ANALYZE|CREATE\s+INDEX\s+\w+\s+ON)"
    r"\s+(\w+)(?![\w.])"
)


@contextmanager
def running(cdm: Cdm, sql: str) -> Iterator[None]:
    """Leaves the SQL's rows in the table RESULT, and its other tables in place, until exit."""
    sql = _TEXT_OR_COMMENT.sub(lambda found: found[1] or " ", sql)
    views = _tables_read(cdm, sql)
    for name in views:
        cdm.db.execute(f"CREATE TEMPORARY VIEW {name} AS {cdm.whole_table(name)}")
    sql = _CDM_TABLE.sub(lambda found: _table_sql(cdm, found[1]), sql)
    try:
        tables = _run_script(cdm, sql) if _TARGET_TABLE.search(sql) else _run_select(cdm, sql)
    except OutageError:
        raise
    except QueryError as error:
        raise CdmError(f"The database refuses the SQL: {error.cause}") from None
    yield  # after an error there is nothing to tidy: the session's transaction is rolled back
    for name in tables:
        cdm.db.drop_temp(name)
    for name in views:
        cdm.db.execute(f"DROP VIEW {name}")


def _tables_read(cdm: Cdm, sql: str) -> list[str]:
    """Each gets a view of its own name, which evens out the site's casing, types and version."""
    named = {name.lower() for name in _CDM_TABLE.findall(sql)}
    bare = {name for name in re.findall(r"\w+", sql.lower()) if cdm.has_table(name)}
    tables = sorted((named | bare) & cdm_tables().keys())
    for table in tables:
        require_filled(cdm, table)
    if "concept_ancestor" in tables:
        require_hierarchy(cdm)
    if "concept" in tables and not cdm.has_rows("concept"):
        raise CdmError(
            "The cohort needs the table concept, which is missing or empty. "
            "Load the vocabulary, or name its schema with --vocab-schema."
        )
    return tables


def _table_sql(cdm: Cdm, name: str) -> str:
    return name.lower() if name.lower() in cdm_tables() else cdm.find_table(name).sql


def _run_select(cdm: Cdm, sql: str) -> set[str]:
    select = sql.strip().removesuffix(";")
    code = _TEXT_OR_COMMENT.sub("", select)
    if ";" in code or not re.match(r"(?i)[(\s]*(SELECT|WITH)\b", code):
        raise CdmError(
            "The SQL must be one SELECT, or a script that fills "
            "@target_database_schema.@target_cohort_table as ATLAS's export does."
        )
    cdm.db.create_temp(RESULT, f"SELECT * FROM ({select}) q")
    return {RESULT}


def _run_script(cdm: Cdm, script: str) -> set[str]:
    script = re.sub(r"(?i)@(target_)?cohort_id\b", "1", _TARGET_TABLE.sub(RESULT, script))
    is_translated = bool(_CREATES.search(script))  # ATLAS also exports in an engine's dialect
    statements = compiler.statements(script, None if is_translated else cdm.db.dialect)
    statements = [each.strip() for each in statements if not _ATLAS_STATISTICS.search(each)]
    # The script's own tidying would take away the tables that show its attrition.
    while statements and _CLEANS.match(statements[-1]):
        statements.pop()

    cdm.db.upload_temp(RESULT, _COHORT_ROWS.empty_table())
    own = {RESULT}
    for statement in statements:
        if parameter := re.search(r"@\w+", _TEXT_OR_COMMENT.sub("", statement)):
            raise CdmError(f"The SQL uses the parameter {parameter[0]}, which has no value here.")
        target = _CLEANS.match(statement) or _CHANGES.match(statement)
        if created := _CREATES.match(statement):
            own.add(created[1].lower())
        elif not target or target[1].lower() not in own:
            if _CLEANS.match(statement) and "IF EXISTS" in statement.upper():
                continue
            raise CdmError(
                "The SQL may change only its own temporary tables and the target cohort table, "
                f"but it has: {' '.join(statement.split())[:80]}"
            )
        elif statement.upper().startswith("DROP"):
            own.remove(target[1].lower())  # from here on, the name could be a table of the site's
        cdm.db.execute(statement)
    return own
