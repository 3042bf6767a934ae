"""The expected numbers come from expected.R."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from omop_ensemble.learn.algorithms.c50 import BoostedC50
from omop_ensemble.learn.algorithms.fda import FlexibleDiscriminant
from omop_ensemble.learn.algorithms.logistic import LogisticModel
from omop_ensemble.learn.algorithms.neural_net import NeuralNet
from omop_ensemble.learn.algorithms.sparse_lda import SparseLDA

ANY_KNOT = {"min_span": 1, "end_span": 1}
SAME_AS_R = {
    "logistic": LogisticModel(),
    "fda_additive": FlexibleDiscriminant(forward_steps=3, **ANY_KNOT),
    "fda_interactions": FlexibleDiscriminant(degree=2, forward_steps=7, **ANY_KNOT),
    "fda_pruned": FlexibleDiscriminant(degree=2, forward_steps=7, max_terms=6, **ANY_KNOT),
    "sparse_lda_2": SparseLDA(max_features=2, ridge=0.1),
    "sparse_lda_5": SparseLDA(max_features=5, ridge=1),
}


@pytest.mark.parametrize("name", SAME_AS_R)
def test_risks_equal_those_of_r(name, sample, from_r):
    risks = SAME_AS_R[name].fit(sample.X, sample.y).predict_proba(sample.new[:200])[:, 1]
    np.testing.assert_allclose(risks, from_r[name], atol=1e-4)


def test_fda_with_spaced_knots_is_close_to_r(sample, from_r):
    model = FlexibleDiscriminant(degree=2, max_terms=12).fit(sample.X, sample.y)
    risks = model.predict_proba(sample.new[:200])[:, 1]
    assert np.corrcoef(risks, from_r["fda_defaults"])[0, 1] > 0.98
    assert {2, 4} in [{column for column, _, _ in term} for term in model.terms_]


def test_the_best_of_five_networks_is_the_best_of_nnet(sample, from_r):
    fits = [NeuralNet(2, 0.3, 2000, seed).fit(sample.X, sample.y) for seed in range(5)]
    best = min(fits, key=lambda fit: log_loss(sample.y, fit.predict_proba(sample.X)))
    risks = best.predict_proba(sample.new[:200])[:, 1]
    np.testing.assert_allclose(risks, from_r["neural_net"], atol=2e-3)


def test_a_c50_tree_on_binary_columns_equals_that_of_r(sample, from_r):
    tree = BoostedC50(n_estimators=1).fit(sample.X > 0.5, sample.y)
    risks = tree.predict_proba(sample.new[:200] > 0.5)[:, 1]
    np.testing.assert_allclose(risks, from_r["c50_binary"], atol=1e-4)


def test_a_c50_tree_shares_most_leaves_with_that_of_r(sample, from_r):
    risks = BoostedC50(n_estimators=1).fit(sample.X, sample.y).predict_proba(sample.X)[:, 1]
    assert np.mean(np.abs(risks - from_r["c50_tree"]) < 1e-4) > 2 / 3


def test_boosted_c50_ranks_as_well_as_r(sample, from_r):
    risks = BoostedC50(n_estimators=20).fit(sample.X, sample.y).predict_proba(sample.new)[:, 1]
    theirs = from_r["c50_boosted"]
    assert np.corrcoef(risks, theirs)[0, 1] > 0.9
    assert roc_auc_score(sample.new_y, risks) > roc_auc_score(sample.new_y, theirs) - 0.01
