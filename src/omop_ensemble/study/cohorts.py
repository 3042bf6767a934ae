"""The study's sections on who is studied and what is predicted."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictInt, model_validator

from omop_ensemble.study.base import Days, KeyFaultError, OneOrMore, Part, Range
from omop_ensemble.study.events import SOURCE_KEYS, WINDOW_KEYS, Event, Window

Anchor = Literal["start", "end"]


class Rule(Event, Window):
    """A test of one entry: events in a window, or a fact about the person or the date."""

    at_least: Days | None = None
    """The fewest matching records; one unless `at_most` is given."""
    at_most: Days | None = None
    age: Range | None = None
    """The entry's year less the year of birth."""
    gender: Literal["female", "male"] | None = None
    years: Range | None = None
    """Calendar years of the entry."""
    observed: Range | None = None
    """The entry's observation period covers these days."""
    any_of: OneOrMore[Rule] | None = None

    @classmethod
    def source_keys(cls) -> tuple[str, ...]:
        return (*SOURCE_KEYS, "age", "gender", "years", "observed", "any_of")

    @model_validator(mode="after")
    def _check_rule(self) -> Self:
        if self.is_event:
            self.require_one_of(*WINDOW_KEYS)
        elif misplaced := self.given(*WINDOW_KEYS, "at_least", "at_most"):
            raise KeyFaultError("goes only with a domain or a cohort.", misplaced[0])
        if self.at_most is not None and self.fewest > self.at_most:
            raise KeyFaultError("is below `at_least`.", "at_most")
        if self.at_least == 0 and self.at_most is None:
            raise KeyFaultError("0 holds for everyone. For none, write `at_most: 0`.", "at_least")
        if self.observed and None in self.observed:
            raise KeyFaultError("needs both ends; write 0 for the entry's own day.", "observed")
        return self

    @property
    def fewest(self) -> int:
        if self.at_least is not None:
            return self.at_least
        return 1 if self.at_most is None else 0

    @property
    def looks_ahead(self) -> bool:
        """Whether it uses anything dated after the entry."""
        if self.any_of:
            return any(rule.looks_ahead for rule in self.any_of)
        last = (self.span if self.is_event else self.observed or (0, 0))[1]
        return last is None or last > 0


class Target(Part):
    entry: Event
    keep: Literal["first", "first_eligible", "every"] = "first"
    """A person's `first` entry is picked before the rules, the `first_eligible` after them."""
    include: dict[str, Rule] = Field(default_factory=dict)
    exclude: dict[str, Rule] = Field(default_factory=dict)


class Outcome(Event, Window):
    """The event to predict. Its window is the time at risk."""

    start_anchor: Anchor = "start"
    """Whether the window's first day counts from the entry's start or its end."""
    end_anchor: Anchor = "start"

    @model_validator(mode="after")
    def _check_time_at_risk(self) -> Self:
        if self.overlaps:
            raise KeyFaultError("an outcome counts where it starts: use `days`.", "overlaps")
        self.require_one_of("days", "hours")
        unit = "hours" if self.hours else "days"
        if self.span[0] is None or self.span[0] < 0:
            raise KeyFaultError("the time at risk must start at 0 or later.", unit)
        if self.hours and "end" in (self.start_anchor, self.end_anchor):
            raise KeyFaultError("counts from the entry's start; drop the anchors.", unit)
        return self

    @property
    def first_day_at_risk(self) -> int:
        """The earliest day, from the entry's start, on which an outcome can count."""
        first = self.span[0] or 0
        return first // 24 if self.hours else first


class PopulationSettings(Part):
    prior_outcome: Literal["keep", "drop"]
    """Whether an entry stays when the outcome occurred before its time at risk."""
    lookback: Days | None = None
    """With `prior_outcome: drop`, the days before the entry to look at; all, if omitted."""
    washout: Days = 0
    """Days of observation required before the entry."""
    short_follow_up: Literal["keep", "drop", "drop_non_cases"] = "keep"
    min_time_at_risk: Days | None = None
    """Follow-up is short where the last day at risk less the first is below this; if omitted,
    wherever the time at risk is not wholly observed."""
    sample: Annotated[StrictInt, Field(ge=1, lt=2**31)] | None = None
    """The most persons to study, drawn at random with `split.seed`. Scoring ignores it."""

    @model_validator(mode="after")
    def _check_companions(self) -> Self:
        if self.lookback is not None and self.prior_outcome == "keep":
            raise KeyFaultError("needs `prior_outcome: drop`.", "lookback")
        if self.min_time_at_risk is not None and self.short_follow_up == "keep":
            raise KeyFaultError(
                "needs `short_follow_up: drop` or `drop_non_cases`.", "min_time_at_risk"
            )
        return self
