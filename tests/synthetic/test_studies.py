"""The generator deals each patient a fate; the study's SQL must find the same, by another road."""

import json
from itertools import pairwise

import numpy as np
import pytest
from ruamel.yaml import YAML

from omop_ensemble.resources import shipped
from omop_ensemble.study.file import read_study
from tests.support.cdm import selected, store

PARENTS_BEYOND_ATLAS = {4286744, 4306298, 4336464, 4078547}


@pytest.fixture(scope="module")
def stored(demos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic")
    return {name: store(str(folder / f"{name}.duckdb"), cdm.tables) for name, cdm in demos.items()}


def test_the_shipped_study_finds_exactly_the_truth(stored, cdm, scenario):
    with selected(stored[scenario], read_study(shipped("studies") / f"{scenario}.yaml")) as found:
        entries, attrition = found.population.entries, found.attrition
    for column in ("subject_id", "cohort_start_date", "label"):
        np.testing.assert_array_equal(entries[column], cdm.truth[column])

    target = YAML(typ="safe").load(shipped("studies") / f"{scenario}.yaml")["target"]
    losing = {now.rule for before, now in pairwise(attrition) if now.persons < before.persons}
    assert {*target["include"], *target["exclude"]} <= losing


@pytest.mark.parametrize(("study", "share"), [("opioid", 0.75), ("opioid_atlas", 1)])
def test_the_other_forms_of_the_opioid_study_find_these_patients(
    stored, demos, shared_data, study, share
):
    path = shared_data.parent / "studies" / f"{study}.yaml"
    with selected(stored["opioid"], read_study(path)) as found:
        entries = found.population.entries
    truth = demos["opioid"].truth
    both = entries.merge(truth, on=["subject_id", "cohort_start_date", "label"])
    assert len(both) >= share * len(truth)
    assert len(both) > 0.93 * len(entries)


def test_the_surgery_ids_are_the_authors(shared_data):
    atlas = json.loads((shared_data / "atlas" / "opioid_target.json").read_text(encoding="utf-8"))
    theirs = {
        item["concept"]["CONCEPT_ID"]
        for concept_set in atlas["ConceptSets"]
        for item in concept_set["expression"]["items"]
    }
    ours = YAML(typ="safe").load(shipped("studies") / "opioid.yaml")["concepts"]["surgery"]
    assert set(ours) - theirs == PARENTS_BEYOND_ATLAS


@pytest.mark.parametrize("scenario", ["opioid"])
def test_opioids_and_operations_fall_on_both_sides_of_each_boundary(sql):
    def days(table, domain, dated, ancestor):
        return {
            day
            for (day,) in sql(f"""SELECT DISTINCT {dated} - cohort_start_date::DATE FROM {table}
                JOIN truth ON subject_id = person_id
                JOIN concept_ancestor ON descendant_concept_id = {domain}_concept_id
                WHERE ancestor_concept_id = {ancestor}""")
        }

    opioids = days("drug_exposure", "drug", "drug_exposure_start_date", 21604254)
    assert {-31, -30, 30, 31, 89, 90, 180, 181} <= opioids
    assert {60, 214} <= days("procedure_occurrence", "procedure", "procedure_date", 4301351)


@pytest.mark.parametrize("scenario", ["transfusion"])
def test_transfusion_data_is_as_untidy_as_a_hospitals(sql):
    weight, height, kg, lb, cm, inch = 3025315, 3036277, 9529, 8739, 8582, 9330
    rows = sql("""SELECT measurement_concept_id, unit_concept_id, avg(value_as_number),
        count(*) - count(value_as_number) FROM measurement GROUP BY ALL""")
    mean = {(concept, unit): value for concept, unit, value, _ in rows}
    assert mean[weight, lb] / mean[weight, kg] == pytest.approx(2.2046, rel=0.03)
    assert mean[height, cm] / mean[height, inch] == pytest.approx(2.54, rel=0.01)
    assert (weight, None) in mean
    assert all(empty for concept, unit, _, empty in rows if concept == weight and unit)

    specialties = sql("""SELECT count(DISTINCT person_id) FROM procedure_occurrence
        JOIN provider USING (provider_id) GROUP BY specialty_concept_id ORDER BY 1""")
    assert len(specialties) > 10
    assert specialties[0][0] < 25
