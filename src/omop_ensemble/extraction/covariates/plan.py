"""From a study to its analyses. Nothing here depends on a site."""

from collections.abc import Iterator
from dataclasses import replace

from omop_ensemble.errors import KeyPath, StudyError, spelled
from omop_ensemble.extraction.covariates import ids
from omop_ensemble.extraction.covariates.analysis import CONCEPT, DETAIL, Analysis
from omop_ensemble.extraction.covariates.presets import PRESETS
from omop_ensemble.extraction.domains import DOMAINS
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
    _refuse_shared_names(analyses)
    _refuse_shared_ids(analyses)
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
        levels = Analysis("person", trait, "present", (CONCEPT,), (*key, "person"))
        yield replace(levels, summary="age", split_by=()) if trait == "age" else levels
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


def _refuse_shared_names(analyses: list[Analysis]) -> None:
    owners = {a.subject: a for a in analyses if a.kind in ("person", "scores")}
    for one in (analysis for analysis in analyses if analysis.named):
        other = owners.setdefault(one.subject.lower().replace(" ", "_"), one)
        if other is not one:
            raise StudyError(
                f"'{one.subject}' has the name of {_cited(other)}. Rename it.", one.key
            )


def _refuse_shared_ids(analyses: list[Analysis]) -> None:
    built_in = [analysis for analysis in analyses if not analysis.named]
    chosen: dict[int, Analysis] = {}
    numbered: dict[int, Analysis] = {}
    for one in analyses:
        if one.named and (covariate_id := one.named.covariate_id):
            owners = (analysis for analysis in built_in if ids.may_make(analysis, covariate_id))
            if (other := next(owners, chosen.setdefault(covariate_id, one))) is not one:
                raise StudyError(
                    f"the id {covariate_id} of '{one.subject}' belongs to {_cited(other)}. "
                    "Pick another, or leave it out.",
                    (*one.key, "covariate_id"),
                )
        elif number := ids.ohdsi_number(one):
            other = numbered.setdefault(number, one)
            if other.definition != one.definition:
                raise StudyError(
                    f"{one.subject} would share FeatureExtraction's analysis {number} with "
                    f"{_cited(other)}, which is defined otherwise. Remove one of them, or change "
                    "its window or `ohdsi_term`.",
                    one.key,
                )


def _cited(analysis: Analysis) -> str:
    return f"'{analysis.subject}' under {spelled(analysis.key)}"
