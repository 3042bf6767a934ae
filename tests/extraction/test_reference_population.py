import json

import pandas as pd
import pytest

from tests.support.cdm import selected, study_from
from tests.support.eunomia import REFERENCE

SETTINGS = json.loads((REFERENCE / "population" / "settings.json").read_text())


def in_our_language(plp):
    population = {"prior_outcome": "keep", "washout": plp["washoutPeriod"]}
    if plp["removeSubjectsWithPriorOutcome"]:
        population |= {"prior_outcome": "drop", "lookback": plp["priorOutcomeLookback"]}
    if plp["requireTimeAtRisk"]:
        population["short_follow_up"] = "drop_non_cases" if plp["includeAllOutcomes"] else "drop"
        population["min_time_at_risk"] = plp["minTimeAtRisk"]
    study = {
        "name": "reference",
        "target": {
            "entry": {"table": "cohort", "id": 5},
            "keep": "first" if plp["firstExposureOnly"] else "every",
        },
        "outcome": {
            "table": "cohort",
            "id": 6,
            "days": [plp["riskWindowStart"], plp["riskWindowEnd"]],
            "start_anchor": plp["startAnchor"].removeprefix("cohort "),
            "end_anchor": plp["endAnchor"].removeprefix("cohort "),
        },
        "population": population,
    }
    return study_from(json.dumps(study))


@pytest.mark.parametrize("name", SETTINGS)
def test_rows_equal_patient_level_predictions(eunomia, name):
    reference = SETTINGS[name]
    expected = pd.read_csv(REFERENCE / "population" / reference["file"], parse_dates=[1])
    columns = ["subject_id", "cohort_start_date", "label", "time_at_risk"]
    with selected(eunomia, in_our_language(reference["settings"])) as selection:
        found = selection.population.entries
    pd.testing.assert_frame_equal(found[columns], expected[columns], check_dtype=False)
    ours = {(step.entries, step.persons) for step in selection.attrition}
    assert {(step["entries"], step["persons"]) for step in reference["attrition"]} <= ours
