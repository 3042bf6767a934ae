"""A site's own target or outcome, in place of those that a model was trained with."""

from typing import Any, Self

from pydantic import Field, model_validator

from omop_ensemble.errors import StudyError
from omop_ensemble.study.base import Part
from omop_ensemble.study.cohorts import Anchor, Target
from omop_ensemble.study.concepts import ConceptSetDefinition
from omop_ensemble.study.definition import Study
from omop_ensemble.study.events import WINDOW_KEYS, Event, Window

_TIME_AT_RISK = (*WINDOW_KEYS, "start_anchor", "end_anchor")


class SiteOutcome(Event, Window):
    start_anchor: Anchor | None = None
    end_anchor: Anchor | None = None


class SiteCohorts(Part):
    concepts: dict[str, ConceptSetDefinition] = Field(default_factory=dict)
    target: Target | None = None
    outcome: SiteOutcome | None = None

    @model_validator(mode="before")
    @classmethod
    def _take_from_a_whole_study(cls, given: dict[str, Any]) -> dict[str, Any]:
        others = Study.model_fields.keys() - cls.model_fields.keys()
        return {key: value for key, value in given.items() if key not in others}

    @model_validator(mode="after")
    def _check_sections(self) -> Self:
        if not self.sections:
            raise ValueError("needs `target`, `outcome` or both.")
        return self

    @property
    def sections(self) -> list[str]:
        return self.given("target", "outcome")

    def applied_to(self, study: Study) -> Study:
        changes: dict[str, Part] = {}
        if self.target:
            given = {key: getattr(self.target, key) for key in self.target.model_fields_set}
            changes["target"] = self.target.model_copy(update={"keep": study.target.keep} | given)
        if self.outcome:
            for key in self.outcome.given(*_TIME_AT_RISK):
                if getattr(self.outcome, key) != getattr(study.outcome, key):
                    message = "is not the time at risk that the model predicts. Leave it out."
                    raise StudyError(message, ("outcome", key))
            source = {key: getattr(self.outcome, key) for key in Event.model_fields}
            changes["outcome"] = study.outcome.model_copy(update=source)
        return study.model_copy(update=changes)
