"""Files as sites name, split and save them."""

import gzip
import tempfile
import zipfile
from datetime import date

import pytest

from omop_ensemble.errors import InputError
from omop_ensemble.ingest import open_files

HEADER = "person_id,death_date,cause_source_value\n"
FIRST, SECOND = "1,2008-01-31,a\n", "2,2009-02-28,b\n"
CLEAN = HEADER + FIRST + SECOND
DEATHS = [(1, date(2008, 1, 31), "a"), (2, date(2009, 2, 28), "b")]
QUERY = "SELECT person_id, death_date, cause_source_value FROM death ORDER BY 1"
CONCEPT_HEADER = "concept_id\tconcept_name\tvalid_start_date\tinvalid_reason\n"


def parquet(*rows, without=None):
    columns = zip(HEADER.strip().split(","), zip(*rows, strict=True), strict=True)
    return {name: list(values) for name, values in columns if name != without}


SAME_AS_CLEAN = {
    "tabs": {"death.csv": CLEAN.replace(",", "\t")},
    "semicolons": {"death.csv": CLEAN.replace(",", ";")},
    "bars": {"death.txt": CLEAN.replace(",", "|")},
    "spaces": {"death.csv": CLEAN.replace(",", ", ")},
    "gzip": {"DEATH.CSV.GZ": gzip.compress(CLEAN.encode())},
    "windows": {"death.csv": "\ufeff" + CLEAN.replace("\n", "\r\n")},
    "readme": {"death.csv": CLEAN, "readme.txt": f"Columns:\n{HEADER}and so on"},
    "title": {"death.csv": "Deaths, 2024\n\n" + CLEAN},
    "empty rows": {"death.csv": HEADER + FIRST + "\n,,\n" + SECOND + "\n\n"},
    "header as words": {"death.csv": "Person ID,Death Date ,CAUSE_SOURCE_VALUE\n" + FIRST + SECOND},
    "row numbers": {"death.csv": f'"",{HEADER}"1",{FIRST}"2",{SECOND}'},
    "no header": {"death.csv": "\ufeff1,20080131,,0,0,a,0\n2,20090228,,0,0,b,0\n"},
    "no header, 5.0": {"death.csv": "1,20080131,0,0,a,0\n2,20090228,0,0,b,0\n"},
    "other name": {"cdm.deaths.csv": CLEAN},
    "numbered tables": {"cdm/01_death.csv": CLEAN, "cdm/02_cases.csv": "person_id\n3"},
    "backup beside it": {"death.csv": CLEAN, "death_old.csv": CLEAN},
    "numbered": {"death_1.csv": HEADER + FIRST, "death_2.csv": HEADER + SECOND},
    "folder": {
        "cdm/Death/part-0.snappy.parquet": parquet(DEATHS[0]),
        "cdm/Death/part-1.snappy.parquet": parquet(DEATHS[1]),
        "cdm/Death/_SUCCESS": "",
    },
    "partitions": {
        f"death.parquet/person_id={row[0]}/data_0.parquet": parquet(row, without="person_id")
        for row in DEATHS
    },
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_same_result_as_a_clean_file(export, form):
    assert export.rows(SAME_AS_CLEAN[form], QUERY) == DEATHS


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"death.csv": CLEAN, "death.parquet": parquet(*DEATHS)}, "Both death.csv and death.parq"),
        ({"death.csv": CLEAN, "death (1).csv": CLEAN}, "Keep one"),
        ({"a/death.csv": CLEAN, "b/death.csv": CLEAN}, "Both a/death.csv and b/death.csv"),
        ({"death_20240101.csv": CLEAN, "death_20240201.csv": CLEAN}, "the same rows"),
        ({"death_old.csv": CLEAN, "death_new.csv": CLEAN}, "Name the right one death"),
        ({"death_1.csv": CLEAN, "death_2.csv": "person_id,cause_concept_id\n3,0"}, "lacks death_d"),
        ({"death.csv": FIRST + HEADER + SECOND}, "rows above its header"),
        ({"death.csv": HEADER + "1,2008-01-31,a\r\n" + SECOND}, "end in more than one way"),
        ({"death.csv.gz": gzip.compress(f'{CLEAN}3,,"c\n{FIRST}'.encode())}, "line 4: a quote"),
        ({"death.csv": FIRST + SECOND}, "no header"),
        ({"death.csv": "person_id,PERSON_ID\n1,2"}, "two columns named person_id"),
        ({"death.csv": CLEAN.encode("utf-16")}, "not UTF-8"),
        ({"death.csv.gz": gzip.compress(CLEAN.encode())[:-12]}, "Cannot read death.csv.gz"),
        ({"death.csv.gz": CLEAN}, "not gzip"),
        ({"death.parquet": CLEAN}, "not Parquet"),
        ({"death/_delta_log/0.json": "{}"}, "deleted rows"),
        ({"death.xlsx": "x"}, "death.xlsx: it is not CSV or Parquet"),
        ({}, "No such file"),
    ],
)
def test_refusals(export, files, cause):
    assert cause in export.refusal(files)


@pytest.mark.parametrize("before", ["", FIRST])
@pytest.mark.parametrize(("start", "filler"), [("", "x" * 15), ('"', SECOND)])
def test_a_row_larger_than_the_readers_buffer_is_not_lost(export, before, start, filler):
    text = f"{HEADER}{before}3,2008-01-31,{start}{filler * 1_400_000}\n"
    assert export.refusal({"death.csv": text}).endswith(("not closed.", "write a quote twice."))


def test_a_bad_value_names_its_own_file_among_many(export):
    files = {f"death/part-{n}.parquet": {"person_id": [n * 1.5]} for n in range(3)}
    assert export.refusal(files).startswith("death/part-1.parquet, row 1")


def test_athena_names_are_unchanged(export):
    names = ['5" nail', '"Stray', "ends in \\", '"Quoted"', 'closes"', "a, b; c", "NA"]
    rows = "".join(f"{number}\t{name}\t19700101\t\n" for number, name in enumerate(names))
    appended_on_windows = "9\tCPT4\t19700101\t\r\n"
    files = {"CONCEPT.csv": CONCEPT_HEADER + rows + appended_on_windows}
    found = export.rows(files, "SELECT concept_name, invalid_reason FROM concept")
    assert found == [(name, None) for name in [*names, "CPT4"]]


@pytest.mark.parametrize("row", ["2\tb\t19700101", "2\tb\t19700101\t\tx", "2\tb\t19700101\t\t\tx"])
def test_an_athena_row_of_another_width_is_refused(export, row):
    message = export.refusal({"CONCEPT.csv": f"{CONCEPT_HEADER}1\ta\t19700101\t\n{row}\n"})
    assert "line 3: it does not have 4 fields" in message


def test_a_column_order_that_other_files_make_certain(export):
    condition = {"condition_occurrence.csv": "1,2,3,2008-01-31,,,,0,,,,,,250,44,\n"}
    assert "CDM 5.3.1 or 5.3 or 5.4" in export.refusal(condition)
    only_in_5_4 = {"episode_event.csv": "1,2,3\n"}
    sql = "SELECT condition_source_concept_id FROM condition_occurrence"
    assert export.rows(only_in_5_4, sql) == [(44,)]


def test_site_tables_and_columns_are_kept_and_the_rest_is_named(export):
    files = {
        "death.csv": "person_id,death_date,ward\n1,20080131,007\n",
        "Adjudicated Cases.csv": "subject_id,cohort_start_date\n1,20080131\n",
        "prices.csv": "item,price\na,1\n",
        "readme.md": "Hello",
        "person.csv": "",
    }
    sql = "SELECT ward, cohort_start_date FROM death, adjudicated_cases"
    assert export.rows(files, sql) == [("007", date(2008, 1, 31))]
    for name in ("ward", "adjudicated_cases", "prices.csv", "readme.md", "person.csv"):
        assert sum(name in note for note in export.notes) == 1


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("name", ["export/cdm/DEATH.csv", "export\\death.csv", "./death.csv"])
def test_a_zip_leaves_nothing_behind(tmp_path, temporary, name):
    source = zipped(tmp_path / "cdm.zip", {name: CLEAN, "__MACOSX/._DEATH.csv": "\0"})
    with open_files(source) as db:
        assert db.rows(QUERY) == DEATHS
        assert not any(path.is_file() for path in temporary.rglob("*"))
    assert set(tmp_path.rglob("*")) == {source, temporary}


def test_a_refused_zip_leaves_nothing_behind(tmp_path, temporary):
    source = zipped(tmp_path / "cdm.zip", {"../../death.csv": CLEAN + "x,,\n"})
    with pytest.raises(InputError, match="line 4"), open_files(source):
        pass
    assert set(tmp_path.rglob("*")) == {source, temporary}


@pytest.mark.parametrize("inner_gzip", [False, True])
def test_bombs_are_refused(tmp_path, inner_gzip):
    filler = b"0" * 60 * 2**20
    files = {"death.csv.gz": gzip.compress(filler)} if inner_gzip else {"death.csv": filler}
    source = zipped(tmp_path / "bomb.zip", files)
    with pytest.raises(InputError, match="200 times its size"), open_files(source):
        pass


def test_a_zip_cut_short(tmp_path):
    source = zipped(tmp_path / "cdm.zip", {"death.csv": CLEAN})
    source.write_bytes(source.read_bytes()[:-30])
    with pytest.raises(InputError, match="not a zip"), open_files(source):
        pass
