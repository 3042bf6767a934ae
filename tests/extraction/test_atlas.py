import json

import pytest
from duckcdm import circe, sqlrender

from omop_ensemble.db.connect import open_database
from omop_ensemble.errors import InputError
from tests.support.cdm import day, people, selected, store, study_from, table


def study(entry, concepts=None, keep="every", include=None, exclude=None, **linked):
    written = {
        "name": "ready",
        "concepts": concepts or {},
        "target": {
            "entry": entry,
            "keep": keep,
            "include": include or {},
            "exclude": exclude or {},
        },
        "outcome": {"drug": "any", "days": [0, 1]},
        "population": {"prior_outcome": "keep"},
        "covariates": {"demographics": {"person": ["gender"]}},
    }
    return study_from(json.dumps(written), **linked)


def select(address, study_file):
    with selected(address, study_file) as selection:
        entries = selection.population.entries[["subject_id", "cohort_start_date"]]
        return list(entries.itertuples(index=False, name=None)), selection.attrition


def test_every_shared_definition_executes(synthetic, shared_data):
    definitions = sorted((shared_data / "atlas").glob("*.json"))
    assert len(definitions) == 10
    for path in definitions:
        text = path.read_text(encoding="utf-8")
        _, attrition = select(synthetic, study({"atlas": "c.json"}, c_json=text))
        names = [rule["name"] for rule in json.loads(text)["InclusionRules"]]
        assert [step.rule for step in attrition[1 : len(names) + 1]] == names


def test_the_opioid_target_equals_its_twin_in_our_language(synthetic, shared_data):
    text = (shared_data / "atlas" / "opioid_target.json").read_text(encoding="utf-8")
    sets = {each["id"]: json.dumps(each["expression"]) for each in json.loads(text)["ConceptSets"]}
    twin = study(
        {"procedure": "surgery"},
        concepts={name: {"atlas": f"{name}.json"} for name in ("surgery", "opioid", "inpatient")},
        keep="first",
        include={
            "date": {"years": [2008, 2019]},
            "admitted": {"visit": "inpatient", "overlaps": [-2, 2]},
            "opioid that year": {"drug": "opioid", "days": [-365, 365]},
            "opioid that month": {"drug": "opioid", "overlaps": [-30, 30]},
            "age": {"age": [18, 89]},
            "seen before": {"visit": "any", "days": [-730, -30], "at_least": 2},
            "seen after": {"visit": "any", "days": [30, 730], "at_least": 2},
        },
        exclude={
            "second surgery": {"procedure": "surgery", "days": [61, 213]},
            "died": {"death": "any", "days": [0, 365]},
        },
        inpatient_json=sets[4],
        opioid_json=sets[5],
        surgery_json=sets[6],
    )
    theirs, their_steps = select(synthetic, study({"atlas": "c.json"}, c_json=text))
    ours, our_steps = select(synthetic, twin)
    assert len(ours) > 700
    assert theirs == ours
    counts = [step.entries for step in our_steps if step.rule != "seen before"]
    assert [step.entries for step in their_steps[:9]] == counts[2:11]


def definition(**changes):
    window = {"Start": {"Days": 30, "Coeff": -1}, "End": {"Days": 0, "Coeff": 1}}
    earlier = {
        "Criteria": {"DrugExposure": {"CodesetId": 0}},
        "StartWindow": window,
        "Occurrence": {"Type": 2, "Count": 2},
    }
    return {
        "ConceptSets": [
            {"id": 0, "name": "drug", "expression": {"items": [{"concept": {"CONCEPT_ID": 5}}]}}
        ],
        "PrimaryCriteria": {
            "CriteriaList": [{"DrugExposure": {"CodesetId": 0}}],
            "ObservationWindow": {"PriorDays": 0, "PostDays": 0},
            "PrimaryCriteriaLimit": {"Type": "All"},
        },
        "InclusionRules": [
            {"name": "refill'; -- @x {{", "expression": {"Type": "ALL", "CriteriaList": [earlier]}}
        ],
    } | changes


@pytest.fixture(scope="module")
def old_cdm(new_address):
    """As in CDM 5.0, with none of the optional columns that ATLAS's SQL names."""
    drugs = [(1, 1, 5, day(0)), (2, 1, 5, day(30)), (3, 2, 5, day(0)), (4, 2, 5, day(31))]
    columns = "drug_exposure_id person_id drug_concept_id drug_exposure_start_date"
    tables = {
        "drug_exposure": table("drug_exposure", columns, *drugs),
        "concept": table("concept", "concept_id", (5,)),
    }
    return store(new_address(), people(1, 2) | tables)


def persons_and_days(address, entry, **linked):
    entries, _ = select(address, study(entry, **linked))
    return [(person, start.date()) for person, start in entries]


@pytest.mark.parametrize(
    "wrap", [lambda d: d, lambda d: {"expression": d}, lambda d: {"expression": json.dumps(d)}]
)
def test_a_definition_gives_its_cohort_and_attrition(old_cdm, wrap):
    chosen = study({"atlas": "c.json"}, c_json=json.dumps(wrap(definition())))
    entries, attrition = select(old_cdm, chosen)
    assert [(person, start.date()) for person, start in entries] == [(1, day(30))]
    assert [(step.rule, step.entries, step.persons) for step in attrition[:2]] == [
        ("initial events in ATLAS", 4, 2),
        ("refill'; -- @x {{", 1, 1),
    ]


@pytest.mark.parametrize("statistics", [False, True])
def test_atlas_s_exported_sql_gives_the_same_cohort(old_cdm, statistics):
    sql = circe.build_cohort_query(definition(), generate_stats=statistics)
    assert persons_and_days(old_cdm, {"sql": "c.sql"}, c_sql=sql) == [(1, day(30))]


def test_sql_exported_in_the_engine_s_dialect_runs_too(old_cdm):
    with open_database(old_cdm) as db:
        sql = sqlrender.render(circe.build_cohort_query(definition()))
        sql = sqlrender.translate(sql, db.dialect)
    assert persons_and_days(old_cdm, {"sql": "c.sql"}, c_sql=sql) == [(1, day(30))]


def test_one_select_is_a_cohort(old_cdm):
    sql = """SELECT person_id, drug_exposure_start_date AS cohort_start_date -- a comment; or two
             FROM drug_exposure WHERE drug_exposure_id = 4 AND 'a;%:x' <> '--';"""
    assert persons_and_days(old_cdm, {"sql": sql}) == [(2, day(31))]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"InclusionRules"', '"InclusionRule"', "unknown key. Did you mean 'InclusionRules'"),
        ('"CodesetId"', '"CodeSetId"', r"CriteriaList\[0\].DrugExposure.CodeSetId: unknown key"),
        ('"CodesetId": 0', '"CodesetId": 7', "concept set 7 is not defined"),
        ('"DrugExposure"', '"Drug"', "Could not resolve type id 'Drug'"),
        ('"All"', '"Al"', "'Al' is not a valid choice. Did you mean 'All'"),
        ('"Coeff": -1', '"Coeff": 0', "Coeff: must be 1 or -1"),
        (', "Count": 2', "", "Occurrence: Count is required"),
        ('"PrimaryCriteria"', '"Primary"', "it lacks PrimaryCriteria"),
        ("}]}}]", "}]}}", "is not valid JSON"),
        ('"DrugExposure"', '"DeviceExposure"', "needs the table device_exposure"),
        ("5}", '5}, "includeDescendants": true', "concept_ancestor, which is missing or empty"),
    ],
)
def test_a_malformed_definition_is_refused_with_its_cause(old_cdm, old, new, expected):
    text = json.dumps(definition()).replace(old, new, 1)
    with pytest.raises(InputError, match=rf"target\.entry: .*{expected}"):
        select(old_cdm, study({"atlas": "c.json"}, c_json=text))


FILL = "INSERT INTO @target_database_schema.@target_cohort_table (subject_id) SELECT 1;"


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (f"DELETE FROM @cdm_database_schema.person; {FILL}", "only its own temporary tables"),
        (f"DROP TABLE cdm.person; {FILL}", "only its own temporary tables"),
        (f"COMMIT; {FILL}", "only its own temporary tables"),
        ("SELECT 1; DELETE FROM cdm.person", "must be one SELECT"),
        (FILL.replace("1", "@age"), "the parameter @age"),
        ("SELECT nothing_here FROM person", "The database refuses the SQL: .*nothing_here"),
        ("SELECT person_id FROM person", "lacks the column cohort_start_date"),
    ],
)
def test_faulty_sql_is_refused_and_changes_nothing(old_cdm, sql, expected):
    with pytest.raises(InputError, match=expected):
        select(old_cdm, study({"sql": "c.sql"}, c_sql=sql))
    with open_database(old_cdm) as db:
        assert db.scalar(f"SELECT COUNT(*) FROM {db.quote('cdm', 'person')}") == 2
