"""The one event pattern behind entries, rules, outcomes and named covariates."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, StrictInt, model_validator

from omop_ensemble.study.base import KeyFaultError, Part, Range
from omop_ensemble.study.concepts import Concepts, ConceptSet
from omop_ensemble.study.linked import LinkedFile, LinkedSql

DomainName = Literal[
    "condition",
    "condition_era",
    "drug",
    "drug_era",
    "procedure",
    "device",
    "measurement",
    "observation",
    "visit",
    "death",
]
DOMAIN_KEYS: tuple[DomainName, ...] = get_args(DomainName)
SOURCE_KEYS = (*DOMAIN_KEYS, "table", "atlas", "sql")
WINDOW_KEYS = ("days", "overlaps", "hours")


class Event(Part):
    """Records of one domain with a concept set, or the entries of a ready cohort."""

    condition: Concepts | None = None
    condition_era: Concepts | None = None
    drug: Concepts | None = None
    drug_era: Concepts | None = None
    procedure: Concepts | None = None
    device: Concepts | None = None
    measurement: Concepts | None = None
    observation: Concepts | None = None
    visit: Concepts | None = None
    death: Concepts | None = None
    table: str | None = None
    """A cohort table, as `name` in the CDM's schema or as `schema.name`."""
    id: Annotated[StrictInt, Field(ge=-(2**63), lt=2**63)] | None = None
    """With `table`, the cohort_definition_id."""
    atlas: LinkedFile | None = None
    """A cohort definition exported from ATLAS as JSON."""
    sql: LinkedSql | None = None
    """ATLAS's exported SQL, or one SELECT; a file's path or the text itself."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_blank_sources(cls, given: Any) -> Any:
        for key in SOURCE_KEYS if isinstance(given, dict) else ():
            if key in given and given[key] is None:
                raise KeyFaultError("has no value.", key)
        return given

    @model_validator(mode="after")
    def _check_event(self) -> Self:
        self.require_one_of(*self.source_keys())
        if self.id is not None and self.table is None:
            raise KeyFaultError("goes only with `table`.", "id")
        return self

    @classmethod
    def source_keys(cls) -> tuple[str, ...]:
        return SOURCE_KEYS

    @property
    def is_event(self) -> bool:
        return bool(self.given(*SOURCE_KEYS))

    @property
    def domain(self) -> DomainName | None:
        return next((key for key in DOMAIN_KEYS if getattr(self, key) is not None), None)

    @property
    def concept_set(self) -> ConceptSet | None:
        """None for `any` and for a ready cohort."""
        concepts = getattr(self, self.domain) if self.domain else None
        return concepts if isinstance(concepts, ConceptSet) else None


class Window(Part):
    """A span around the entry. Both ends count; null leaves an end open."""

    days: Range | None = None
    """The event starts on these days; day 0 is the entry's."""
    overlaps: Range | None = None
    """The event's span touches these days."""
    hours: Range | None = None
    """The event starts in these hours; hour 0 is the entry's time."""

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        if self.has_window:
            self.require_one_of(*WINDOW_KEYS)
        return self

    @property
    def has_window(self) -> bool:
        return bool(self.given(*WINDOW_KEYS))

    @property
    def span(self) -> tuple[int | None, int | None]:
        """The window's ends, in its own unit."""
        return self.days or self.overlaps or self.hours or (None, None)
