"""The two presets, as the groups that a study could have written."""

from collections.abc import Callable

from omop_ensemble.study.covariates import CovariateGroup, Preset

_CLINICAL = ("condition", "drug", "procedure", "device", "measurement", "observation", "visit")


def _default(last_day: int) -> list[CovariateGroup]:
    def recorded(first_day: int) -> CovariateGroup:
        return CovariateGroup(
            days=(first_day, last_day),
            each_concept=_CLINICAL,
            distinct_concepts=tuple(domain for domain in _CLINICAL if domain != "visit"),
            record_count=("visit",),
        )

    return [
        CovariateGroup(person=("gender", "age", "age_group", "race", "ethnicity")),
        recorded(-365),
        recorded(-30),
        CovariateGroup(days=(-365, last_day), measurement_values=("last",)),
    ]


def _ohdsi_default(last_day: int) -> list[CovariateGroup]:
    long = CovariateGroup(
        days=(-365, last_day),
        ohdsi_term="long",
        concept_groups=("condition_era", "drug_era"),
        each_concept=("procedure", "device", "measurement", "observation"),
        range_groups=("measurement",),
        value_concepts=("measurement", "observation"),
    )
    return [
        CovariateGroup(
            person=("gender", "age_group", "race", "ethnicity", "index_year", "index_month")
        ),
        long,
        long.model_copy(update={"days": (-30, last_day), "ohdsi_term": "short"}),
        CovariateGroup(
            days=(last_day, last_day), ohdsi_term="overlapping", concept_groups=("drug_era",)
        ),
        CovariateGroup(
            days=(None, last_day),
            ohdsi_term="any_time",
            scores=("charlson", "dcsi", "chads2", "chads2vasc"),
        ),
    ]


PRESETS: dict[Preset, Callable[[int], list[CovariateGroup]]] = {
    "default": _default,
    "ohdsi_default": _ohdsi_default,
}
