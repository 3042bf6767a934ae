"""Readable names, and the other columns of the covariates' reference table."""

from collections.abc import Iterable, Mapping

import pandas as pd

from omop_ensemble.db.cdm import Cdm
from omop_ensemble.extraction.covariates.analysis import CONCEPT, DETAIL, Analysis
from omop_ensemble.extraction.covariates.ids import analysis_id
from omop_ensemble.extraction.vocabulary import concept_names
from omop_ensemble.study.events import Window
from omop_ensemble.study.units import NO_UNIT, UNITS

REF_TYPES = {
    "covariate_id": "int64",
    "covariate_name": "str",
    "analysis_id": "int64",
    "concept_id": "int64",
    "is_binary": "bool",
    "missing_means_zero": "bool",
    "variable": "str",
}
_SCORES = {
    "charlson": "Charlson index",
    "dcsi": "Diabetes Complications Severity Index",
    "chads2": "CHADS2",
    "chads2vasc": "CHA2DS2-VASc",
}
_RANGES = {1: "below", 2: "within", 3: "above"}
_NUMBERED_TRAITS = ("age_group", "index_year", "index_month")
_PATTERNS = {
    "each_concept": "{concept} ({subject}, {when})",
    "concept_groups": "{concept} ({subject} group, {when})",
    "concept_counts": "{concept}: number of records ({subject}, {when})",
    "days_since": "{concept}: days since the last record ({subject}, {when})",
    "record_count": "number of {subject} records ({when})",
    "distinct_concepts": "number of different {subject} concepts ({when})",
    "values": "{concept}: {summary} value, {detail} ({subject}, {when})",
    "range_groups": "{concept}: {detail} the normal range ({subject}, {when})",
    "value_concepts": "{concept} = {detail} ({subject}, {when})",
    "scores": "{subject} ({when})",
}


def unit_names(cdm: Cdm, units: Iterable[int]) -> dict[int, str]:
    known = {concept: unit.spellings[0] for concept, unit in UNITS.items()} | {NO_UNIT: "no unit"}
    return known | concept_names(cdm, set(units) - known.keys())


def described(cdm: Cdm, found: list[tuple[Analysis, pd.DataFrame]]) -> pd.DataFrame:
    """A row for each row of the frames, which have covariate_id, concept_id and detail_id."""
    concepts: set[int] = set()
    units: set[int] = set()
    for analysis, keys in found:
        concepts.update(keys[CONCEPT].tolist())
        (units if analysis.has_units else concepts).update(keys[DETAIL].tolist())
    names, in_units = concept_names(cdm, concepts), unit_names(cdm, units)

    frames = [pd.DataFrame(columns=list(REF_TYPES)).astype(REF_TYPES)]
    for analysis, keys in found:
        details = _RANGES if analysis.kind == "range_groups" else names
        is_numbered = analysis.kind == "person" and analysis.subject in _NUMBERED_TRAITS
        columns = {
            "covariate_id": keys["covariate_id"].to_numpy(),
            "covariate_name": _names(
                analysis, keys, names, in_units if analysis.has_units else details
            ),
            "analysis_id": analysis_id(analysis),
            "concept_id": 0 if is_numbered else keys[CONCEPT].to_numpy(),
            "is_binary": analysis.is_binary,
            "missing_means_zero": analysis.missing_means_zero,
            "variable": analysis.subject if analysis.is_categorical else "",
        }
        if len(keys):
            frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def _names(
    analysis: Analysis, keys: pd.DataFrame, concepts: Mapping[int, str], details: Mapping[int, str]
) -> list[str]:
    subject = analysis.subject
    pairs = zip(keys[CONCEPT].tolist(), keys[DETAIL].tolist(), strict=True)
    if analysis.window is None:
        return [_trait(subject, level, concepts) for level, _ in pairs]
    if analysis.named:
        pattern = "{} = {}" if analysis.is_categorical else "{} ({})"
        return [pattern.format(subject, details[d]) if d else subject for _, d in pairs]

    when = _when(analysis.window, is_span=subject.endswith(("_era", "visit")))
    if analysis.is_changed_by_filters:
        when += f", as filtered in {analysis.key[1]}"
    subject = _SCORES.get(subject, subject.replace("_", " "))
    name, summary = _PATTERNS[analysis.kind].format, analysis.summary
    return [
        name(concept=concepts[c], detail=details[d], subject=subject, when=when, summary=summary)
        for c, d in pairs
    ]


def _trait(trait: str, level: int, concepts: Mapping[int, str]) -> str:
    if trait == "age":
        return "age"
    if trait == "age_group":
        return f"age group = {5 * level} to {5 * level + 4}"
    return f"{trait.replace('_', ' ')} = {level if trait in _NUMBERED_TRAITS else concepts[level]}"


def _when(window: Window, *, is_span: bool) -> str:
    first, last = window.span
    unit = "hour" if window.hours else "day"
    if first is None:
        return "any time" if last is None else f"up to {unit} {last}"
    if last is None:
        span = f"from {unit} {first}"
    else:
        span = f"{unit} {last}" if first == last else f"{unit}s {first} to {last}"
    if bool(window.overlaps) == is_span:
        return span
    return f"overlapping {span}" if window.overlaps else f"starting {span}"
