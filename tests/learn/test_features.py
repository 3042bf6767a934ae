import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from scipy.stats.contingency import odds_ratio
from sklearn.metrics import mutual_info_score

from omop_ensemble.learn.algorithms.base import Rows
from omop_ensemble.learn.features import select_features
from omop_ensemble.learn.resampling import resample
from omop_ensemble.learn.selectors import FrequencyFilter, RelevanceFilter
from omop_ensemble.study.learning import FeatureSet
from tests.support.learning import covariates_from, simulate

NAN = np.nan


def papers_pnf(table):
    in_non_cases, in_cases = table[1] / table.sum(axis=0)
    return 1 + (in_cases - in_non_cases) / (in_cases + in_non_cases)


@pytest.mark.parametrize(
    ("criterion", "textbook"),
    [
        ("pnf", papers_pnf),
        ("chi_square", lambda table: chi2_contingency(table, correction=False).statistic),
        ("odds_ratio", lambda table: odds_ratio(table, kind="sample").statistic),
        ("information_gain", lambda t: mutual_info_score(None, None, contingency=t) / np.log(2)),
    ],
)
def test_scores_equal_their_definitions(criterion, textbook):
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.4, (300, 6))
    labels = (rng.random(300) < 0.2 + 0.3 * (counts[:, 0] > 0)).astype(int)
    expected = [textbook(pd.crosstab(column > 0, labels).to_numpy()) for column in counts.T]
    assert RelevanceFilter(criterion).fit(counts, labels).scores_ == pytest.approx(expected)


def test_pnf_is_strict_and_picks_columns_without_changing_values():
    frame = pd.DataFrame(
        {"exactly": [1, 1, 1, 1, 0, 0], "above": [7, 2, 0, 0, 0, 0], "never": [0] * 6}
    )
    selector = RelevanceFilter("pnf", 1.5).set_output(transform="pandas")
    kept = selector.fit_transform(frame, ["yes"] * 3 + ["no"] * 3)
    assert selector.scores_.tolist() == [1.5, 2, 0]
    pd.testing.assert_frame_equal(kept, frame[["above"]])


def test_frequency_filter_rounds_the_count_down():
    table = np.arange(25)[:, None] < [0, 1, 2, 3]
    assert FrequencyFilter(0.1).fit(table).get_support().tolist() == [False, False, True, True]


def prepared(training, new, **settings):
    labels = np.arange(training.matrix.shape[0]) % 2
    features = select_features(training, labels, FeatureSet(**settings)).features
    names = features.describe(training.ref)["covariate_name"]
    return dict(zip(names, features.matrix(new).toarray().T.tolist(), strict=True))


def test_a_missing_measurement_takes_the_training_median_and_is_not_a_zero():
    training = covariates_from([[0], [4], [10], [NAN]], measured=[0])
    new = covariates_from([[NAN], [0], [4], [14]], measured=[0])
    assert prepared(training, new) == {"x0": [0, -4, 0, 10], "x0: was measured": [0, 1, 1, 1]}


def test_a_measurement_is_present_even_at_zero_or_its_median():
    training = covariates_from([[NAN], [0], [NAN], [0]], measured=[0])
    assert list(prepared(training, training, pnf_above=1.9)) == ["x0", "x0: was measured"]


def test_rare_levels_merge_within_their_variable():
    wards = np.eye(4)[[0, 0, 0, 1, 2, 0]]
    table = np.column_stack([wards, [1, 0, 0, 0, 0, 0], np.ones(6)])
    training = covariates_from(table, variables={0: "ward", 1: "ward", 2: "ward", 4: "race"})
    assert prepared(training, training, merge_below=3) == {
        "x0": [1, 1, 1, 0, 0, 1],
        "x4": [1, 0, 0, 0, 0, 0],
        "ward: rare levels": [0, 0, 0, 1, 1, 0],
    }


def resampled(method, flip=False):
    covariates, labels = simulate(1000)
    labels = 1 - labels if flip else labels
    features = select_features(covariates, labels, FeatureSet()).features
    columns, rows = features.describe(covariates.ref), Rows(features.matrix(covariates), labels)
    return rows, resample(rows, method, columns, np.random.default_rng(0)), columns


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize(("method", "growth"), [("smote", 3), ("undersample", 1)])
def test_resampling_balances_the_classes(method, growth, flip):
    before, after, _ = resampled(method, flip)
    assert np.bincount(after.labels).tolist() == [growth * np.bincount(before.labels).min()] * 2


def test_class_weights_balance_the_classes():
    _, after, _ = resampled("class_weights")
    assert np.bincount(after.labels, after.weights) == pytest.approx([500, 500])


def test_smote_makes_new_rows_that_could_be_real():
    before, after, columns = resampled("smote")
    old, new = (
        pd.DataFrame(rows.matrix[rows.labels == 1].toarray(), columns=columns["covariate_name"])
        for rows in (before, after)
    )
    assert len(new.drop_duplicates()) > 2.8 * len(old)
    assert new.loc[:, columns["is_binary"].to_numpy()].isin([0, 1]).all(axis=None)
    assert (new[["x2", "x3", "ward: rare levels"]].sum(axis=1) == 1).all()
    assert (new["x0"][new["x0: was measured"] == 0] == 0).all()
    assert new["x1"].between(old["x1"].min(), old["x1"].max()).all()
    assert (new["x1"] % 1 != 0).mean() > 0.5
    assert after.matrix.data.all()
    assert (after.matrix.dtype, after.matrix.indices.dtype) == (np.float32, np.int32)
