"""Damaged files are read or refused with a cause. Any other exception fails these tests."""

import copy
import io
import json
import random
from zipfile import ZipFile

import pytest
from ruamel.yaml import YAML

from omop_ensemble import InputError
from omop_ensemble.extraction.ohdsi.definition import walk
from omop_ensemble.model_file.archive import read_model
from omop_ensemble.resources import shipped
from omop_ensemble.study.file import parse_study
from tests.faults import site
from tests.support.cdm import selected, store, study_from, table

pytestmark = pytest.mark.xdist_group("faults")

JUNK = [
    *(None, True, False, 0, -1, 7, 1.5, 1e308, float("nan"), float("inf"), 2**31, 2**70),
    *("", "x", "1", "²", "\0", "\ud800", "'; --", "@x", "{1 == 1} ? {", "2020-02-30", "x" * 5000),
    *([], [[]], [None], [1, 2], ["x"], [{}], {}, {"x": 1}, {"Type": "ALL"}),
]


def damaged(content, draws):
    """A copy with one value removed, or replaced by junk or by another of its own values."""
    content = copy.deepcopy(content)
    places = list(walk(content))
    (*path, last), _ = draws.choice(places)
    parent = content
    for step in path:
        parent = parent[step]
    kind = draws.random()
    if kind < 0.15:
        del parent[last]
    else:
        parent[last] = copy.deepcopy(draws.choice(places)[1] if kind < 0.3 else draws.choice(JUNK))
    return content


def share_refused(read, content, times):
    draws, refused = random.Random(1), 0
    for _ in range(times):
        try:
            read(damaged(content, draws))
        except InputError:
            refused += 1
    return refused / times


WINDOW = {"Start": {"Days": 60, "Coeff": -1}, "End": {"Days": 0, "Coeff": 1}}
CONCEPTS = {"items": [{"concept": {"CONCEPT_ID": 1}, "isExcluded": False}]}
DEFINITION = {
    "ConceptSets": [{"id": 0, "name": "drug", "expression": CONCEPTS}],
    "PrimaryCriteria": {
        "CriteriaList": [
            {
                "DrugExposure": {
                    "CodesetId": 0,
                    "First": True,
                    "Age": {"Op": "bt", "Value": 18, "Extent": 89},
                    "Gender": [{"CONCEPT_ID": 8532}],
                    "OccurrenceStartDate": {"Op": "gte", "Value": "2010-01-01"},
                }
            }
        ],
        "ObservationWindow": {"PriorDays": 10, "PostDays": 0},
        "PrimaryCriteriaLimit": {"Type": "All"},
    },
    "InclusionRules": [
        {
            "name": "ill",
            "expression": {
                "Type": "AT_LEAST",
                "Count": 1,
                "CriteriaList": [
                    {
                        "Criteria": {"ConditionOccurrence": {}},
                        "StartWindow": WINDOW,
                        "Occurrence": {"Type": 2, "Count": 1},
                    }
                ],
                "DemographicCriteriaList": [{"Age": {"Op": "lt", "Value": 50}}],
                "Groups": [],
            },
        }
    ],
    "EndStrategy": {"DateOffset": {"DateField": "StartDate", "Offset": 30}},
    "CollapseSettings": {"CollapseType": "ERA", "EraPad": 0},
    "CensorWindow": {"StartDate": "2000-01-01"},
}


def test_an_atlas_definition(tmp_path):
    tables = site.tables(site.IDS[:30]) | {"concept": table("concept", "concept_id", (1,))}
    address = store(tmp_path / "cdm.duckdb", tables)
    study = site.STUDY.replace("{drug: {ids: 1, descendants: false}}", "{atlas: c.json}")

    def entries(definition):
        with selected(address, study_from(study, c_json=json.dumps(definition))) as selection:
            for step in selection.attrition:
                step.rule.encode()  # it is going to be stored
            return len(selection.population)

    assert entries(DEFINITION) > 5
    assert 0.5 < share_refused(entries, DEFINITION, 100) < 1


def test_an_atlas_concept_set():
    study = site.STUDY + "concepts: {listed: {atlas: set.json}}"
    refused = share_refused(lambda s: study_from(study, set_json=json.dumps(s)), CONCEPTS, 100)
    assert 0.5 < refused < 1


@pytest.mark.parametrize("name", ["starter", "gibleed", "transfusion"])
def test_a_study(name):
    def read(content):
        # What is accepted is stored and printed, so it must be text that can be.
        parse_study(json.dumps(content), "study.yaml", {}.get).study.name.encode()

    content = YAML(typ="safe").load(shipped("studies") / f"{name}.yaml")
    assert 0.5 < share_refused(read, content, 60) < 1


def zipped(parts):
    file = io.BytesIO()
    with ZipFile(file, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file


def unzipped(file):
    with ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_model_s_manifest_and_predictor(earlier):
    parts = unzipped(earlier / "model.zip")
    inner = unzipped(io.BytesIO(parts["predictor.skops"]))

    def with_manifest(manifest):
        read_model(zipped(parts | {"manifest.json": json.dumps(manifest)}), "model.zip")

    def with_schema(schema):
        predictor = zipped(inner | {"schema.json": json.dumps(schema)}).getvalue()
        read_model(zipped(parts | {"predictor.skops": predictor}), "model.zip")

    assert share_refused(with_manifest, json.loads(parts["manifest.json"]), 80) > 0.4
    assert share_refused(with_schema, json.loads(inner["schema.json"]), 80) > 0.2


def test_a_model_with_a_changed_byte_is_the_same_model_or_refused(earlier):
    whole, draws = (earlier / "model.zip").read_bytes(), random.Random(1)
    expected = read_model(io.BytesIO(whole), "model.zip")
    for _ in range(100):
        changed = bytearray(whole)
        changed[draws.randrange(len(whole))] ^= 1 << draws.randrange(8)
        try:
            model = read_model(io.BytesIO(changed), "model.zip")
        except InputError:
            continue
        assert model.decisions == expected.decisions
        assert model.covariates.equals(expected.covariates)
