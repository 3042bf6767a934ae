import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import confusion_matrix

from omop_ensemble.data import Predictions
from omop_ensemble.errors import StudyError
from omop_ensemble.evaluate.decisions import decide
from omop_ensemble.evaluate.description import describe
from omop_ensemble.evaluate.subgroups import check_subgroups
from omop_ensemble.evaluate.tables import DESCRIPTION_TABLES, EVALUATION_TABLES, TABLES
from omop_ensemble.study.evaluation import EvaluationSettings
from tests.evaluate.studies import covariates, evaluated, noisy, only, population, predictions

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

N = 500
RANDOM = np.random.default_rng(0)
LABELS = (RANDOM.random(N) < 0.25).astype(int)
AGES, GENDERS = RANDOM.integers(3, 18, N) * 1.0, RANDOM.choice(["FEMALE", "MALE"], N)
PEOPLE = population(LABELS, age=AGES, gender=GENDERS)
BASE = {
    "lasso.all": noisy(LABELS, 1.5, seed=1),
    "lasso.few": noisy(LABELS, 1, seed=2).round(1),
    "forest.all": noisy(LABELS, 1, seed=3),
}
SCORES = predictions(
    BASE | {"mean": (BASE["lasso.all"] + BASE["lasso.few"]) / 2},
    {"mean": ("lasso.all", "lasso.few")},
)
EVERY_TEST = ["delong", "venkatraman", "bootstrap"]
DECISIONS = decide(SCORES, LABELS, EvaluationSettings(), balanced=False)
ROW = np.arange(N)
KNOWN = covariates(
    N,
    {
        "Diabetes": ROW < 100,
        "weight": np.where(ROW < 400, ROW, np.nan),
        "asa": ROW % 3,
        "ward = A": ROW < 50,
        "ward = B": ROW >= 300,
    },
    variable=["", "", "", "ward", "ward"],
)


@pytest.fixture(scope="module")
def tables():
    return evaluated(SCORES, PEOPLE, compare=EVERY_TEST)


def test_every_declared_column_is_filled(tables):
    given = tables | describe(PEOPLE, KNOWN)
    assert given.keys() == (EVALUATION_TABLES | DESCRIPTION_TABLES).keys()
    for name, table in given.items():
        assert list(table) == TABLES[name].names
        assert table.drop(columns="reason", errors="ignore").notna().any().all(), name


def test_cross_validation_gets_no_verdict_but_an_interval(tables):
    cv = evaluated(SCORES, PEOPLE, split="cv")
    assert {name for name in cv if len(cv[name])} == {"metric", "subgroup", "threshold_metric"}
    quick, drawn = (
        only(t["metric"], model="mean", subgroup="all", metric="auroc") for t in (cv, tables)
    )
    assert (quick.ci_low, quick.ci_high) == pytest.approx((drawn.ci_low, drawn.ci_high), abs=0.01)


def test_row_order_changes_nothing():
    people = population(LABELS, age=AGES, gender=GENDERS, subject_id=2**63 - 1 - ROW // 2)
    rows = np.random.default_rng(1).permutation(N)
    first = evaluated(SCORES, people, compare=EVERY_TEST)
    shuffled = Predictions(SCORES.models, SCORES.values[rows])
    for name, table in evaluated(shuffled, people.take(rows), compare=EVERY_TEST).items():
        pd.testing.assert_frame_equal(table, first[name], rtol=1e-7)


def test_repeating_each_persons_entry_adds_no_certainty(tables):
    rows = ROW.repeat(4)
    scores = Predictions(SCORES.models, SCORES.values[rows])
    repeated = evaluated(scores, PEOPLE.take(rows), compare=EVERY_TEST)
    for name in ("metric", "threshold_metric", "comparison", "verdict", "calibration_demographic"):
        for end in ("ci_low", "ci_high"):
            assert repeated[name][end].values == pytest.approx(
                tables[name][end].values, nan_ok=True
            )
    assert repeated["comparison"].p_value.values == pytest.approx(
        tables["comparison"].p_value.values, abs=0.02
    )
    once, often = describe(PEOPLE, KNOWN), describe(PEOPLE.take(rows), KNOWN.take(rows))
    for name in ("cohort_summary", "age_summary"):
        pd.testing.assert_series_equal(once[name].p_value, often[name].p_value)


def test_who_is_compared(tables):
    assert DECISIONS.recommended == "mean"
    comparisons = tables["comparison"].query("metric == 'auprc'")
    assert comparisons[["kind", "model", "reference"]].values.tolist() == [
        ["member", "mean", "lasso.all"],
        ["member", "mean", "lasso.few"],
        ["feature_set", "lasso.few", "lasso.all"],
        ["recommended", "mean", "forest.all"],
    ]
    assert comparisons.p_holm.min() == pytest.approx(4 * comparisons.p_value.min())


def test_threshold_table_and_agreement(tables):
    one, other = (
        BASE[name] >= DECISIONS.models[name].thresholds["closest_to_perfect"]
        for name in ("lasso.all", "lasso.few")
    )
    tn, fp, fn, tp = confusion_matrix(LABELS, one).ravel()
    ours = tables["threshold_metric"].query("model == 'lasso.all'").set_index("metric")
    assert ours.value[["ppv", "npv", "accuracy"]].tolist() == pytest.approx(
        [tp / (tp + fp), tn / (tn + fn), (tp + tn) / N]
    )
    counts = ["true_negatives", "false_positives", "false_negatives", "true_positives"]
    assert ours.loc["ppv", counts].tolist() == [tn, fp, fn, tp]
    pair = only(tables["agreement"], model="lasso.all", other="lasso.few")
    assert pair.agreement == pytest.approx((one == other).mean())
    assert pair.both_false_negative == (~one & ~other)[LABELS == 1].sum()
    assert pair.correlation == pytest.approx(
        stats.spearmanr(BASE["lasso.all"], BASE["lasso.few"])[0]
    )


@pytest.mark.parametrize("model", ["lasso.all", "lasso.few"])
def test_plots_account_for_every_entry(tables, model):
    of = {name: table[table.model == model] for name, table in tables.items() if "model" in table}
    assert len(of["curve"]) <= 200
    for point in of["curve"].itertuples():
        flagged = BASE[model] >= point.threshold
        assert point.true_positives == LABELS[flagged].sum()
        assert point.false_positives == (1 - LABELS)[flagged].sum()
    assert (point.sensitivity, point.specificity) == (1, 0)
    histogram = of["risk_histogram"]
    assert (histogram.cases.sum(), histogram.non_cases.sum()) == (LABELS.sum(), N - LABELS.sum())
    for cells in (of["calibration_bin"], of["calibration_demographic"]):
        assert cells.entries.sum() == N
        assert cells.entries @ cells.predicted == pytest.approx(BASE[model].sum())
        assert cells.entries @ cells.observed == pytest.approx(LABELS.sum())


def test_subgroups_by_any_covariate():
    wanted = ["age_group", "ethnicity", "diabetes", 2001, "3001", "ward", "absent here"]
    tables = evaluated(SCORES, PEOPLE, KNOWN, subgroups=wanted)
    groups = tables["subgroup"].sort_values("position")
    assert groups.level[1:5].tolist() == ["0-4", "5-9", "10-14", "15-19"]
    assert dict(zip(groups.subgroup[5:], groups.entries[5:], strict=True)) == {
        "ethnicity: unknown": 500,
        "Diabetes: no": 400,
        "Diabetes: yes": 100,
        "weight: up to 199": 200,
        "weight: above 199": 200,
        "weight: missing": 100,
        "asa: 0": 167,
        "asa: 1": 167,
        "asa: 2": 166,
        "ward: A": 50,
        "ward: B": 200,
        "ward: none": 250,
    }
    assert "lack" in only(tables["metric"], model="mean", subgroup="absent here").reason


@pytest.mark.parametrize(
    ("wanted", "message"),
    [("diabtes", "Did you mean 'Diabetes'"), ("twin", "Write one id: 2001, 3001"), (7, "'7'")],
)
def test_a_subgroup_that_names_no_one_covariate_is_refused(wanted, message):
    known = covariates(1, {"Diabetes": [1], "twin": [1], "Twin": [1]})
    with pytest.raises(StudyError, match=message) as refusal:
        check_subgroups(EvaluationSettings(subgroups=["race", "diabetes", 2001, wanted]), known)
    assert refusal.value.key == ("evaluation", "subgroups", 3)


@pytest.mark.parametrize(("label", "reason"), [(0, "no entry has"), (1, "every entry has")])
def test_one_class_gives_nulls_with_a_reason(label, reason):
    people = population(np.full(N, label))
    tables = evaluated(SCORES, people, split="external", decisions=DECISIONS, compare=EVERY_TEST)
    auroc = only(tables["metric"], model="mean", subgroup="all", metric="auroc")
    assert np.isnan(auroc.value)
    assert reason in auroc.reason
    assert only(tables["metric"], model="mean", subgroup="all", metric="brier").value > 0
    assert reason in only(tables["verdict"], finding="undefined").sentence


risks = st.sampled_from([0, 1e-300, 0.2, 0.2 + 1e-12, 0.7, 1])
entry = st.tuples(st.integers(0, 1), st.integers(0, 4), risks, risks, risks, risks)


@given(st.lists(entry, min_size=1, max_size=12))
def test_any_tiny_site_gives_a_finite_value_or_a_reason(entries):
    rows = np.array(entries, float)
    people = population(rows[:, 0], subject_id=rows[:, 1].astype(int), age=np.nan)
    scores = Predictions(SCORES.models, rows[:, 2:])
    tables = evaluated(scores, people, decisions=DECISIONS, compare=EVERY_TEST)
    for name, table in (tables | describe(people, KNOWN.take(ROW[: len(rows)]))).items():
        pa.Table.from_pandas(table, TABLES[name])
        assert not np.isinf(table.select_dtypes("number")).any(axis=None), name
    for table in (tables["metric"], tables["threshold_metric"]):
        assert (table.value.notna() | table.reason.notna()).all()
        assert not ((table.ci_low > table.value) | (table.value > table.ci_high)).any()
    assert "nan" not in tables["verdict"].sentence[0]


def test_the_cohort_table():
    tables, is_case = describe(PEOPLE, KNOWN), LABELS == 1
    counts = pd.crosstab(GENDERS, LABELS)
    women = only(tables["cohort_summary"], variable="gender", level="FEMALE")
    assert [women.non_cases, women.cases] == counts.loc["FEMALE"].tolist()
    assert women.p_value == pytest.approx(stats.chi2_contingency(counts).pvalue)
    assert np.isnan(only(tables["cohort_summary"], variable="race").p_value)
    age = only(tables["age_summary"], outcome="cases")
    assert (age.mean, age.median) == pytest.approx((AGES[is_case].mean(), np.median(AGES[is_case])))
    welch = stats.ttest_ind(AGES[is_case], AGES[~is_case], equal_var=False)
    assert age.p_value == pytest.approx(welch.pvalue)


def test_covariates_by_outcome():
    known = covariates(4, {"smokes": [1, 1, 1, 0], "weight": [0, 10, 30, np.nan]})
    table = describe(population([1, 1, 0, 0]), known)["covariate_summary"]
    assert table[["cases", "non_cases"]].values.tolist() == [[2, 1], [2, 1]]
    assert table[["case_prevalence", "non_case_prevalence"]].values.tolist() == [[1, 0.5]] * 2
    assert table[["case_mean", "non_case_mean"]].values.tolist() == [[1, 0.5], [5, 30]]
    assert table.standardised_difference.tolist() == pytest.approx(
        [0.5 / 0.125**0.5, -25 / 12.5**0.5]
    )
