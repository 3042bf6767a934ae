import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.model_selection import ParameterGrid

from omop_ensemble.learn.algorithms import algorithm_named
from omop_ensemble.learn.algorithms.base import Rows, fit_each

TUNED = ["fda", "c50", "bagged_trees", "sparse_lda", "svm", "neural_net", "rusboost"]
NAMES = ["logistic", *TUNED]


def seeded(name):
    estimator = algorithm_named(name).estimator()
    return estimator.set_params(
        **{key: 0 for key in estimator.get_params() if key == "random_state"}
    )


@pytest.mark.parametrize("name", TUNED)
def test_shared_fits_equal_separate_fits(name, sample):
    algorithm = algorithm_named(name)
    train = Rows(csr_array(sample.X[:200]), sample.y[:200], 1.0 + sample.y[:200] / 2)
    held_out = Rows(csr_array(sample.new), sample.new_y)
    grid = algorithm.default_grid(train)
    assert min(map(len, grid.values())) >= 3
    candidates = list(ParameterGrid(grid))[::-1]
    shared = algorithm.predict_grid(seeded(name), candidates, train, held_out)
    np.testing.assert_allclose(shared, fit_each(seeded(name), candidates, train, held_out), 1e-9)


@pytest.mark.parametrize("name", NAMES)
def test_neither_row_order_nor_sparsity_changes_the_risks(name, sample):
    expected = seeded(name).fit(sample.X, sample.y).predict_proba(sample.new)
    backwards = seeded(name).fit(csr_array(sample.X[::-1]), sample.y[::-1])
    np.testing.assert_allclose(backwards.predict_proba(csr_array(sample.new)), expected, 1e-9)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
def test_constant_repeated_and_separating_columns_are_harmless(name, sample):
    x = sample.X["x6"]
    X = sample.X.assign(constant=0.1, year=2004 + 7 * x, mirror=1 - x, giveaway=sample.y)
    risks = seeded(name).fit(X, sample.y).predict_proba(X)[:, 1]
    assert risks[sample.y == 1].min() > risks[sample.y == 0].max()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
def test_columns_without_information_give_one_risk(name, sample):
    risks = seeded(name).fit(np.ones((600, 3)), sample.y).predict_proba(np.eye(3))[:, 1]
    assert np.ptp(risks) == 0
    assert 0 < risks[0] < 1


@pytest.mark.parametrize("name", ["fda", "c50", "bagged_trees", "rusboost"])
def test_importance_finds_the_columns_that_matter(name, sample):
    importances = seeded(name).fit(sample.X, sample.y).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert set(np.argsort(importances)[-3:]) == {0, 1, 2}


@pytest.mark.parametrize("name", NAMES)
def test_the_transfusion_study_fits_and_the_opioid_study_is_refused(name):
    refusal = algorithm_named(name).refusal
    assert refusal(2_718, 40, 35_000) is None
    assert "exceed its limit" in refusal(33_340, 10_871, 8_000_000)


@pytest.mark.parametrize(
    ("name", "size", "reason"),
    [
        ("logistic", (100, 60, 3_000), "too few for 60 columns"),
        ("svm", (20_001, 10, 100_000), "20,001 rows exceed"),
        ("neural_net", (5_000, 1_000, 6_000), "too sparse"),
        ("rusboost", (100_000, 1_000, 1_000_000), "cells"),
        ("fda", (50_000, 100, 3_000_000), "3,000,000 values exceed"),
    ],
)
def test_a_refusal_gives_its_reason(name, size, reason):
    assert reason in algorithm_named(name).refusal(*size)
