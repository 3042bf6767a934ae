"""The generated tables keep the CDM's rules. Both demos span more than one block of patients."""

from collections import defaultdict
from datetime import timedelta

import pyarrow.compute as pc
import pytest

from omop_ensemble.db.spec import cdm_tables, table_schema

EVENTS = {
    "condition_occurrence": ("condition", "condition_start"),
    "drug_exposure": ("drug", "drug_exposure_start"),
    "procedure_occurrence": ("procedure", "procedure"),
    "measurement": ("measurement", "measurement"),
    "observation": ("observation", "observation"),
}


def test_columns_have_the_specified_types_and_required_ones_are_filled(cdm):
    for name, table in cdm.tables.items():
        schema = table_schema(name)
        assert list(table.schema) == [field for field in schema if field.name in table.column_names]
        for column in schema.names:
            if cdm_tables()[name][column].required:
                assert table[column].null_count == 0, (name, column)


def test_keys_are_unique(cdm):
    keys = {name: [f"{name}_id"] for name in cdm.tables if name != "cdm_source"} | {
        "death": ["person_id"],
        "concept_ancestor": ["ancestor_concept_id", "descendant_concept_id"],
        "concept_relationship": ["concept_id_1", "concept_id_2", "relationship_id"],
    }
    for name, key in [*keys.items(), ("concept", ["vocabulary_id", "concept_code"])]:
        table = cdm.tables[name]
        assert len(table.group_by(key).aggregate([])) == len(table) > 0, name


def test_every_reference_has_its_row(cdm):
    for name, table in cdm.tables.items():
        for column in table.column_names:
            target = "concept" if "concept_id" in column else column.removesuffix("_id")
            if target != column and target in cdm.tables:
                known = cdm.tables[target][f"{target}_id"]
                assert pc.all(pc.is_in(table[column].drop_null(), known)).as_py(), (name, column)


def test_records_are_standard_concepts_of_their_domain_within_life_and_their_visit(sql):
    for table, (domain, dated) in EVENTS.items():
        [(faults, linked, hours)] = sql(f"""
            SELECT count(*) FILTER (
                    e.{domain}_concept_id <> 0
                        AND (lower(domain_id), standard_concept) IS DISTINCT FROM ('{domain}', 'S')
                    OR {dated}_datetime::DATE <> {dated}_date
                    OR {dated}_datetime < birth_datetime OR {dated}_date > death_date
                    OR {dated}_date > (SELECT source_release_date FROM cdm_source)
                    OR v.person_id <> e.person_id
                    OR {dated}_datetime NOT BETWEEN visit_start_datetime AND visit_end_datetime),
                avg((v.person_id IS NOT NULL)::INT), count(DISTINCT hour({dated}_datetime))
            FROM {table} e
            JOIN concept ON concept_id = {domain}_concept_id
            JOIN person p ON p.person_id = e.person_id
            LEFT JOIN death d ON d.person_id = e.person_id
            LEFT JOIN visit_occurrence v USING (visit_occurrence_id)""")
        assert faults == 0, table
        assert hours > 12, table
        assert linked > 0.5, table


def test_spans_run_forwards_and_some_have_two_periods_that_do_not_touch(sql):
    for table, span in [
        ("observation_period", "observation_period"),
        ("visit_occurrence", "visit"),
        ("drug_exposure", "drug_exposure"),
    ]:
        assert not sql(f"FROM {table} WHERE {span}_end_date < {span}_start_date")
    [(shortest_gap,)] = sql("""
        SELECT min(b.observation_period_start_date - a.observation_period_end_date)
        FROM observation_period a JOIN observation_period b USING (person_id)
        WHERE a.observation_period_id < b.observation_period_id""")
    assert shortest_gap > 1


def eras_of(records):
    eras = []
    for person, concept, start, end in sorted(records):
        last = eras[-1] if eras else None
        if last and last[:2] == (person, concept) and start <= last[3] + timedelta(30):
            eras[-1] = (*last[:3], max(end, last[3]), last[4] + 1)
        else:
            eras.append((person, concept, start, end, 1))
    return eras


@pytest.mark.parametrize(
    ("domain", "records"),
    [
        (
            "condition",
            """SELECT person_id, condition_concept_id, condition_start_date,
                condition_start_date + 1
            FROM condition_occurrence WHERE condition_concept_id <> 0""",
        ),
        (
            "drug",
            """SELECT person_id, concept_id, drug_exposure_start_date, drug_exposure_end_date
            FROM drug_exposure JOIN concept_ancestor ON descendant_concept_id = drug_concept_id
            JOIN concept ON concept_id = ancestor_concept_id
            WHERE concept_class_id = 'Ingredient'""",
        ),
    ],
    ids=["condition", "drug"],
)
def test_eras_follow_from_the_records(sql, domain, records):
    some = "person_id % 10 = 0"
    eras = sql(f"SELECT * EXCLUDE ({domain}_era_id) FROM {domain}_era WHERE {some} ORDER BY ALL")
    assert eras == eras_of(sql(f"{records} AND {some}"))
    assert max(era[-1] for era in eras) > 1


def test_ancestors_are_the_closure_of_the_parents(sql):
    parents = defaultdict(list)
    for child, parent in sql("""SELECT concept_id_1, concept_id_2 FROM concept_relationship
            WHERE relationship_id = 'Is a'"""):
        parents[child].append(parent)
    steps = defaultdict(list)
    for (concept,) in sql("SELECT concept_id FROM concept WHERE standard_concept IS NOT NULL"):
        paths = [(concept, 0)]
        while paths:
            ancestor, distance = paths.pop()
            steps[ancestor, concept].append(distance)
            paths += [(parent, distance + 1) for parent in parents[ancestor]]
    expected = {(*pair, min(found), max(found)) for pair, found in steps.items()}
    assert set(sql("FROM concept_ancestor")) == expected


def test_made_up_codes_say_so_and_sit_in_the_real_hierarchy(sql):
    assert not sql("FROM concept WHERE (concept_id > 2e9) <> (concept_name LIKE 'Made-up %')")
    assert not sql("FROM concept WHERE concept_id >= 2 ^ 31")
    assert not sql("""FROM condition_occurrence WHERE condition_concept_id > 2e9
        AND condition_concept_id NOT IN (SELECT descendant_concept_id FROM concept_ancestor
            WHERE ancestor_concept_id = 441840 AND min_levels_of_separation >= 3)""")
    assert not sql("""FROM drug_exposure WHERE drug_concept_id <> 0 AND drug_concept_id NOT IN (
        SELECT descendant_concept_id FROM concept_ancestor
        JOIN concept ON concept_id = ancestor_concept_id
        WHERE vocabulary_id = 'ATC' AND min_levels_of_separation >= 2)""")


def test_source_codes_map_to_the_recorded_conditions(sql):
    recorded = sql("""SELECT DISTINCT condition_source_concept_id, condition_concept_id
        FROM condition_occurrence WHERE condition_concept_id <> 0""")
    mapped = sql("""SELECT concept_id_1, concept_id_2 FROM concept_relationship
        JOIN concept ON concept_id = concept_id_1
        WHERE relationship_id = 'Maps to' AND standard_concept IS NULL""")
    assert set(recorded) == set(mapped)
