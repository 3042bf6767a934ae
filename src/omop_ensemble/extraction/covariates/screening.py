"""Which of the covariates found at a site are kept, and what the user is told about them.

`found` has a row for each covariate, with the columns concept_id and detail_id.
"""

from collections.abc import Iterable

import pandas as pd

from omop_ensemble.errors import first_few
from omop_ensemble.extraction.covariates.analysis import CONCEPT, DETAIL, Analysis
from omop_ensemble.extraction.covariates.ids import PAIRED_CONCEPTS, covariate_ids
from omop_ensemble.extraction.covariates.names import unit_names
from omop_ensemble.extraction.covariates.site import note
from omop_ensemble.extraction.events import Events
from omop_ensemble.extraction.vocabulary import concept_names
from omop_ensemble.study.units import NO_UNIT

_MOST_LISTED = 5


def needs_screening(analysis: Analysis) -> bool:
    return analysis.kind in ("person", "define") or DETAIL in analysis.split_by


def screened(events: Events, analysis: Analysis, found: pd.DataFrame) -> pd.DataFrame:
    """The rows to keep, with their covariate_id."""
    found = found.sort_values([CONCEPT, DETAIL])
    if analysis.kind == "person" and analysis.subject in ("race", "ethnicity"):
        found = _of_their_class(events, analysis, found)
    if analysis.named and analysis.named.unit is not None:
        found = _in_unit(events, analysis, found, analysis.named.unit)
    elif analysis.has_units:
        _note_units(events, analysis, found)
    if analysis.named and found.empty:
        note(events, analysis, "no entry has it, so it is no covariate here.")

    ids = covariate_ids(analysis, found[CONCEPT].to_numpy(), found[DETAIL].to_numpy())
    found = found.assign(covariate_id=ids)
    return _with_own_id(events, analysis, found) if len(analysis.split_by) == 2 else found


def _with_own_id(events: Events, analysis: Analysis, found: pd.DataFrame) -> pd.DataFrame:
    """Not every two concepts fit into one id. As in FeatureExtraction, the lowest pair keeps it."""
    fits = found[CONCEPT].between(PAIRED_CONCEPTS[0], PAIRED_CONCEPTS[-1])
    is_lost = found["covariate_id"].duplicated() | ~fits
    if is_lost.any():
        lost = found[is_lost]
        pairs = _listed(f"{c} = {d}" for c, d in zip(lost[CONCEPT], lost[DETAIL], strict=True))
        note(events, analysis, f"left out pairs of concepts that have no id of their own: {pairs}.")
    return found[~is_lost]


def _of_their_class(events: Events, analysis: Analysis, found: pd.DataFrame) -> pd.DataFrame:
    """As in FeatureExtraction, unless there is no vocabulary to ask."""
    cdm, trait = events.cdm, analysis.subject
    if found.empty or not (
        cdm.has_rows("concept") and cdm.has_column("concept", "concept_class_id")
    ):
        return found
    rows = cdm.db.rows(cdm.render("covariates/of_class.sql", ids=found[CONCEPT], name=trait))
    is_listed = found[CONCEPT].isin([concept for (concept,) in rows])
    if not is_listed.all():
        others = _listed(map(str, found[CONCEPT][~is_listed]))
        note(events, analysis, f"left out {others}: the table concept lists no such {trait}.")
    return found[is_listed]


def _in_unit(events: Events, analysis: Analysis, found: pd.DataFrame, unit: int) -> pd.DataFrame:
    if others := [other for other in found[DETAIL] if other != unit]:
        names = unit_names(events.cdm, [unit, *others])
        listed = _listed(names[other] for other in others)
        note(events, analysis, f"left out values that do not convert to {names[unit]}: {listed}.")
    return found[found[DETAIL] == unit]


def _note_units(events: Events, analysis: Analysis, found: pd.DataFrame) -> None:
    mixed = found[found[CONCEPT].duplicated(keep=False)]
    unitless = found[(found[DETAIL] == NO_UNIT) & ~found[CONCEPT].isin(mixed[CONCEPT])]
    units = unit_names(events.cdm, mixed[DETAIL].unique())
    concepts = concept_names(events.cdm, {*mixed[CONCEPT], *unitless[CONCEPT]})
    names = {0: analysis.subject} if analysis.named else concepts
    if len(mixed):
        listed = _listed(
            f"{names[concept]} ({', '.join(units[unit] for unit in details)})"
            for concept, details in mixed.groupby(CONCEPT)[DETAIL]
        )
        note(events, analysis, f"mixed units, kept apart as covariates of their own: {listed}.")
    if len(unitless):
        listed = _listed(names[concept] for concept in unitless[CONCEPT])
        note(events, analysis, f"values with no known unit are taken as they are: {listed}.")


def _listed(texts: Iterable[str]) -> str:
    return first_few(texts, _MOST_LISTED, "; ")
