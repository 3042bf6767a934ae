from datetime import datetime, time

import pyarrow as pa
import pytest

from omop_ensemble.errors import InputError
from tests.covariates.support import cohort, extracted
from tests.support.cdm import day, store, table

WEIGHT, FEVER, GLUCOSE, CULTURE = 3025315, 3020891, 3004501, 3023368
KG, LB, FAHRENHEIT, MG_DL, G_L, MMOL_L = 9529, 8739, 9289, 8840, 8636, 8753
POSITIVE, NEGATIVE = 9191, 9189
MEASURED = "person_id measurement_concept_id measurement_date"


def at(offset, hour):
    return datetime.combine(day(offset), time(hour))


def only(concept):
    return f"{{ids: {concept}, descendants: false}}"


@pytest.fixture(scope="module")
def weighed(new_address):
    measurement = table(
        "measurement",
        f"{MEASURED} value_as_number unit_concept_id unit_source_value",
        (1, WEIGHT, day(-1), 70, KG, None),
        (2, WEIGHT, day(-1), 100, LB, None),
        (3, WEIGHT, day(-1), 155, None, None),
        (4, WEIGHT, day(-1), 200, 0, "LBS"),
        (5, WEIGHT, day(-1), None, KG, None),
        (5, WEIGHT, day(-2), float("nan"), KG, None),
        (5, WEIGHT, day(-3), float("inf"), KG, None),
        (1, FEVER, day(-1), 104, FAHRENHEIT, None),
        (1, GLUCOSE, day(-1), 90, MG_DL, None),
        (2, GLUCOSE, day(-1), 0, MMOL_L, None),
        (3, GLUCOSE, day(-1), 1.2, G_L, None),
        (4, GLUCOSE, day(-1), 7, 44777840, None),  # ends as mg/dL's id does
    )
    return store(new_address(), cohort(1, 2, 3, 4, 5) | {"measurement": measurement})


def test_known_units_are_converted_and_others_kept_apart(weighed):
    found = extracted(weighed, "{g: {measurement_values: last, days: [-365, 0]}}")
    [odd_unit] = [key for key, column in found.cells.items() if column == {3: 7}]
    assert found.cells == {
        3025315_529_706: {0: 70, 1: 45.359, 3: 90.718},
        3025315_000_706: {2: 155},
        3020891_323_706: {0: 40},
        3004501_840_706: {0: 90},
        3004501_753_706: {1: 0},
        3004501_713_706: {2: 0.12},
        odd_unit: {3: 7},
    }
    assert not found.ref.missing_means_zero.any()
    assert not found.ref.is_binary.any()
    assert "concept 3025315 (no unit, kg)" in found.notes
    some = [odd_unit, 3025315_529_706]
    limited = extracted(weighed, "{g: {measurement_values: last, days: [-365, 0]}}", only=some)
    assert limited.cells == {key: found.cells[key] for key in some}


def test_an_ohdsi_term_keeps_each_unit(weighed):
    found = extracted(weighed, "{g: {measurement_values: last, days: [-9, 0], ohdsi_term: short}}")
    assert found.cells[3025315_739_708] == {1: 100}


def test_a_named_value_takes_its_unit_or_shows_it(weighed):
    found = extracted(
        weighed,
        f"""{{g: {{days: [-9, 0], define: {{
            pounds: {{measurement: {only(WEIGHT)}, value: last, unit: lb}},
            weight: {{measurement: {only(WEIGHT)}, value: last}},
            glucose: {{measurement: {only(GLUCOSE)}, value: max, unit: mg/dl, covariate_id: 77}},
            height: {{measurement: {only(WEIGHT)}, value: last, unit: cm}}}}}}}}""",
    )
    assert found.by_name == {
        "pounds (lb)": {0: 154.324, 1: 100, 3: 200},
        "weight (kg)": {0: 70, 1: 45.359, 3: 90.718},
        "weight": {2: 155},
        "glucose (mg/dL)": {0: 90, 2: 120},
    }
    assert found.ref.covariate_name[77] == "glucose (mg/dL)"
    assert "pounds: left out values that do not convert to lb: no unit." in found.notes
    assert "weight: mixed units" in found.notes
    assert "height: no entry has it" in found.notes


def test_each_of_five_entries_has_its_own_value(address):
    labs = [(1, GLUCOSE, day(100 * i - 1), 80 + i) for i in range(5)]
    tables = cohort(*((1, 100 * i) for i in range(5)))
    store(
        address,
        tables | {"measurement": table("measurement", f"{MEASURED} value_as_number", *labs)},
    )
    found = extracted(address, "{g: {measurement_values: last, days: [null, 0]}}")
    assert found.cells == {3004501_000_705: {0: 80, 1: 81, 2: 82, 3: 83, 4: 84}}
    assert "no known unit" in found.notes


def test_range_groups_and_value_concepts(address):
    twin = next(c for c in range(CULTURE + 1, 10**7) if hashed(c, 20) == hashed(CULTURE, 20))
    measurement = table(
        "measurement",
        f"{MEASURED} value_as_number range_low range_high value_as_concept_id",
        (1, GLUCOSE, day(0), 69, 70, 100, None),
        (1, GLUCOSE, day(-40), 101, 70, 100, None),
        (2, GLUCOSE, day(0), 100, 70, 100, 0),
        (3, GLUCOSE, day(0), None, 70, 100, None),  # missing, not normal
        (3, GLUCOSE, day(0), 80, None, 100, None),
        (1, CULTURE, day(-40), None, None, None, POSITIVE),
        (1, CULTURE, day(-35), None, None, None, NEGATIVE),
        (2, twin, day(-40), None, None, None, POSITIVE),
    )
    store(address, cohort(1, 2, 3) | {"measurement": measurement})
    found = extracted(address, "ohdsi_default")
    coded = {
        value: hashed(CULTURE, 20) * 4194304000 + hashed(value, 22) * 1000 + 714
        for value in (POSITIVE, NEGATIVE)
    }
    assert {key: cells for key, cells in found.cells.items() if 710 <= key % 1000 <= 716} == {
        3004501_1_710: {0: 1},
        3004501_2_710: {1: 1},
        3004501_3_710: {0: 1},
        3004501_1_712: {0: 1},
        3004501_2_712: {1: 1},
        coded[POSITIVE]: {0: 1},
        coded[NEGATIVE]: {0: 1},
    }
    assert f"no id of their own: {twin} = {POSITIVE}" in found.notes
    some = [coded[POSITIVE], 3004501_3_710]
    assert extracted(address, "ohdsi_default", only=some).cells == {key: {0: 1} for key in some}

    culture = f"culture: {{measurement: {only(CULTURE)}, value: value_concept}}"
    found = extracted(address, f"{{g: {{days: [-99, 0], define: {{{culture}}}}}}}")
    assert found.by_name == {f"culture = concept {NEGATIVE}": {0: 1}}


def hashed(concept, bits):
    return concept * 2654435769 // 2 ** (32 - bits) % 2**bits


def test_times_of_day_order_values_and_bound_hours(address):
    measurement = table(
        "measurement",
        f"{MEASURED} measurement_datetime value_as_number",
        (1, GLUCOSE, day(-1), at(-1, 11), 1),
        (1, GLUCOSE, day(-1), at(-1, 12), 5),
        (1, GLUCOSE, day(0), at(0, 12), 3),
        (1, GLUCOSE, day(0), at(0, 12), 4),
        (1, GLUCOSE, day(0), at(0, 13), 9),
        (1, GLUCOSE, day(0), None, 2),
    )
    columns = "person_id procedure_concept_id procedure_date procedure_datetime"
    tables = cohort(1) | {
        "measurement": measurement,
        "procedure_occurrence": table("procedure_occurrence", columns, (1, 5, day(0), at(0, 0))),
    }
    tables["cohort"] = tables["cohort"].append_column(
        "cohort_start_datetime", pa.array([at(0, 12)])
    )
    store(address, tables)
    values = """{g: {hours: [-24, 0], record_count: measurement, define: {
        first: {measurement: any, value: first}, last: {measurement: any, value: last},
        that_day: {measurement: any, value: last, days: [0, 0]}}}}"""
    assert extracted(address, values).by_name == {
        "number of measurement records (hours -24 to 0)": {0: 3},
        "first": {0: 5},
        "last": {0: 3},
        "that_day": {0: 9},
    }
    with pytest.raises(InputError, match=r"g\.each_concept: `hours` needs times .* all midnight"):
        extracted(address, "{g: {hours: [-24, 0], each_concept: procedure}}")
