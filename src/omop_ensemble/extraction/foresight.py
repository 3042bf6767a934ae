"""A target without its rules about the future, which nobody knows when a patient is scored.

A window that starts after day 0 is dropped. One that starts earlier stays, and ends at the scoring
date because nothing later is seen. No follow-up is asked for.
"""

import json
from dataclasses import replace
from typing import Any

from omop_ensemble.extraction.ohdsi.definition import read_definition, walk
from omop_ensemble.study.cohorts import Rule, Target
from omop_ensemble.study.linked import LinkedText


def without_foresight(target: Target) -> tuple[Target, list[str]]:
    """The target to score, and the names of the rules that are gone."""
    changes: dict[str, Any] = {}
    dropped = []
    for section in ("include", "exclude"):
        rules = getattr(target, section).items()
        knowable = {name: _knowable(rule, section == "exclude") for name, rule in rules}
        changes[section] = {name: rule for name, rule in knowable.items() if rule}
        dropped += [name for name, rule in knowable.items() if not rule]
    if target.entry.atlas:
        definition, emptied = _knowable_definition(target.entry.atlas)
        changes["entry"] = target.entry.model_copy(update={"atlas": definition})
        dropped += emptied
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
    rules = [rule for rule in definition.get("InclusionRules") or [] if rule.get("expression")]
    had_parts = [rule for rule in rules if _parts(rule["expression"])]
    entry_criteria = walk(definition["PrimaryCriteria"])
    groups = [value for key, value in entry_criteria if key[3:] == ("CorrelatedCriteria",)]
    groups += [definition.get("AdditionalCriteria"), *(rule["expression"] for rule in rules)]
    for group in filter(None, groups):
        _settle(group)
    emptied = [str(rule.get("name")) for rule in had_parts if not _parts(rule["expression"])]
    return replace(file, text=json.dumps(definition)), emptied


def _settle(group: dict[str, Any]) -> None:
    """Takes out the criteria that lie ahead, each as if it had gone the entry's way."""
    kind, before = str(group.get("Type")).upper(), _parts(group)
    criteria, subgroups = group.get("CriteriaList") or [], group.get("Groups") or []
    group["CriteriaList"] = [each for each in criteria if not _lies_ahead(each)]
    if kind == "AT_MOST":
        group["Groups"] = [sub for sub in subgroups if not _lies_ahead(sub)]
    else:
        for subgroup in subgroups:
            _settle(subgroup)
    met = before - _parts(group)
    if kind == "AT_LEAST":
        group["Count"] = int(group.get("Count") or 0) - met
    if met and (kind == "ANY" or (kind == "AT_LEAST" and group["Count"] <= 0)):
        group.clear()
        group["Type"] = "ALL"  # of nothing, which every entry meets


def _parts(group: dict[str, Any]) -> int:
    lists = ("CriteriaList", "DemographicCriteriaList", "Groups")
    return sum(len(group.get(name) or []) for name in lists)


def _lies_ahead(part: dict[str, Any]) -> bool:
    """Whether a criterion, or any criterion of a group, has a window that starts after day 0."""
    if "Criteria" not in part:
        return any(map(_lies_ahead, (part.get("CriteriaList") or []) + (part.get("Groups") or [])))
    starts = (part[name]["Start"] for name in ("StartWindow", "EndWindow") if part.get(name))
    return any(int(start.get("Days") or 0) * int(start["Coeff"]) > 0 for start in starts)
