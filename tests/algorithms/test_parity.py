"""Our own solvers against scikit-learn's."""

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.tree import DecisionTreeClassifier

from omop_ensemble.learn.algorithms import algorithm_named
from omop_ensemble.learn.algorithms.base import Rows
from omop_ensemble.learn.algorithms.binning import binned
from omop_ensemble.learn.algorithms.sparse_trees import Growth, grow

WEIGHTS = np.random.default_rng(1).uniform(0.2, 3, 800)


def ours(name, **params):
    return algorithm_named(name).estimator().set_params(**params)


def coarse(rows):
    """With no more values in a column than there are bins, every threshold is tried."""
    matrix = rows.matrix.copy()
    matrix.data = np.ceil(np.abs(matrix.data) * 2) / 2 * np.sign(matrix.data)
    return Rows(matrix, rows.labels)


def risks(model, train, test, weights=WEIGHTS):
    model.fit(train.matrix.toarray().astype(float), train.labels, sample_weight=weights)
    return model.predict_proba(test.matrix.toarray().astype(float))[:, 1]


@pytest.mark.parametrize(("name", "l1_ratio"), [("lasso", 1), ("ridge", 0)])
@pytest.mark.parametrize("alpha", [1 / 0.03, 1 / 3])
def test_penalised_coefficients(cohort, name, l1_ratio, alpha):
    train = cohort[0]
    table = train.matrix.toarray().astype(float)
    table /= table.std(axis=0)
    peer = LogisticRegression(
        alpha=alpha, l1_ratio=l1_ratio, solver="saga", tol=1e-9, max_iter=20_000
    )
    peer.fit(table, train.labels, sample_weight=WEIGHTS)
    model = ours(name, alpha=alpha / WEIGHTS.sum(), tol=1e-13).fit(
        table, train.labels, sample_weight=WEIGHTS
    )
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=1e-4)
    np.testing.assert_allclose(model.intercept_, peer.intercept_, atol=1e-4)
    assert np.array_equal(model.coef_ == 0, peer.coef_ == 0)


def test_the_lasso_path_starts_empty_and_stops_early_on_noise(cohort):
    rng, lasso = np.random.default_rng(0), algorithm_named("lasso")
    train, test = (Rows(rows.matrix, rng.permutation(rows.labels)) for rows in cohort)
    candidates = [{"alpha": alpha} for alpha in lasso.default_grid(train)["alpha"]]
    path = lasso.predict_grid(lasso.estimator(), candidates, train, test)
    np.testing.assert_allclose(path[0], train.labels.mean(), atol=1e-3)
    assert np.isnan(path[-1]).all()


@pytest.mark.parametrize(
    ("name", "peer"), [("naive_bayes", BernoulliNB()), ("gaussian_naive_bayes", GaussianNB())]
)
def test_naive_bayes_risks(cohort, name, peer):
    np.testing.assert_allclose(risks(ours(name), *cohort), risks(peer, *cohort), atol=1e-5)


@pytest.mark.parametrize("learning_rate", [0.3, 1.0])
def test_adaboost_risks(cohort, learning_rate):
    train, params = coarse(cohort[0]), {"n_estimators": 120, "learning_rate": learning_rate}
    expected = risks(AdaBoostClassifier(**params, random_state=0), train, train)
    np.testing.assert_allclose(risks(ours("adaboost", **params), train, train), expected, atol=1e-6)


@pytest.mark.parametrize(("depth", "split", "leaf"), [(4, 40, 1), (30, 2, 12)])
def test_a_tree_on_all_columns_is_scikit_learns(cohort, depth, split, leaf):
    train, rng = coarse(cohort[0]), np.random.default_rng(0)
    weights = WEIGHTS * rng.integers(0, 4, len(WEIGHTS))
    growth, signed = Growth(depth, split, leaf, 30, False), weights * (2 * train.labels - 1)
    tree, shares = grow(binned(train.matrix), signed, growth, 0, np.zeros(30))
    peer = DecisionTreeClassifier(max_depth=depth, min_samples_split=split, min_samples_leaf=leaf)
    expected = risks(peer.set_params(random_state=0), train, train, weights)[weights > 0]
    walked = tree.summed(train.matrix, [1])[0]
    np.testing.assert_allclose(walked[weights > 0], expected, atol=1e-6)
    np.testing.assert_allclose(shares[weights > 0], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "peer"),
    [("random_forest", RandomForestClassifier), ("extra_trees", ExtraTreesClassifier)],
)
@pytest.mark.parametrize("params", [{"max_depth": 6}, {"min_samples_leaf": 4}, {"max_features": 1}])
def test_a_forest_is_as_near_scikit_learns_as_another_seed_is(cohort, name, peer, params):
    params = params | {"n_estimators": 400}
    first, second = (risks(peer(**params, random_state=s), *cohort, None) for s in (0, 1))
    found = risks(ours(name, **params), *cohort, None)
    assert np.std(found - first) < 1.25 * np.std(second - first)
    labels = cohort[1].labels
    assert roc_auc_score(labels, found) > roc_auc_score(labels, (first + second) / 2) - 0.006


@pytest.mark.parametrize(
    "name", ["random_forest", "extra_trees", "adaboost", "xgboost", "lightgbm"]
)
def test_importance_finds_the_strongest_flag(cohort, name):
    importances = cohort[1].fit(ours(name)).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[3:].argmax() == 0
