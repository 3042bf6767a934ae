"""PatientLevelPrediction's model design, said in our study language."""

import re
from collections.abc import Iterator
from typing import Any

from omop_ensemble.errors import InputError

_TRAITS = {
    "DemographicsGender": "gender",
    "DemographicsAge": "age",
    "DemographicsAgeGroup": "age_group",
    "DemographicsRace": "race",
    "DemographicsEthnicity": "ethnicity",
    "DemographicsIndexYear": "index_year",
    "DemographicsIndexMonth": "index_month",
}
_SCORES = {
    "CharlsonIndex": "charlson",
    "Dcsi": "dcsi",
    "Chads2": "chads2",
    "Chads2Vasc": "chads2vasc",
}
_ANALYSES = {
    "ConditionOccurrence": {"each_concept": "condition"},
    "ConditionEra": {"each_concept": "condition_era"},
    "ConditionGroupEra": {"concept_groups": "condition_era"},
    "DrugExposure": {"each_concept": "drug"},
    "DrugEra": {"each_concept": "drug_era"},
    "DrugGroupEra": {"concept_groups": "drug_era"},
    "ProcedureOccurrence": {"each_concept": "procedure"},
    "DeviceExposure": {"each_concept": "device"},
    "Measurement": {"each_concept": "measurement"},
    "MeasurementValue": {"measurement_values": "last"},
    "MeasurementRangeGroup": {"range_groups": "measurement"},
    "Observation": {"each_concept": "observation"},
    "DistinctConditionCount": {"distinct_concepts": "condition_era"},
    "DistinctIngredientCount": {"distinct_concepts": "drug_era"},
    "DistinctProcedureCount": {"distinct_concepts": "procedure"},
    "DistinctMeasurementCount": {"distinct_concepts": "measurement"},
    "DistinctObservationCount": {"distinct_concepts": "observation"},
    "MeasurementValueAsConcept": {"value_concepts": "measurement"},
    "ObservationValueAsConcept": {"value_concepts": "observation"},
    "VisitCount": {"record_count": "visit"},
    "VisitConceptCount": {"concept_counts": "visit"},
}
_TERMS = {
    "AnyTimePrior": "any_time",
    "LongTerm": "long",
    "MediumTerm": "medium",
    "ShortTerm": "short",
    "Overlapping": "overlapping",
}
_WINDOWED = re.compile(rf"({'|'.join(_ANALYSES)})((?<=Era)Start)?({'|'.join(_TERMS)})")
_SWITCHES = ("addDescendantsToInclude", "addDescendantsToExclude")


def study_of(design: dict[str, Any]) -> dict[str, Any]:
    """Its cohorts are only numbers in the table of the site that trained it."""
    for step in _listed(design.get("featureEngineeringSettings")):
        if step["attr_fun"] != "sameData":
            raise InputError(f"its feature engineering, {step['attr_fun']}, cannot be repeated.")
    for step in _listed(design.get("sampleSettings")):
        if step["attr_fun"] != "sameData":
            raise InputError(f"it was trained after {step['attr_fun']}, so it gives no true risks.")
    rules, restriction = design["populationSettings"], design["restrictPlpDataSettings"]
    if rules.get("restrictTarToCohortEnd"):
        raise InputError("restrictTarToCohortEnd has no counterpart in a study.")
    first_only = rules["firstExposureOnly"] or restriction["firstExposureOnly"]
    population = {
        "prior_outcome": "keep",
        "washout": max(rules["washoutPeriod"], restriction["washoutPeriod"]),
    }
    if rules["removeSubjectsWithPriorOutcome"]:
        population |= {
            "prior_outcome": "drop",
            "lookback": min(rules["priorOutcomeLookback"], 99999),
        }
    if rules["requireTimeAtRisk"]:
        population["short_follow_up"] = "drop_non_cases" if rules["includeAllOutcomes"] else "drop"
        population["min_time_at_risk"] = rules["minTimeAtRisk"]
    return {
        "name": f"plp_target_{design['targetId']}_outcome_{design['outcomeId']}",
        "target": {
            "entry": {"table": "cohort", "id": design["targetId"]},
            "keep": "first" if first_only else "every",
        },
        "outcome": {
            "table": "cohort",
            "id": design["outcomeId"],
            "days": [rules["riskWindowStart"], rules["riskWindowEnd"]],
            "start_anchor": rules["startAnchor"].removeprefix("cohort "),
            "end_anchor": rules["endAnchor"].removeprefix("cohort "),
        },
        "population": population,
        "covariates": {
            f"{flag}_{number}" if number > 1 else flag: group
            for number, settings in enumerate(_listed(design["covariateSettings"]), start=1)
            for flag, group in _groups(settings)
        },
        "models": {"lasso": {}},
    }


def _listed(settings: Any) -> list[dict[str, Any]]:
    return [settings] if isinstance(settings, dict) else settings or []


def _groups(settings: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    if settings["attr_fun"] != "getDbDefaultCovariateData" or "analyses" in settings:
        raise InputError(f"its custom covariates, by {settings['attr_fun']}, cannot be extracted.")
    flags = [flag for flag, value in settings.items() if value is True and flag not in _SWITCHES]
    if unknown := [
        f for f in flags if not (f in _TRAITS or f in _SCORES or _WINDOWED.fullmatch(f))
    ]:
        raise InputError(f"these of its analyses cannot be extracted: {', '.join(unknown)}.")
    last = settings.get("endDays", 0)
    for flag in flags:
        if flag in _TRAITS:
            yield flag, {"person": _TRAITS[flag]}
            continue
        if flag in _SCORES:
            group: dict[str, Any] = {"scores": _SCORES[flag]}
            term = "any_time"
        else:
            analysis, by_start, written = _WINDOWED.findall(flag)[0]
            group = _ANALYSES[analysis] | {"by_start": bool(by_start)} | _filters(settings)
            term = _TERMS[written]
        ends = {"any_time": None, "overlapping": last}
        first = ends[term] if term in ends else settings[f"{term}TermStartDays"]
        yield flag, group | {"days": [first, last], "ohdsi_term": term, "known_at_index": True}


def _filters(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        side: {"ids": ids, "descendants": bool(settings.get(f"addDescendantsTo{side.title()}"))}
        for side in ("include", "exclude")
        if (ids := settings.get(f"{side}dCovariateConceptIds"))
    }
