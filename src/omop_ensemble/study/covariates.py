"""The study's section on covariates: named groups, each with a window or a preset."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, StrictBool, StrictInt, model_validator

from omop_ensemble.errors import KeyPath, suggest
from omop_ensemble.study.base import KeyFaultError, OneOrMore
from omop_ensemble.study.cohorts import Outcome
from omop_ensemble.study.concepts import Concepts
from omop_ensemble.study.events import WINDOW_KEYS, Event, Window
from omop_ensemble.study.units import UnitId

Preset = Literal["default", "ohdsi_default"]
Trait = Literal["gender", "age", "age_group", "race", "ethnicity", "index_year", "index_month"]
GroupedDomain = Literal["condition", "condition_era", "drug", "drug_era"]
ValuedDomain = Literal["measurement", "observation"]
ClinicalDomain = Literal[GroupedDomain, "procedure", "device", ValuedDomain, "visit"]
Statistic = Literal["first", "last", "min", "max", "mean"]
Category = Literal["provider_specialty", "value_concept"]
Score = Literal["charlson", "dcsi", "chads2", "chads2vasc"]
Term = Literal["any_time", "long", "medium", "short", "overlapping"]

STATISTICS: tuple[str, ...] = get_args(Statistic)
CATEGORIES: tuple[str, ...] = get_args(Category)
# The keys of a group that list covariates made from the records in its window.
RECORD_KINDS = (
    "each_concept",
    "concept_groups",
    "concept_counts",
    "days_since",
    "record_count",
    "distinct_concepts",
    "measurement_values",
    "observation_values",
    "range_groups",
    "value_concepts",
    "scores",
)
FIRST_DERIVED_ID = 5 * 10**15  # FeatureExtraction's ids, and those that a user picks, lie below


class NamedCovariate(Event, Window):
    """One predictor, from the records of one event pattern."""

    value: Literal["present", "count", "days_since", Statistic, Category] | None = None
    """What to make of the records; if omitted, whether there is any."""
    unit: UnitId | None = None
    """Values are converted to this unit, and left out where they cannot be."""
    covariate_id: Annotated[StrictInt, Field(gt=0, lt=FIRST_DERIVED_ID)] | None = None
    known_at_index: StrictBool | None = None

    @model_validator(mode="after")
    def _check_value(self) -> Self:
        has_values = self.domain in get_args(ValuedDomain)
        if self.value in STATISTICS and self.domain and not has_values:
            raise KeyFaultError(
                f"a {self.domain} record has no number. Choose from: present, count, days_since.",
                "value",
            )
        if self.value == "value_concept" and not has_values:
            raise KeyFaultError("needs a measurement or an observation.", "value")
        if self.value == "provider_specialty" and self.domain in _WITHOUT_PROVIDER:
            raise KeyFaultError("needs records that name a provider, such as visits.", "value")
        if self.unit is not None and not self.has_units:
            raise KeyFaultError(
                "goes only with a measurement or observation and a `value` such as last.", "unit"
            )
        if self.covariate_id and self.value in CATEGORIES:
            raise KeyFaultError("is one id, but each category has its own.", "covariate_id")
        if self.covariate_id and self.has_units and self.unit is None:
            raise KeyFaultError("needs `unit` (0 for none): an id has one unit.", "covariate_id")
        return self

    @property
    def has_units(self) -> bool:
        return self.value in STATISTICS and self.domain in get_args(ValuedDomain)


_WITHOUT_PROVIDER = (None, "condition_era", "drug_era", "death")


class CovariateGroup(Window):
    """Covariates that share a window. Eras and visits count in any window that they overlap."""

    preset: Preset | None = None
    person: OneOrMore[Trait] | None = None
    each_concept: OneOrMore[ClinicalDomain] | None = None
    """For each concept, whether it was recorded."""
    concept_groups: OneOrMore[GroupedDomain] | None = None
    """As `each_concept`, for the ancestors: condition groups, ingredients and ATC classes."""
    concept_counts: OneOrMore[ClinicalDomain] | None = None
    """For each concept, its number of records."""
    days_since: OneOrMore[ClinicalDomain] | None = None
    """For each concept, the days from the start of its last record to the entry."""
    record_count: OneOrMore[ClinicalDomain] | None = None
    distinct_concepts: OneOrMore[ClinicalDomain] | None = None
    measurement_values: OneOrMore[Statistic] | None = None
    observation_values: OneOrMore[Statistic] | None = None
    range_groups: OneOrMore[Literal["measurement"]] | None = None
    """For each concept, whether a value lay below, within or above its normal range."""
    value_concepts: OneOrMore[ValuedDomain] | None = None
    """For each concept, which coded results it had."""
    scores: OneOrMore[Score] | None = None
    define: Annotated[dict[str, NamedCovariate], Field(min_length=1)] | None = None
    """Named covariates, which take the group's window unless they have their own."""

    include: Concepts | None = None
    """Only records of these concepts count. Scores and named covariates are not affected."""
    exclude: Concepts | None = None
    by_start: StrictBool = False
    """Eras and visits count only where they start in the window."""
    known_at_index: StrictBool = False
    """Vouches that these records are known when the prediction is made."""
    ohdsi_term: Term | None = None
    """Gives the window the ids that FeatureExtraction gives this term, whatever its days."""

    @model_validator(mode="before")
    @classmethod
    def _spell_out_preset(cls, given: Any) -> Any:
        return {"preset": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check_group(self) -> Self:
        for key in self.given("include", "exclude"):
            if getattr(self, key) == "any":
                raise KeyFaultError("must be a concept set, not `any`.", key)
        if self.preset:
            if others := sorted(self.model_fields_set - {"preset", "include", "exclude"}):
                raise KeyFaultError("cannot stand beside `preset`; give it a group.", others[0])
            return self
        if not self.given("person", *RECORD_KINDS, "define"):
            kinds = ", ".join(("preset", "person", *RECORD_KINDS, "define"))
            raise ValueError(f"names no covariate. Add one of: {kinds}.")
        if self.given(*RECORD_KINDS):
            self.require_one_of(*WINDOW_KEYS)
        for name, covariate in (self.define or {}).items():
            if not (covariate.has_window or self.has_window):
                raise KeyFaultError(_NO_WINDOW, "define", name)
        self._check_options()
        return self

    def _check_options(self) -> None:
        if self.by_start and self.overlaps:
            raise KeyFaultError("goes with `days`, not with `overlaps`.", "by_start")
        filters = self.given("include", "exclude")
        if filters and self.given(*RECORD_KINDS) in ([], ["scores"]):
            raise KeyFaultError("affects nothing in this group.", filters[0])


_NO_WINDOW = "needs a window, here or in its group, such as `days: [-365, -1]`."


def _groups(given: Any) -> Any:
    presets = get_args(Preset)
    if given is None or given in presets:
        return {"preset": given or "default"}
    if isinstance(given, str):
        raise ValueError(f"'{given}' is not a preset. {suggest(given, presets)}")
    if not isinstance(given, dict):
        raise ValueError("must be a preset's name, or groups such as `basics: {person: [age]}`.")
    for name, group in given.items():
        if name != "preset" and name in CovariateGroup.model_fields and isinstance(group, list):
            raise KeyFaultError(f"belongs in a group, as in `my_group: {{{name}: ...}}`.", name)
    return given


CovariateSettings = Annotated[
    dict[str, CovariateGroup],
    Field(min_length=1),
    BeforeValidator(_groups, json_schema_input_type=Preset | dict[str, Preset | CovariateGroup]),
]


def refuse_windows_at_risk(groups: Mapping[str, CovariateGroup], outcome: Outcome) -> None:
    """A predictor dated in the time at risk may be the outcome's consequence."""
    for name, group in groups.items():
        if group.given(*RECORD_KINDS) and not group.known_at_index:
            _refuse_if_at_risk(group, outcome, (name,))
        for label, named in (group.define or {}).items():
            if group.known_at_index if named.known_at_index is None else named.known_at_index:
                continue
            if named.has_window:
                _refuse_if_at_risk(named, outcome, (name, "define", label))
            else:
                _refuse_if_at_risk(group, outcome, (name,))


def _refuse_if_at_risk(window: Window, outcome: Outcome, key: KeyPath) -> None:
    if window.hours and outcome.hours:
        unit, latest = "hour", (outcome.span[0] or 0) - 1
    elif window.hours:
        # After an entry late in the evening, the first hour already runs into the next day.
        unit, latest = "hour", 24 * (outcome.first_day_at_risk - 1)
    else:
        unit, latest = "day", outcome.first_day_at_risk - 1
    last = window.span[1]
    if last is None or last > latest:
        raise KeyFaultError(
            f"reaches the time at risk, so it could give the outcome away. End it by {unit} "
            f"{latest}, or add `known_at_index: true` if its records are known when you predict.",
            "covariates",
            *key,
            *window.given(*WINDOW_KEYS),
        )
