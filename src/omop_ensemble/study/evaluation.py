"""The study's section on evaluation."""

from typing import Annotated, Literal

from pydantic import Field, StrictInt

from omop_ensemble.study.base import Part


class EvaluationSettings(Part):
    bootstrap: Annotated[StrictInt, Field(ge=100, le=100_000)] = 2000
    subgroups: tuple[str, ...] = ("gender", "age_group")
    thresholds: tuple[Literal["closest_to_perfect", "youden"] | float, ...] = (
        "closest_to_perfect",
    )
    compare: tuple[Literal["delong", "venkatraman", "bootstrap"], ...] = ("delong",)
