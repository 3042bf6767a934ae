"""An analysis is a family of covariates that one query makes, as in FeatureExtraction."""

from dataclasses import dataclass
from functools import cached_property

from omop_ensemble.errors import KeyPath
from omop_ensemble.study.concepts import ConceptSet
from omop_ensemble.study.covariates import CATEGORIES, STATISTICS, NamedCovariate, Term
from omop_ensemble.study.events import Event, Window

CONCEPT, DETAIL = "concept_id", "detail_id"
# Here a filter changes what a covariate means. Elsewhere it only picks among covariates.
_CHANGED_BY_FILTERS = ("concept_groups", "record_count", "distinct_concepts")


@dataclass(frozen=True)
class Analysis:
    kind: str  # the group's key that asks for it, such as each_concept
    subject: str  # a trait, a domain, a score, or a named covariate's name
    summary: str  # how an entry's records become one value, such as present, count or last
    # The columns whose values tell its covariates apart. A detail is a unit, a range or a level.
    split_by: tuple[str, ...]
    key: KeyPath  # where the study asks for it
    domain: str | None = None
    window: Window | None = None
    include: ConceptSet | None = None
    exclude: ConceptSet | None = None
    term: Term | None = None
    named: NamedCovariate | None = None
    from_preset: bool = False

    @property
    def is_binary(self) -> bool:
        return self.summary in ("present", *CATEGORIES)

    @property
    def missing_means_zero(self) -> bool:
        return self.summary not in ("days_since", "age", *STATISTICS)

    @property
    def is_categorical(self) -> bool:
        return self.summary in CATEGORIES or (self.kind == "person" and self.is_binary)

    @property
    def is_ordered(self) -> bool:
        """Whether an entry's value is that of its first or its last record."""
        return self.summary in ("first", "last", *CATEGORIES)

    @property
    def has_units(self) -> bool:
        return self.summary in STATISTICS and self.domain is not None

    @property
    def converts_units(self) -> bool:
        """Under `ohdsi_term`, a value keeps its unit, as FeatureExtraction's models expect."""
        return self.has_units and self.term is None

    @property
    def is_changed_by_filters(self) -> bool:
        return self.kind in _CHANGED_BY_FILTERS and bool(self.include or self.exclude)

    @cached_property
    def definition(self) -> str:
        """All that its covariates' meaning depends on. Saved models rely on this very text."""
        parts: list[object] = [self.kind, self.subject, self.summary]
        if self.window:
            parts += [self.window.days, self.window.overlaps, self.window.hours]
        if self.is_changed_by_filters:
            parts += [_listing(self.include), _listing(self.exclude)]
        if self.has_units:
            parts.append(self.converts_units)
        if self.named:
            parts += [_source(self.named), self.named.unit]
        return repr(parts)


def _listing(concepts: ConceptSet | None) -> list[tuple[str, bool, bool, bool]]:
    items = concepts.items if concepts else ()
    return sorted({(str(i.concept), i.descendants, i.excluded, i.mapped) for i in items})


def _source(event: Event) -> list[object]:
    linked = event.sql or event.atlas
    words = linked.text.split() if linked else None
    return [event.domain, _listing(event.concept_set), event.table, event.id, words]
