"""Checks an ATLAS cohort definition. OHDSI's compiler takes many faults in silence."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

from omop_ensemble.errors import CdmError, KeyPath, spelled, suggest
from omop_ensemble.extraction.ohdsi import compiler
from omop_ensemble.study.concept_lists import parse_json
from omop_ensemble.study.linked import LinkedText

MAX_DEPTH = 100
_MAX_MESSAGE = 1000
_LIMITS = ["First", "Last", "All"]
_CHOICES = {
    "Type": ["ALL", "ANY", "AT_LEAST", "AT_MOST"],
    "DateField": ["StartDate", "EndDate"],
    "Op": [
        *("lt", "lte", "eq", "!eq", "gt", "gte", "bt", "!bt"),
        *("startsWith", "endsWith", "contains", "!startsWith", "!endsWith", "!contains"),
    ],
}
# The compiler would cut off a fraction, and take an empty text for 0.
_WHOLE_NUMBERS = {
    *("Days", "PriorDays", "PostDays", "Count", "Offset", "EraPad", "GapDays"),
    *("CONCEPT_ID", "id"),
}
_REQUIRED = {
    "PrimaryCriteria": ("CriteriaList", "ObservationWindow"),
    "Occurrence": ("Type", "Count"),
    "StartWindow": ("Start", "End"),
    "EndWindow": ("Start", "End"),
    "Start": ("Coeff",),
    "End": ("Coeff",),
    "concept": ("CONCEPT_ID",),
}


def read_definition(file: LinkedText) -> dict[str, Any]:
    try:
        definition = parse_json(file)
    except ValueError as error:
        raise CdmError(str(error)) from None
    if not isinstance(definition, dict) or "PrimaryCriteria" not in definition:
        raise CdmError(f"{file.name} is not an ATLAS cohort definition: it lacks PrimaryCriteria.")
    try:
        faults = (f", at {spelled(key)}: {fault}" for key, fault in _faults(definition))
        fault = next(faults, None)
    except CdmError as error:
        fault = f": {error}"
    if fault:
        raise CdmError(file.name + fault[:_MAX_MESSAGE])
    return definition


def walk(value: Any, key: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Every value in a definition, with its key."""
    if len(key) > MAX_DEPTH:
        raise CdmError(f"The definition is nested more than {MAX_DEPTH} levels deep.")
    if isinstance(value, dict | list):
        for name, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*key, name), child
            yield from walk(child, (*key, name))


def _faults(definition: dict[str, Any]) -> Iterator[tuple[KeyPath, str]]:
    values = [(key, value) for key, value in walk(definition) if value is not None]
    for key, value, valid in compiler.unknown_keys(definition):
        # Some versions of ATLAS write switches that others lack; off, they say nothing.
        if value is not None and value is not False:
            yield key, f"unknown key. {suggest(key[-1], valid)}"
    defined = [str(value) for key, value in values if key[::2] == ("ConceptSets", "id")]
    if len(set(defined)) < len(defined):
        yield ("ConceptSets",), "two concept sets have the same id."
    for key, value in values:
        if fault := _lack(key, value) or _bad_value(key, value, defined):
            yield key, fault


def _lack(key: KeyPath, value: Any) -> str | None:
    if key == ("PrimaryCriteria", "CriteriaList") and not value:
        return "there is no entry event."
    if not isinstance(value, dict):
        return None
    required = _REQUIRED.get(str(key[-1]), ())
    if "CONCEPT_ID" in value:
        required = ("CONCEPT_ID",)
    elif "Criteria" in value:
        required = ("Criteria", "StartWindow", "Occurrence")
    elif "Op" in value:
        needs_extent = str(value["Op"]).endswith("bt")
        required = ("Text",) if "Text" in value else ("Value", "Extent")[: 1 + needs_extent]
    return next(
        (f"{name} is required." for name in required if value.get(name) in (None, "")), None
    )


def _bad_value(key: KeyPath, value: Any, concept_sets: list[str]) -> str | None:
    name, parent = str(key[-1]), str(key[-2]) if len(key) > 1 else ""
    if name.endswith(("CodesetId", "SourceConcept")) and str(value) not in concept_sets:
        return f"concept set {value} is not defined."
    if name == "Coeff" and str(value) not in {"1", "-1"}:
        return "must be 1 or -1."
    if name in _WHOLE_NUMBERS and not re.fullmatch(r"-?[0-9]+", str(value)):
        is_open_end = (name, value) == ("Days", "")
        return None if is_open_end else "must be a whole number."
    if (parent, name) == ("Occurrence", "Type"):
        known = str(value) in {"0", "1", "2"}
        return None if known else "must be 0 (exactly), 1 (at most) or 2 (at least)."
    choices = _LIMITS if parent.endswith("Limit") else _CHOICES.get(name)
    if choices and str(value).lower() not in map(str.lower, choices):
        return f"'{value}' is not a valid choice. {suggest(value, choices)}"
    if name in {"Value", "Extent"} and parent.endswith("Date"):
        try:
            date.fromisoformat(str(value))
        except ValueError:
            return f"'{value}' is not a date written as 2020-01-31."
    return None
