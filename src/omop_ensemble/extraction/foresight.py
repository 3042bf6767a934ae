"""A target without its rules about the future, which nobody knows when a patient is scored.

A window that starts after day 0 is dropped. One that starts earlier stays, and ends at the scoring
date because nothing later is seen. No follow-up is asked for.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import Any

from omop_ensemble.extraction.ohdsi.definition import read_definition
from omop_ensemble.study.cohorts import Rule, Target
from omop_ensemble.study.linked import LinkedText

Json = dict[str, Any]
_AT_LEAST = 2  # ATLAS's code for the kind of an occurrence


def without_foresight(target: Target) -> tuple[Target, list[str]]:
    """The target to score, and the names of the rules that are gone, wholly or in part."""
    changes: dict[str, Any] = {}
    dropped = []
    for section in ("include", "exclude"):
        rules = getattr(target, section).items()
        knowable = {name: _knowable(rule, section == "exclude") for name, rule in rules}
        changes[section] = {name: rule for name, rule in knowable.items() if rule}
        dropped += [name for name, rule in knowable.items() if not rule]
    if target.entry.atlas:
        definition, eased = _knowable_definition(target.entry.atlas)
        changes["entry"] = target.entry.model_copy(update={"atlas": definition})
        dropped += eased
    return target.model_copy(update=changes), dropped


def _knowable(rule: Rule, excludes: bool) -> Rule | None:
    """What cannot be known yet never keeps an entry out."""
    if rule.any_of:
        known = tuple(filter(None, (_knowable(each, excludes) for each in rule.any_of)))
        is_decidable = known and (excludes or len(known) == len(rule.any_of))
        return rule.model_copy(update={"any_of": known}) if is_decidable else None
    first, last = rule.observed or rule.span
    if first is not None and first > 0:
        return None
    if rule.observed and last is not None and last > 0:
        return None if excludes else rule.model_copy(update={"observed": (first, 0)})
    return rule


def _knowable_definition(file: LinkedText) -> tuple[LinkedText, list[str]]:
    definition = read_definition(file)
    definition["PrimaryCriteria"]["ObservationWindow"]["PostDays"] = 0
    for _, entry in _typed(definition["PrimaryCriteria"]["CriteriaList"]):
        _settle(entry.get("CorrelatedCriteria"))
    _settle(definition.get("AdditionalCriteria"))
    rules = definition.get("InclusionRules") or []
    eased = [str(rule.get("name")) for rule in rules if _settle(rule.get("expression"))]
    return replace(file, text=json.dumps(definition)), eased


def _typed(criteria: list[Json]) -> Iterator[tuple[str, Json]]:
    """ATLAS wraps each criterion in the name of its domain."""
    return (
        (domain, body) for each in criteria for domain, body in each.items() if body is not None
    )


def _settle(group: Json | None, day: float = 0) -> bool:
    """Takes out what lies ahead, as if it had gone the entry's way, and says if there was any.

    The group's windows count from an event on `day` at the earliest.
    """
    if not group:
        return False
    kind, before, written = str(group.get("Type")).upper(), _parts(group), json.dumps(group)
    criteria, subgroups = group.get("CriteriaList") or [], group.get("Groups") or []
    if kind == "AT_MOST":
        kept = {"Groups": [sub for sub in subgroups if not _lies_ahead(sub, day)]}
    else:
        kept = {}
        for criterion in criteria:
            _ease(criterion, day)
        for subgroup in subgroups:
            _settle(subgroup, day)
    kept["CriteriaList"] = [each for each in criteria if not _lies_ahead(each, day)]
    group.update({name: parts for name, parts in kept.items() if name in group})
    met = before - _parts(group)
    if met and kind == "AT_LEAST":
        group["Count"] = int(group.get("Count") or 0) - met
    if met and (kind == "ANY" or (kind == "AT_LEAST" and group["Count"] <= 0)):
        group.clear()
        group["Type"] = "ALL"  # of nothing, which every entry meets
    return json.dumps(group) != written


def _ease(criterion: Json, day: float) -> None:
    """A record that is asked for keeps what is known of it: that it began, as a washout asks."""
    occurrence = criterion["Occurrence"]
    if int(occurrence["Type"]) != _AT_LEAST:
        return
    if day + _first_day(criterion.get("EndWindow")) > 0:
        criterion["EndWindow"]["Start"] = {"Days": 0, "Coeff": 1}
    for _, body in _typed([criterion["Criteria"]]):
        _settle(body.get("CorrelatedCriteria"), day + _first_day(criterion["StartWindow"]))


def _parts(group: Json) -> int:
    lists = ("CriteriaList", "DemographicCriteriaList", "Groups")
    return sum(len(group.get(name) or []) for name in lists)


def _first_day(window: Json | None) -> float:
    days = window["Start"].get("Days") if window else None
    return -inf if window is None or days is None else int(days) * int(window["Start"]["Coeff"])


def _lies_ahead(part: Json, day: float) -> bool:
    """Whether a criterion, or any criterion of a group, has a window that starts after day 0."""
    if "Criteria" not in part:
        inner = (part.get("CriteriaList") or []) + (part.get("Groups") or [])
        return any(_lies_ahead(each, day) for each in inner)
    return any(day + _first_day(part.get(name)) > 0 for name in ("StartWindow", "EndWindow"))
