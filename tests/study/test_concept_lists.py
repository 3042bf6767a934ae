import json

import pytest

from omop_ensemble.study.concept_lists import ConceptItem, atlas_items, csv_items
from omop_ensemble.study.linked import LinkedText, read_text


def read(text):
    return csv_items(LinkedText("list.csv", text), descendants=True)


@pytest.mark.parametrize(
    "text",
    [
        "concept_id,concept_name\n11,a\n22,b\n",
        "Name;Concept ID\r\na, b;11\r\n\r\n;\r\nc;22\r\n",
        "Opioids, reviewed\n\nCONCEPT_ID\tname\n11\ta\n22.0\tb",
        'sep=;\n"concept_id";"name"\n" 11 ";"two\nlines"\n22;b\n',
        "11\n22\n",
        "Id\tCode\tName\tDomain\tVocab\n11\t1\ta\tDrug\tRxNorm\n22\t2\tb\tDrug\tRxNorm\n",
    ],
    ids=["clean", "semicolons", "title", "spreadsheet", "bare", "athena"],
)
def test_a_list_reads_the_same_however_it_was_saved(text):
    assert read(text) == [ConceptItem(11, True), ConceptItem(22, True)]


def test_names_in_a_windows_code_page_do_no_harm(tmp_path):
    (tmp_path / "list.csv").write_bytes("concept_id,name\n11,Ménière\n".encode("cp1252"))
    assert read(read_text(tmp_path / "list.csv")) == [ConceptItem(11, True)]


def test_codes_and_flags_are_read_and_row_numbers_are_not():
    text = (
        "id,vocabulary_id,concept_code,Exclude,Descendants\n1,ICD9CM,250.00,,FALSE\n2,ATC,N02,yes,"
    )
    assert read(text) == [ConceptItem("ICD9CM:250.00", False), ConceptItem("ATC:N02", True, True)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("concept_id\n11\n4.1E+07\n", "line 3: '4.1E\\+07' is neither"),
        ("concept_id,name\n11,a\n,b\n", "line 3: "),
        ("concept_id,exclude\n11,perhaps\n", "line 2: 'perhaps' is neither true nor false"),
        ("drug,dose\na,11\n", "with a column concept_id"),
    ],
)
def test_a_bad_row_is_named(text, expected):
    with pytest.raises(ValueError, match=expected):
        read(text)


@pytest.mark.parametrize("wrap", [lambda e: e, lambda e: {"name": "x", "expression": e}])
def test_an_atlas_export_keeps_its_flags(wrap):
    items = [
        {"concept": {"CONCEPT_ID": 11}, "includeDescendants": True, "includeMapped": True},
        {"concept": {"CONCEPT_ID": 22}, "isExcluded": True},
    ]
    assert atlas_items(LinkedText("set.json", json.dumps(wrap({"items": items})))) == [
        ConceptItem(11, descendants=True, mapped=True),
        ConceptItem(22, descendants=False, excluded=True),
    ]
