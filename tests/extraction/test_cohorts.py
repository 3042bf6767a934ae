"""Cohorts on CDMs small enough to check by eye, on every engine."""

from datetime import datetime, time

import pyarrow as pa
import pytest

from omop_ensemble.db.connect import is_spark, open_database
from omop_ensemble.errors import InputError
from tests.support.cdm import day, people, selected, store, study_from, table

PROCEDURE = "person_id procedure_concept_id procedure_date"
CONDITION = "person_id condition_concept_id condition_start_date"
CONCEPT = "concept_id vocabulary_id concept_code standard_concept concept_name"
HIERARCHY = [(1, 1), (1, 2), (1, 3), (1, 4), (2, 2), (2, 3), (3, 3), (4, 4), (9, 9)]


def study(entry="{procedure: 1}", rules="{}", outcome="{condition: 9, days: [1, 30]}", **linked):
    return study_from(
        f"""
        name: spec
        target: {{entry: {entry}, keep: every, include: {rules}}}
        outcome: {outcome}
        population: {{prior_outcome: keep}}
        covariates: {{demographics: {{person: [gender]}}}}
        """,
        **linked,
    )


def tables(*ids, **others):
    """Person n of `ids` has procedure n on day 0; the first also has the outcome."""
    procedures = [(person, number, day(0)) for number, person in enumerate(ids, start=1)]
    usual = {
        "procedure_occurrence": table("procedure_occurrence", PROCEDURE, *procedures),
        "condition_occurrence": table("condition_occurrence", CONDITION, (ids[0], 9, day(30))),
        "concept_ancestor": table(
            "concept_ancestor", "ancestor_concept_id descendant_concept_id", *HIERARCHY
        ),
    }
    return {n: rows for n, rows in (people(*ids) | usual | others).items() if rows is not None}


def labels(address, study_file, **schemas):
    with selected(address, study_file, **schemas) as selection:
        return list(zip(selection.population.subject_ids, selection.population.labels, strict=True))


def test_ids_of_64_bits_stay_exact(address):
    big = 9223298823261397046
    store(address, tables(big, big + 1, -5, 0))
    assert labels(address, study()) == [(-5, 0), (0, 0), (big, 1), (big + 1, 0)]


def test_upper_case_names_read_as_lower_case(address):
    shouted = {
        name.upper(): rows.rename_columns([column.upper() for column in rows.column_names])
        for name, rows in tables(1, 2).items()
    }
    schema = "Site_CDM" if is_spark(address) else "Site CDM"  # Spark allows no space
    store(address, shouted, schema=schema)
    assert labels(address, study(), cdm_schema=schema.lower()) == [(1, 1), (2, 0)]


def test_timestamps_count_as_their_date_in_any_time_zone(address, monkeypatch):
    monkeypatch.setenv("PGTZ", "Pacific/Auckland")
    late, early = time(23, 30), time(0, 0)
    conditions = {
        "person_id": [1, 2, 3],
        "condition_concept_id": [9, 9, 9],
        "condition_start_date": [
            datetime.combine(day(offset), at) for offset, at in [(30, late), (31, early), (0, late)]
        ],
    }
    store(address, tables(1, 2, 3, condition_occurrence=pa.table(conditions)))
    assert labels(address, study()) == [(1, 1), (2, 0), (3, 0)]


def test_entries_outside_every_period_are_counted_in_the_attrition(address):
    periods = table(
        "observation_period",
        "person_id observation_period_start_date observation_period_end_date",
        (1, day(-10), day(10)),
        (1, day(20), day(99)),
        (7, day(-10), day(99)),  # not in the person table
    )
    days = [(1, 0), (1, 15), (1, 20), (1, 99), (1, 40_000), (7, 0)]
    procedures = table("procedure_occurrence", PROCEDURE, *((p, 1, day(d)) for p, d in days))
    store(address, tables(1, observation_period=periods, procedure_occurrence=procedures))
    with selected(address, study()) as selection:
        assert [(s.entries, s.persons) for s in selection.attrition] == [(6, 2), (3, 1), (2, 1)]
        # The outcome on day 30 lies in the second period, so the first entry does not see it.
        assert list(selection.population.labels) == [0, 1]


def test_a_rule_s_name_stays_text(address):
    name = "<script>'; -- % :x {{"
    store(address, tables(1))
    with selected(address, study(rules=f'{{"{name}": {{age: [18, null]}}}}')) as selection:
        assert name in [step.rule for step in selection.attrition]


class TestConceptSets:
    @pytest.fixture(scope="class")
    @classmethod
    def cdm(cls, new_address):
        procedures = table(
            "procedure_occurrence",
            f"{PROCEDURE} procedure_source_concept_id",
            *((n, n, day(0), 0) for n in (1, 2, 3, 4, 6)),
            (5, 0, day(0), 51),
        )
        clinical = tables(1, 2, 3, 4, 5, 6, procedure_occurrence=procedures)
        vocabulary = {
            "concept_ancestor": clinical.pop("concept_ancestor"),
            "concept": table(
                "concept",
                CONCEPT,
                *((n, "SNOMED", f"s{n}", "S", "name") for n in (1, 2, 3, 4, 9)),
                (50, "ICD9Proc", "47.0", None, "mapped"),
                (51, "ICD9Proc", "47'%", None, "unmapped"),
            ),
            "concept_relationship": table(
                "concept_relationship",
                "concept_id_1 concept_id_2 relationship_id",
                (50, 2, "Maps to"),
                (50, 4, "Is a"),
            ),
        }
        return store(store(new_address(), clinical), vocabulary, schema="vocab")

    @pytest.mark.parametrize(
        ("concepts", "persons"),
        [
            ("1", [1, 2, 3, 4]),
            ("{ids: [1, 2], descendants: false}", [1, 2]),
            ("{ids: 1, exclude: 2}", [1, 4]),
            ("snomed:s2", [2, 3]),
            ("ICD9Proc:47.0", [2, 3]),
            ('"ICD9Proc:47\'%"', [5]),
            ("6", [6]),  # not in the vocabulary, but in use
            ("{csv: list.csv}", [1, 2, 4]),
        ],
    )
    def test_members(self, cdm, concepts, persons):
        chosen = study(f"{{procedure: {concepts}}}", list_csv="concept_id,exclude\n1,no\n3,yes")
        assert [person for person, _ in labels(cdm, chosen, vocab_schema="vocab")] == persons

    def test_what_the_site_lacks_is_listed(self, cdm):
        chosen = study("{procedure: [1, 77, SNOMED:gone]}")
        with selected(cdm, chosen, vocab_schema="vocab") as selection:
            notes = selection.events.notes
        assert notes == ["target.entry: the site's vocabulary lacks SNOMED:gone, 77."]

    @pytest.mark.parametrize("concepts", ["77", "SNOMED:gone", "{ids: 3, exclude: 2}"])
    def test_a_set_of_nothing_is_refused(self, cdm, concepts):
        with pytest.raises(InputError, match=r"line 3: target\.entry: .*resolves to nothing"):
            labels(cdm, study(f"{{procedure: {concepts}}}"), vocab_schema="vocab")

    def test_descendants_without_a_hierarchy_are_refused(self, cdm):
        with pytest.raises(InputError, match=r"concept_ancestor.*--vocab-schema.*descendants: f"):
            labels(cdm, study())


@pytest.mark.parametrize(
    ("rule", "others", "expected"),
    [
        ("device: any", {}, "needs the table device_exposure, which the CDM lacks"),
        ("condition_era: any", {}, "condition_era is missing or empty while condition_occ"),
        ("visit: any", {"visit_occurrence": pa.table({"person_id": [1]})}, "lacks the column"),
        ("table: cohrt", {"cohort": pa.table({"a": [1]})}, "Did you mean 'cohort'"),
        ("table: cohort", {"cohort": pa.table({"a": [1]})}, "lacks the column subject_id"),
        ("table: c", {"c": pa.table({"cohort_definition_id": [1, 2]})}, "several cohorts"),
        ("table: c, id: 3", {"c": pa.table({"cohort_definition_id": [1, 2]})}, "It holds 1, 2"),
    ],
)
def test_what_a_rule_names_must_exist(address, rule, others, expected):
    store(address, tables(1, **others))
    with pytest.raises(InputError, match=rf"target\.include\.r: .*{expected}"):
        labels(address, study(rules=f"{{r: {{{rule}, days: [0, 0]}}}}"))


def test_a_mistyped_value_is_refused_without_showing_it(address):
    conditions = tables(1)["condition_occurrence"].set_column(0, "person_id", [["MRN-4711"]])
    store(address, tables(1, condition_occurrence=conditions))
    with pytest.raises(InputError, match="does not have the type") as raised:
        labels(address, study())
    assert "4711" not in str(raised.value)


def test_adjudicated_cases_need_no_cohort_id_or_end(address):
    cases = pa.table({"person_id": [2], "cohort_start_date": [day(1)]})
    store(store(address, tables(1, 2)), {"cases": cases}, schema="review")
    assert labels(address, study(outcome="{table: review.cases, days: [1, 1]}")) == [(1, 0), (2, 1)]


def timed(name, columns, concept, *moments):
    rows = [(person, concept, moment.date(), moment) for person, moment in enumerate(moments, 1)]
    return table(name, f"{columns} {columns.split()[-1]}time", *rows)


def test_hours_count_from_the_entry_s_time(address):
    evening = datetime(2015, 6, 1, 22)
    outcomes = [datetime(2015, 6, *at) for at in [(2, 4, 0), (2, 4, 1), (1, 21, 59), (1, 22, 0)]]
    others = {
        "procedure_occurrence": timed("procedure_occurrence", PROCEDURE, 1, *[evening] * 4),
        "condition_occurrence": timed("condition_occurrence", CONDITION, 9, *outcomes),
    }
    store(address, tables(1, 2, 3, 4, **others))
    six_hours = "{condition: 9, hours: [0, 6]}"
    assert labels(address, study(outcome=six_hours)) == [(1, 1), (2, 0), (3, 0), (4, 1)]
    before = "{r: {condition: 9, hours: [-1, 0]}}"
    assert labels(address, study(rules=before)) == [(3, 0), (4, 0)]


def test_hours_are_refused_where_all_times_are_midnight(address):
    midnight = timed("procedure_occurrence", PROCEDURE, 1, datetime(2015, 6, 1))
    store(address, tables(1, procedure_occurrence=midnight))
    with pytest.raises(InputError, match=r"procedure_datetime .* all midnight"):
        labels(address, study(outcome="{condition: 9, hours: [0, 6]}"))


def test_select_and_temp_are_enough_and_the_missing_grant_is_named(postgres):
    owner = store(postgres.new_database(), tables(1, 2))
    database = owner.rpartition("/")[2]
    reader = postgres.url(database, user=f"reader_{database}")

    def grant(sql):
        with open_database(owner) as db:
            db.execute(sql.format(role=f"reader_{database}", database=database))

    grant("CREATE ROLE {role} LOGIN; REVOKE TEMP ON DATABASE {database} FROM PUBLIC")
    grant("ALTER ROLE {role} SET default_transaction_read_only = on")
    with pytest.raises(InputError, match=f'GRANT TEMPORARY ON DATABASE "{database}" TO "reader_'):
        labels(reader, study())
    grant("GRANT TEMP ON DATABASE {database} TO {role}; GRANT USAGE ON SCHEMA cdm TO {role}")
    with pytest.raises(InputError, match=r"permission denied for table .*SELECT"):
        labels(reader, study())
    grant("GRANT SELECT ON ALL TABLES IN SCHEMA cdm TO {role}")
    assert labels(reader, study()) == [(1, 1), (2, 0)]


def test_an_outcome_without_a_time_counts_only_where_its_whole_day_is_at_risk(address):
    morning = datetime(2015, 6, 1, 10)
    # Midnight stands in for the time: on the day before, the same day and the next, four times.
    moments = [datetime(2015, 5, 31), datetime(2015, 6, 1), datetime(2015, 6, 2)] * 4 + [morning]
    others = {
        "procedure_occurrence": timed("procedure_occurrence", PROCEDURE, 1, *[morning] * 13),
        "condition_occurrence": timed("condition_occurrence", CONDITION, 9, *moments),
    }
    store(address, tables(*range(1, 14), **others))
    found = labels(address, study(outcome="{condition: 9, hours: [0, 72]}"))
    assert found[:2] == [(1, 0), (3, 1)]
    assert len(found) == 9


def test_an_end_before_its_start_cannot_move_the_time_at_risk_back(address):
    columns = f"{PROCEDURE} procedure_end_date"
    others = {
        "procedure_occurrence": table("procedure_occurrence", columns, (1, 1, day(0), day(-40))),
        "condition_occurrence": table("condition_occurrence", CONDITION, (1, 9, day(-20))),
    }
    store(address, tables(1, **others))
    outcome = "{condition: 9, days: [1, 30], start_anchor: end, end_anchor: end}"
    assert labels(address, study(outcome=outcome)) == [(1, 0)]
