"""All that we ask of `duckcdm`, the Python port of OHDSI's Circe and SqlRender."""

import re
from collections.abc import Iterator
from typing import Any

from duckcdm import circe, sqlrender

from omop_ensemble.errors import CdmError, KeyPath

Unknown = tuple[KeyPath, object, list[str]]
_EMULATED = (
    "oetemp00"  # SqlRender puts it before the names of tables that stand in for temporary ones
)


def cohort_sql(definition: dict[str, Any]) -> str:
    try:
        return circe.build_cohort_query(definition, generate_stats=False)
    # For a part that is missing, the port fails with Python's own errors.
    except (circe.CirceError, AttributeError, TypeError, ValueError, IndexError) as error:
        raise CdmError(f"OHDSI's compiler rejects the definition: {error}") from None


def unknown_keys(definition: dict[str, Any]) -> Iterator[Unknown]:
    """Each key that the compiler would pass over, with its value and the keys valid there."""
    try:
        parsed = circe.CohortExpression.parse(definition)
    except circe.CirceError as error:
        raise CdmError(f"OHDSI's compiler rejects the definition: {error}") from None
    return _unknown(definition, parsed, ())


def _unknown(given: Any, parsed: Any, key: KeyPath) -> Iterator[Unknown]:
    if isinstance(given, list) and isinstance(parsed, list):
        for place, pair in enumerate(zip(given, parsed, strict=True)):
            yield from _unknown(*pair, (*key, place))
    elif isinstance(given, dict) and parsed is not None and "CONCEPT_ID" not in given:
        if (kind := getattr(parsed, "TYPE", "")) in given and len(given) == 1:
            given, key = given[kind], (*key, kind)
        attributes = {name: attribute for name, attribute, *_ in parsed._all_fields()}
        for name, value in given.items():
            if name in attributes:
                yield from _unknown(value, getattr(parsed, attributes[name]), (*key, name))
            else:
                yield (*key, name), value, list(attributes)


def statements(script: str, dialect: str | None) -> list[str]:
    """Settles the script's conditionals and, given a dialect, translates OHDSI SQL into it."""
    try:
        script = sqlrender.render(script)
        if dialect:
            script = sqlrender.translate(script, dialect, session_id=_EMULATED)
        return sqlrender.split_sql(_with_temp_tables(script) if dialect == "spark" else script)
    except sqlrender.JavaError as error:
        raise CdmError(f"The SQL cannot be read: {error}") from None


def _with_temp_tables(script: str) -> str:
    """For Spark, SqlRender writes permanent Delta tables. We may not, and need not."""
    created = rf"(?i)CREATE\s+TABLE\s+{_EMULATED}(\w+)\s+USING\s+DELTA"
    script = re.sub(created, r"CREATE TEMPORARY TABLE \1", script)
    script = script.replace("CREATE TEMPORARY VIEW", "CREATE TEMPORARY TABLE")  # was a WITH clause
    idle = r"(?i)(ANALYZE\s+TABLE|DROP VIEW IF EXISTS)\s[^;]*;|-- spark does not support indexes"
    return re.sub(idle, "", script).replace(_EMULATED, "")
