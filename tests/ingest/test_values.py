"""A value is read exactly or refused with its place."""

from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

IDS = [9223298823261397046, 9223298823261397047, -5, 0]


def measurements(column, values, separator=","):
    rows = [f"{number}{separator}{value}" for number, value in enumerate(values)]
    return {"measurement.csv": "\n".join([f"measurement_id{separator}{column}", *rows])}


def read(export, column, values, separator=","):
    sql = f"SELECT {column} FROM measurement ORDER BY measurement_id"
    return [value for (value,) in export.rows(measurements(column, values, separator), sql)]


def test_ids_are_exact(export):
    assert read(export, "person_id", IDS) == IDS


def test_whole_numbers_as_pandas_and_r_write_them(export):
    written = ["12.0", "1e+05", " 7 ", "007", "9223298823261397047.0"]
    assert read(export, "person_id", written) == [12, 100_000, 7, 7, 9223298823261397047]


@pytest.mark.parametrize("column", ["person_id", "value_as_number", "measurement_date"])
def test_marks_of_a_missing_value(export, column):
    assert read(export, column, ["", '""', "NA", "NULL", "\\N", "NaN", " "]) == [None] * 7


def test_text_is_kept_as_written(export):
    written = ["NA", "007", " a ", '"x, ""y""\nz"', '5" nail', "a\\"]
    expected = ["NA", "007", " a ", 'x, "y"\nz', '5" nail', "a\\"]
    assert read(export, "value_source_value", written) == expected


def test_a_concept_that_r_wrote_as_na_is_still_valid(export):
    files = {"concept.csv": "concept_id,concept_code,invalid_reason\n1,NA,NA\n"}
    assert export.rows(files, "SELECT concept_code, invalid_reason FROM concept") == [("NA", None)]


def test_spellings_of_a_date(export):
    written = ["19371201", "1937-12-1", "1937/12/01", "01.12.1937", "1 Dec 1937", "01-DEC-1937"]
    written += ["01DEC1937", "1937-12-01 23:30:00", "1937-12-01T23:30:00-05:00"]
    assert read(export, "measurement_date", written) == [date(1937, 12, 1)] * len(written)


def test_spellings_of_a_time(export):
    written = ["2024-01-02 13:30", "2024-01-02T13:30:00.000Z", "2024-01-02 1:30:00 PM"]
    written += ["2024-01-02 13:30:00+09", "02JAN2024:13:30:00", "20240102 13:30:00"]
    assert set(read(export, "measurement_datetime", written)) == {datetime(2024, 1, 2, 13, 30)}


@pytest.mark.parametrize(("telling", "month"), [("31/01/2024", 2), ("1/31/2024", 1)])
def test_the_file_shows_whether_day_or_month_is_first(export, telling, month):
    found = read(export, "measurement_date", ["01/02/2024", telling])
    assert found == [date(2024, month, 3 - month), date(2024, 1, 31)]


def test_decimal_commas(export):
    assert read(export, "value_as_number", ["12,5", "1,234"], ";") == [12.5, 1.234]


@pytest.mark.parametrize("values", [["12,5", "1.234"], ["12", "1,234"]])
def test_what_may_be_a_thousand_is_refused(export, values):
    assert "line 3" in export.refusal(measurements("value_as_number", values, ";"))


@pytest.mark.parametrize(
    ("column", "value"),
    [
        *(("person_id", v) for v in ["1.5", "9.2233E+18", "0x1A", "15e-1", "9223372036854775808"]),
        *(("value_as_number", v) for v in ["<0.5", "inf", "1e999", "1_0", "1.2.3"]),
        *(
            ("measurement_date", v)
            for v in ["01/02/2024", "01/02/24", "24-01-02", "2024-02-30", "45322", "2024131"]
        ),
        ("measurement_date", "0000-01-01"),
        ("measurement_datetime", "2024-01-02 25:61:00"),
    ],
)
def test_a_bad_value_is_located_but_not_shown(export, column, value):
    message = export.refusal(measurements(column, ["", value]))
    assert message.startswith(f"measurement.csv, line 3, column {column}:")
    assert value not in message


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"7,Smith,x", "column person_id"),
        (b"7,Smith", "3 fields"),
        (b"7,Smith,1,2", "3 fields"),
        (b'7,"Smith,1', "quote"),
        (b"7,Smith\xe9,1", "UTF-8"),
        (b'7,"Smith,1\n8,Jones",1', "runs over other rows"),
    ],
)
def test_the_line_is_the_one_an_editor_shows(export, row, cause):
    before = b'Title\n\nmeasurement_id,value_source_value,person_id\n1,"a\n\nb",1\n\n,,\n2,5",1\n'
    message = export.refusal({"measurement.csv": before + row + b"\n9,z,1\n"})
    assert "measurement.csv, line 10" in message
    assert cause in message
    assert "Smith" not in message


def test_a_fault_far_into_a_file(export):
    assert "line 50002," in export.refusal(measurements("person_id", [*range(50_000), "x"]))


@pytest.mark.parametrize(
    ("column", "stored", "expected"),
    [
        ("person_id", pa.array(IDS), IDS),
        ("person_id", pa.array([Decimal(IDS[1])], pa.decimal128(38, 9)), [IDS[1]]),
        ("person_id", pa.array([3.0, float("nan")]), [3, None]),
        ("person_id", pa.nulls(1), [None]),
        ("value_as_number", pa.array([48.1], pa.float32()), [48.1]),
        ("value_as_number", pa.array([float("nan"), 0.1]), [None, 0.1]),
        ("measurement_date", pa.array([20080131]), [date(2008, 1, 31)]),
        ("measurement_date", pa.array([datetime(2008, 1, 31, 23, 30)]), [date(2008, 1, 31)]),
        ("value_source_value", pa.array(["é".encode(), b""]), ["é", None]),
    ],
)
def test_parquet_types(export, column, stored, expected):
    files = {"measurement.parquet": {column.upper(): stored}}
    assert export.rows(files, f"SELECT {column} FROM measurement") == [(v,) for v in expected]


@pytest.mark.parametrize(
    ("column", "stored"),
    [
        ("person_id", pa.array([1, 1.5])),
        ("person_id", pa.array([1, 2.0**53])),
        ("person_id", pa.array([1, 2.0**24], pa.float32())),
        ("person_id", pa.array([1, 2**63], pa.uint64())),
        ("person_id", pa.array([Decimal(1), Decimal("1.5")])),
        ("value_as_number", pa.array([1, float("inf")])),
    ],
)
def test_parquet_values_that_would_change(export, column, stored):
    message = export.refusal({"measurement.parquet": {column: stored}})
    assert message.startswith(f"measurement.parquet, row 2, column {column}:")
