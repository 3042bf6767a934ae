"""Seeded studies and ATLAS's definitions, as in tests/extraction."""

import pytest

from omop_ensemble.errors import InputError
from tests.extraction import test_against_plain_evaluator as plain
from tests.extraction import test_atlas as atlas

pytestmark = pytest.mark.xdist_group("spark")
cdm, old_cdm = plain.cdm, atlas.old_cdm


def test_populations_equal_the_plain_evaluator_s(cdm):
    assert plain.filled_alike(cdm, range(3)) >= 2


def test_an_atlas_definition_gives_its_cohort_and_attrition(old_cdm):
    drug_era = {"CustomEra": {"DrugCodesetId": 0, "GapDays": 30, "Offset": 0}}
    atlas.test_a_definition_gives_its_cohort_and_attrition(
        old_cdm, lambda definition: definition | {"EndStrategy": drug_era}
    )


def test_a_script_changes_its_own_tables_alone(old_cdm):
    script = """
        CREATE TABLE #picked (who BIGINT, note VARCHAR(9));
        INSERT INTO #picked (who) SELECT person_id FROM @cdm_database_schema.person;
        DELETE FROM #picked WHERE who = 1 OR note = 'unknown, so kept';
        INSERT INTO @target_database_schema.@target_cohort_table (cohort_start_date, subject_id)
        SELECT DATEFROMPARTS(2015, 6, 1), who FROM #picked;"""
    assert atlas.persons_and_days(old_cdm, {"sql": "c.sql"}, c_sql=script) == [(2, atlas.day(0))]
    with pytest.raises(InputError, match="only its own temporary tables"):
        atlas.persons_and_days(old_cdm, {"sql": "c.sql"}, c_sql=f"DROP TABLE cdm.person; {script}")
