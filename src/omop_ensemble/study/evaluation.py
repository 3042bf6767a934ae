"""The study's section on evaluation."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, model_validator

from omop_ensemble.errors import suggest
from omop_ensemble.study.base import KeyFaultError, OneOrMore, Part, Share, as_list

BestThreshold = Literal["closest_to_perfect", "youden"]
Method = Literal["delong", "venkatraman", "bootstrap"]


class StatedThreshold(Part):
    risk: Share | None = None
    """Flag a patient whose risk is at least this."""
    sensitivity: Annotated[float, Field(gt=0, le=1)] | None = None
    """The highest threshold that finds this share of the cases out of fold."""
    balanced: Share | None = None
    """A threshold on the class-balanced scale, where 0.5 is a risk of the prevalence."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        self.require_one_of(*type(self).model_fields)
        return self


def _threshold(given: Any) -> Any:
    """Judges the one form that was meant; the union would complain of all three."""
    if isinstance(given, dict | StatedThreshold):
        return StatedThreshold.model_validate(given)
    if isinstance(given, int | float):
        if not 0 < given < 1:
            raise ValueError("a threshold lies between 0 and 1: write 10% as 0.1.")
    elif given not in get_args(BestThreshold):
        raise ValueError(
            f"unknown threshold. {suggest(given, get_args(BestThreshold))} "
            "A number, {risk: 0.1}, {sensitivity: 0.9} and {balanced: 0.5} also work."
        )
    return given


def _subgroup(given: Any) -> Any:
    if isinstance(given, bool) or not isinstance(given, str | int):
        raise ValueError("write gender, age_group, race, ethnicity, or a covariate's name or id.")
    return given


def _each_once(items: tuple[Any, ...]) -> tuple[Any, ...]:
    for position, item in enumerate(items):
        if item in items[:position]:
            raise KeyFaultError("is listed twice; remove one.", position)
    return items


ThresholdRule = Annotated[BestThreshold | Share | StatedThreshold, BeforeValidator(_threshold)]
Subgroup = Annotated[str | int, BeforeValidator(_subgroup)]


class EvaluationSettings(Part):
    bootstrap: Annotated[StrictInt, Field(ge=100, le=100_000)] = 2000
    """The number of bootstrap replicates, and of permutations in Venkatraman's test."""
    subgroups: Annotated[
        tuple[Subgroup, ...], BeforeValidator(as_list), AfterValidator(_each_once)
    ] = ("gender", "age_group")
    """gender, age_group, race, ethnicity, or a covariate's name or id."""
    thresholds: Annotated[OneOrMore[ThresholdRule], AfterValidator(_each_once)] = (
        "closest_to_perfect",
    )
    """Chosen out of fold, then frozen. A bare number is on the class-balanced scale where
    training resamples, and is a risk otherwise."""
    compare: Annotated[OneOrMore[Method], AfterValidator(_each_once)] = ("delong",)
    """The paired tests of AUROC. AUPRC is always compared by the paired bootstrap."""
