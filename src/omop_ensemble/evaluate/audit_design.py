"""The audit's checks that need only the study file."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from omop_ensemble.study.concept_lists import parse_json
from omop_ensemble.study.covariates import RECORD_KINDS
from omop_ensemble.study.definition import Study
from omop_ensemble.study.events import Event, Window


class Finding(NamedTuple):
    level: Literal["pass", "note", "threat"]
    finding: str
    detail: str = ""


def record_windows(study: Study) -> Iterator[tuple[str, Window]]:
    """The windows that the study gives its covariates, by name. A preset sets its own."""
    for name, group in study.covariates.items():
        named = group.define or {}
        if group.given(*RECORD_KINDS) or not all(c.has_window for c in named.values()):
            yield name, group
        yield from (
            (label, covariate) for label, covariate in named.items() if covariate.has_window
        )


def covariate_timing(study: Study) -> Finding:
    later: list[str] = []
    vouched: list[str] = []
    same_day: list[str] = []
    for name, window in record_windows(study):
        last = window.span[1]
        if last is None or last > 0:
            later.append(name)
        elif last == 0 and not window.hours:
            (same_day if study.outcome.first_day_at_risk else vouched).append(name)
    if study.outcome.first_day_at_risk:
        same_day += [name for name, group in study.covariates.items() if group.preset]
    if later:
        return Finding(
            "threat",
            f"Covariates use records from after the entry ({_quoted(later)}). "
            "The model cannot be used until those records exist.",
        )
    if vouched:
        return Finding(
            "threat",
            f"Covariates use records from a day that is already at risk ({_quoted(vouched)}). "
            "The study vouches that they are known in time; if not, they give the outcome away.",
        )
    if same_day:
        return Finding(
            "note",
            f"Covariates include the day of entry ({_quoted(same_day)}). "
            "Check that those records exist at the moment of prediction.",
        )
    return Finding("pass", "Every covariate's window ends before the entry.")


def eligibility(study: Study) -> Finding:
    target = study.target
    rules = [*target.include.items(), *target.exclude.items()]
    ahead = [name for name, rule in rules if rule.looks_ahead]
    events = [event for key, event in study.events() if key[0] == "target"]
    ahead += [e.atlas.name for e in events if e.atlas and _looks_ahead(parse_json(e.atlas))]
    if ahead:
        return Finding(
            "threat",
            f"Who is in the cohort depends on what happened after the entry ({_quoted(ahead)}). "
            "That is unknown when a patient is scored, so results in use may differ.",
        )
    if any(map(_is_opaque, events)):
        return Finding(
            "note",
            "The cohort comes from SQL or a ready table, which cannot be inspected. "
            "Check that it uses nothing dated after the entry.",
        )
    return Finding("pass", "No eligibility rule uses anything dated after the entry.")


def _is_opaque(event: Event) -> bool:
    return bool(event.table or event.sql)


def _looks_ahead(part: Any) -> bool:
    """Whether a part of an ATLAS definition that decides on entry reaches past the index."""
    if isinstance(part, list):
        return any(map(_looks_ahead, part))
    if not isinstance(part, dict):
        return False
    # A criterion's start window bounds what it can see; an end window only narrows that.
    end = (part.get("StartWindow") or {}).get("End") or {}
    if str(end.get("Coeff")) == "1" and str(end.get("Days")) != "0":
        return True
    return int(part.get("PostDays") or 0) > 0 or any(
        _looks_ahead(child) for key, child in part.items() if key != "CensoringCriteria"
    )


def _quoted(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in dict.fromkeys(names))
