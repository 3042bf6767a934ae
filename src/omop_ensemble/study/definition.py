"""A whole study."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from omop_ensemble.errors import KeyPath
from omop_ensemble.study.base import Part
from omop_ensemble.study.cohorts import Outcome, PopulationSettings, Target
from omop_ensemble.study.concepts import ConceptSetDefinition
from omop_ensemble.study.covariates import CovariateSettings
from omop_ensemble.study.evaluation import EvaluationSettings
from omop_ensemble.study.events import Event, Window
from omop_ensemble.study.learning import Learning


class Study(Learning):
    name: Annotated[str, Field(min_length=1, max_length=200)]
    concepts: dict[str, ConceptSetDefinition] = Field(default_factory=dict)
    target: Target
    outcome: Outcome
    population: PopulationSettings
    covariates: CovariateSettings = "default"
    evaluation: EvaluationSettings = EvaluationSettings()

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
