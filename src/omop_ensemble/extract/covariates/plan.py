"""From a study to its analyses. Nothing here depends on a site."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

from omop_ensemble.errors import KeyPath, StudyError, spelled
from omop_ensemble.extract.covariates import ids
from omop_ensemble.extract.covariates.analysis import CONCEPT, DETAIL, Analysis
from omop_ensemble.extract.covariates.presets import PRESETS
from omop_ensemble.extract.domains import DOMAINS
from omop_ensemble.study.concepts import ConceptSet
from omop_ensemble.study.covariates import CATEGORIES, CovariateGroup, NamedCovariate
from omop_ensemble.study.definition import Study
from omop_ensemble.study.events import Window

# The keys that list domains, each with its summary and what tells its covariates apart.
_BY_DOMAIN = {
    "each_concept": ("present", (CONCEPT,)),
    "concept_groups": ("present", (CONCEPT,)),
    "concept_counts": ("count", (CONCEPT,)),
    "days_since": ("days_since", (CONCEPT,)),
    "record_count": ("count", ()),
    "distinct_concepts": ("distinct", ()),
    "range_groups": ("present", (CONCEPT, DETAIL)),
    "value_concepts": ("present", (CONCEPT, DETAIL)),
}
_SPANNING = ("condition_era", "drug_era", "visit")


def plan_analyses(study: Study) -> list[Analysis]:
    last_day = min(0, study.outcome.first_day_at_risk - 1)
    analyses: list[Analysis] = []
    for name, group in study.covariates.items():
        key = ("covariates", name)
        if group.preset is None:
            analyses += _analyses(group, key)
            continue
        filters = {"include": group.include, "exclude": group.exclude}
        for part in PRESETS[group.preset](last_day):
            found = _analyses(part.model_copy(update=filters), key)
            analyses += [replace(analysis, key=key, from_preset=True) for analysis in found]
    for one, other in permutations(analyses, 2):
        _refuse_clash(one, other)
    return analyses


def _analyses(group: CovariateGroup, key: KeyPath) -> Iterator[Analysis]:
    def of_records(
        kind: str, domain: str, summary: str, split_by: tuple[str, ...], written: str
    ) -> Analysis:
        return Analysis(
            kind,
            domain,
            summary,
            split_by,
            (*key, written),
            domain,
            _window(group, domain, spans=domain in _SPANNING and not group.by_start),
            include=group.include if isinstance(group.include, ConceptSet) else None,
            exclude=group.exclude if isinstance(group.exclude, ConceptSet) else None,
            term=group.ohdsi_term,
        )

    for trait in group.person or ():
        summary, split_by = ("age", ()) if trait == "age" else ("present", (CONCEPT,))
        yield Analysis("person", trait, summary, split_by, (*key, "person"))
    for kind, (summary, split_by) in _BY_DOMAIN.items():
        for domain in getattr(group, kind) or ():
            yield of_records(kind, domain, summary, split_by, kind)
    for domain in ("measurement", "observation"):
        for statistic in getattr(group, f"{domain}_values") or ():
            yield of_records("values", domain, statistic, (CONCEPT, DETAIL), f"{domain}_values")
    for score in group.scores or ():
        eras = of_records("scores", "condition_era", "score", (), "scores")
        yield replace(eras, subject=score, include=None, exclude=None)
    for name, named in (group.define or {}).items():
        yield _named(name, named, group, (*key, "define", name))


def _named(name: str, named: NamedCovariate, group: CovariateGroup, key: KeyPath) -> Analysis:
    split_by = (DETAIL,) if named.has_units or named.value in CATEGORIES else ()
    window = _window(named if named.has_window else group, named.domain, spans=False)
    summary = named.value or "present"
    return Analysis("define", name, summary, split_by, key, named.domain, window, named=named)


def _window(window: Window, domain: str | None, *, spans: bool) -> Window:
    """One spelling for windows that take the same records, so that they get the same ids."""
    if window.hours:
        return Window(hours=window.hours)
    has_end = domain is None or DOMAINS[domain].end is not None
    if (spans or window.overlaps) and has_end and window.span[0] is not None:
        return Window(overlaps=window.span)
    return Window(days=window.span)


def _refuse_clash(one: Analysis, other: Analysis) -> None:
    theirs = f"{other.subject} under {spelled(other.key)}"
    chosen_id = one.named.covariate_id if one.named else None
    is_namesake = one.subject.lower() == other.subject.lower()
    if one.named and is_namesake and other.kind in ("person", "scores", "define"):
        raise StudyError(f"'{one.subject}' has the name of {theirs}. Rename it.", one.key)
    if chosen_id and ids.may_make(other, chosen_id):
        raise StudyError(
            f"the id {chosen_id} of '{one.subject}' belongs to {theirs}. Pick another, or none.",
            (*one.key, "covariate_id"),
        )
    number = ids.ohdsi_number(one)
    if number and number == ids.ohdsi_number(other) and one.definition != other.definition:
        raise StudyError(
            f"{one.subject} would share FeatureExtraction's analysis {number} with {theirs}, "
            "which is defined otherwise. Remove one, or change its window or `ohdsi_term`.",
            one.key,
        )
