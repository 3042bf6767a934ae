"""The rules that docs/defaults.md gives evidence for."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import roc_auc_score

from omop_ensemble.data import ModelInfo, Predictions
from omop_ensemble.evaluate.decisions import decide
from omop_ensemble.learn.algorithms import algorithm_named
from omop_ensemble.learn.algorithms.base import Rows
from omop_ensemble.study.evaluation import EvaluationSettings

MODELS = (
    ModelInfo("single", "lasso", "all", "single"),
    ModelInfo(
        "ensemble", "stack", "all", "ensemble", members=("single",), params={"using": "shrunk"}
    ),
)


def decided(labels, single, ensemble, models=MODELS):
    risks = Predictions(models, np.column_stack([single, ensemble]))
    return decide(risks, labels, EvaluationSettings(), balanced=False)


@pytest.mark.parametrize(("copies", "expected"), [(1, "ensemble"), (100, "single")])
def test_the_same_deficit_counts_against_an_ensemble_only_in_a_large_study(copies, expected):
    labels = (np.arange(400) % 10 == 0).astype(np.int8)
    single = (np.random.default_rng(0).random(400) + 0.3 * labels) / 2
    ensemble = single - 0.01 * labels
    assert 0.005 < roc_auc_score(labels, single) - roc_auc_score(labels, ensemble) < 0.03
    decisions = decided(*(np.tile(column, copies) for column in (labels, single, ensemble)))
    assert decisions.recommended == expected
    plain = (MODELS[0], ModelInfo("ensemble", "mean", "all", "ensemble", members=("single",)))
    assert decided(labels, single, ensemble, plain).recommended == "single"


def test_the_allowance_is_about_the_spread_of_the_auroc_over_samples():
    labels, rng = (np.arange(400) % 4 == 0).astype(np.int8), np.random.default_rng(0)
    samples = (rng.random((200, 400)) + 0.3 * labels) / 2
    spread = np.std([roc_auc_score(labels, risks) for risks in samples])
    error = decided(labels, samples[0], samples[1]).models["single"].auroc_error
    assert error == pytest.approx(spread, rel=0.25)


@pytest.mark.parametrize(("size", "per_tree"), [(500, 500), (30_000, 20_000), (400_000, 20_000)])
def test_default_extra_trees_stop_growing_with_the_study(size, per_tree):
    grid = algorithm_named("extra_trees").default_grid(Rows(csr_array((size, 1)), np.zeros(size)))
    assert grid.get("max_samples", [1])[0] * size == pytest.approx(per_tree, rel=0.05)
