"""A whole study."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import Field, model_validator

from omop_ensemble.errors import KeyPath
from omop_ensemble.study.base import Part
from omop_ensemble.study.cohorts import Outcome, PopulationSettings, Target
from omop_ensemble.study.concepts import ConceptSetDefinition
from omop_ensemble.study.covariates import CovariateSettings, refuse_windows_at_risk
from omop_ensemble.study.evaluation import EvaluationSettings
from omop_ensemble.study.events import Event, Window
from omop_ensemble.study.learning import Learning


class Study(Learning):
    name: Annotated[str, Field(min_length=1, max_length=200)]
    concepts: dict[str, ConceptSetDefinition] = Field(default_factory=dict)
    target: Target
    outcome: Outcome
    population: PopulationSettings
    covariates: CovariateSettings = Field(default="default", validate_default=True)
    evaluation: EvaluationSettings = EvaluationSettings()

    @model_validator(mode="after")
    def _check_covariate_windows(self) -> Self:
        refuse_windows_at_risk(self.covariates, self.outcome)
        return self

    def events(self) -> Iterator[tuple[KeyPath, Event]]:
        """Every event pattern in the study, with its key."""
        return ((key, part) for key, part in _walk(self, ()) if isinstance(part, Event))

    @property
    def counts_hours(self) -> bool:
        return any(isinstance(part, Window) and part.hours for _, part in _walk(self, ()))


def _walk(value: object, key: KeyPath) -> Iterator[tuple[KeyPath, Part]]:
    if isinstance(value, Part):
        yield key, value
        value = {name: getattr(value, name) for name in type(value).model_fields}
    if isinstance(value, tuple):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for name, child in value.items():
            yield from _walk(child, (*key, name))
