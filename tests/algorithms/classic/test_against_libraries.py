from itertools import islice

import numpy as np
import pytest
from imblearn.ensemble import RUSBoostClassifier
from scipy.special import expit
from sklearn.ensemble import BaggingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from omop_ensemble.learn.algorithms import svm
from omop_ensemble.learn.algorithms.bagged_trees import BaggedTrees
from omop_ensemble.learn.algorithms.dense import Table
from omop_ensemble.learn.algorithms.exact_trees import cells_of, grow
from omop_ensemble.learn.algorithms.rusboost import RUSBoost, balanced_samples
from omop_ensemble.learn.algorithms.sparse_lda import SparseLDA
from omop_ensemble.learn.algorithms.tree_vote import votes_of, with_shares


def auroc(model, X, y, sample):
    return roc_auc_score(sample.new_y, model.fit(X, y).predict_proba(sample.new)[:, 1])


@pytest.fixture
def rare(sample):
    kept = (sample.y == 0) | (np.arange(600) % 5 == 0)
    return sample.X[kept], sample.y[kept]


@pytest.mark.parametrize("rows", [svm.WHOLE_KERNEL_ROWS, 0])
def test_svm_equals_svc_on_standardised_columns(rows, sample, monkeypatch):
    monkeypatch.setattr(svm, "WHOLE_KERNEL_ROWS", rows)
    ours = svm.RadialSVM(C=2, gamma_factor=0.5).fit(sample.X, sample.y)
    theirs = make_pipeline(StandardScaler(), SVC(C=2, gamma=0.05)).fit(sample.X, sample.y)
    seen = theirs.decision_function(sample.X)
    expected = expit((theirs.decision_function(sample.new) - seen.mean()) / seen.std())
    np.testing.assert_allclose(ours.predict_proba(sample.new)[:, 1], expected, atol=1e-3)


def test_a_weighted_cart_tree_equals_that_of_scikit_learn(sample):
    values = sample.X.to_numpy(np.float64, copy=True).copy(order="C")
    weights = np.random.default_rng(0).uniform(0.5, 2, 600)
    ours = with_shares(grow(cells_of(values), sample.y.astype(float), weights, 7, 12.0, False))
    theirs = DecisionTreeClassifier(max_depth=7, min_weight_fraction_leaf=12 / weights.sum())
    theirs.fit(values, sample.y, weights)
    np.testing.assert_allclose(votes_of(ours, values), theirs.predict_proba(values), atol=1e-9)


def test_bagging_ranks_as_well_as_scikit_learn(sample):
    theirs = auroc(BaggingClassifier(n_estimators=200, random_state=0), sample.X, sample.y, sample)
    ours = auroc(BaggedTrees(200, random_state=0), sample.X, sample.y, sample)
    assert ours == pytest.approx(theirs, abs=0.005)


def test_rusboost_ranks_as_well_as_imbalanced_learn(sample, rare):
    theirs = RUSBoostClassifier(
        DecisionTreeClassifier(max_depth=3), n_estimators=100, learning_rate=0.1, random_state=0
    )
    assert auroc(RUSBoost(random_state=0), *rare, sample) > auroc(theirs, *rare, sample) - 0.003


def test_rusboost_follows_the_published_steps(sample, rare):
    table = Table.of(*rare, None)
    X, y = table.values, table.labels.astype(int)
    distribution = np.full(len(y), 1 / len(y))
    votes = np.zeros((len(y), 2))
    for drawn in islice(balanced_samples(table, 0), 6):
        rows = np.flatnonzero(drawn)
        stump = DecisionTreeClassifier(max_depth=1).fit(X[rows], y[rows], distribution[rows])
        h = stump.predict_proba(X)
        right, wrong = h[np.arange(len(y)), y], h[np.arange(len(y)), 1 - y]
        pseudo_loss = distribution @ (1 - right + wrong) / 2
        alpha = min(pseudo_loss / (1 - pseudo_loss), 1)
        votes += h * np.log(1 / alpha)
        distribution *= alpha ** ((1 + right - wrong) / 2)
        distribution /= distribution.sum()
    ours = RUSBoost(6, max_depth=1, learning_rate=1, random_state=0).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X)[:, 1], votes[:, 1] / votes.sum(axis=1), 1e-5)


def test_each_rusboost_round_keeps_all_cases_and_draws_as_many_others(rare):
    table = Table.of(*rare, None)
    first, second = islice(balanced_samples(table, 0), 2)
    assert set(first) == {0, 1}
    assert first @ table.labels == first @ (1 - table.labels) == rare[1].sum()
    assert (first != second).any()


def test_sparse_lda_treats_mirrored_columns_alike(sample):
    X = sample.X.assign(mirror=1 - sample.X["x6"])
    coef = SparseLDA(max_features=11).fit(X, sample.y).coef_[0]
    assert np.count_nonzero(coef) == 11
    assert coef[5] == pytest.approx(-coef[10], rel=1e-3)
