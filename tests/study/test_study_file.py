import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omop_ensemble.errors import InputError, StudyError
from omop_ensemble.resources import shipped
from omop_ensemble.study.file import read_study
from tests.support.cdm import study_from

STUDY = """\
name: small
concepts:
  opioid: [1201620, 1154029]
target:
  entry: {procedure: 4145274}
  include:
    on opioids: {drug: opioid, days: [-30, 30]}
outcome: {drug: opioid, days: [90, 180]}
population:
  prior_outcome: keep
"""


def fault(text):
    with pytest.raises(InputError) as raised:
        study_from(text)
    return str(raised.value)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("population:", "populaton:", "line 9: populaton: unknown key. Did you mean 'population'?"),
        ("days: [-30", "dyas: [-30", "line 7: target.include.on opioids.dyas: unknown key. Did"),
        ("[-30, 30]", "[30, -30]", "line 7: target.include.on opioids.days: [30, -30] is reversed"),
        ("[-30, 30]", "30", "line 7: target.include.on opioids.days: write a range as [from, to]"),
        ("[-30, 30]", "[-30, 1.5]", "line 7: target.include.on opioids.days[1]: must be a valid"),
        (", days: [-30, 30]", "", "line 7: target.include.on opioids: needs one of: days,"),
        ("[-30, 30]", "[0, 1], hours: [0, 1]", "hours: cannot stand beside 'days'"),
        ("[-30, 30]", "[0, 1], at_least: 3, at_most: 2", "at_most: is below `at_least`"),
        ("opioid, days: [90", "opiod, days: [90", "line 8: outcome.drug: 'opiod' is not under"),
        ("opioid, days: [90", ", days: [90", "line 8: outcome.drug: has no value"),
        ("[90, 180]", "[-1, 180]", "line 8: outcome.days: the time at risk must start at 0"),
        (": keep", ": kep", "line 10: population.prior_outcome: 'kep' is not a valid choice. Did"),
        ("prior_outcome: keep", "washout: 1", "line 9: population: the key 'prior_outcome' is req"),
        (": keep", ": keep\n  lookback: 9", "line 11: population.lookback: needs `prior_outcome"),
        (
            ": keep",
            ": keep\nname: again",
            "line 11: the key 'name' is repeated; it is also on line",
        ),
        ("1154029", "morphine", "line 3: concepts.opioid[1]: 'morphine' is neither a concept id"),
        ("1154029", "true", "line 3: concepts.opioid[1]: 'True' is neither a concept id"),
        ("[1201620, 1154029]", "[]", "line 3: concepts.opioid: must not be empty"),
        ("4145274}", "1, drug: 2}", "line 5: target.entry.procedure: cannot stand beside 'drug'"),
        ("  entry", "\tentry", "line 5: not valid YAML: indent with spaces, not tabs"),
        ("small", "!!python/object:os.system x", "line 1: not valid YAML"),
        ("small", "2020-13-45", "line 1: cannot read the value '2020-13-45'"),
    ],
)
def test_a_fault_is_named_with_its_line_and_key(old, new, expected):
    assert old in STUDY
    assert expected in fault(STUDY.replace(old, new, 1))


def test_several_faults_are_listed_in_order_of_line():
    text = STUDY.replace(": keep", ": kep").replace("[-30, 30]", "[30, -30]")
    assert [line.split(":")[0] for line in fault(text).splitlines()] == [
        "study.yaml, line 7",
        "study.yaml, line 10",
    ]


def test_a_later_stage_s_fault_gets_its_line():
    expected = r"line 7: target\.include\.on opioids: no such table"
    with pytest.raises(InputError, match=expected), study_from(STUDY).locating():
        raise StudyError("no such table", ("target", "include", "on opioids"))


def test_an_alias_bomb_is_refused():
    levels = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12)]
    assert "expands to more than" in fault("\n".join(["a0: &a0 x", *levels]))


@pytest.mark.parametrize("text", ["a: " + "[" * 5000 + "]" * 5000, "a: &a [*a]"])
def test_endless_nesting_is_refused(text):
    assert "nested more than 20 levels" in fault(text)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "study.yaml"
    path.write_bytes(STUDY.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_study(path).study == study_from(STUDY).study


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (STUDY.encode("utf-16"), "Save it as UTF-8"),
        (b"", "is not a study file"),
        (b"#" * 2**21, "larger than the limit of 1 MB"),
        (STUDY.replace("[1201620, 1154029]", "{csv: gone.csv}").encode(), "line 3.*gone.csv"),
    ],
    ids=["utf-16", "empty", "huge", "missing link"],
)
def test_an_unreadable_file_is_refused(tmp_path, content, expected):
    (tmp_path / "study.yaml").write_bytes(content)
    with pytest.raises(InputError, match=expected):
        read_study(tmp_path / "study.yaml")


SHIPPED = [path.read_text() for path in sorted(shipped("studies").glob("*.yaml"))]
SCRAPS = [*":-[]{},&*!|>'\"#\n\t ", "null", "any", "-1", "1e99", ".nan", "{a: b}", "[[]]", "é"]


@settings(max_examples=150)
@given(st.sampled_from(SHIPPED), st.randoms(use_true_random=True))
def test_a_damaged_study_is_read_or_refused_with_a_line(text, random):
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(text))
        text = text[:at] + random.choice(SCRAPS) + text[at + random.choice([0, 1, 8]) :]
    try:
        outcome = study_from(text).name
    except InputError as error:
        outcome = str(error)
    assert outcome.startswith("study.yaml")
