import numpy as np
import pytest
from pydantic import ValidationError

from omop_ensemble.errors import StudyError
from omop_ensemble.learn.algorithms.base import Rows
from omop_ensemble.learn.grid import check_models, choose, list_candidates
from omop_ensemble.study.learning import Learning, ModelSettings
from tests.support.learning import covariates_from

TWO = {"lasso": {}, "xgboost": {}}


def test_only_a_study_without_models_gets_the_default_ensemble():
    [ensemble] = Learning.model_validate({}).ensemble_plans
    assert len(ensemble.candidates) == 4
    assert Learning.model_validate({"models": TWO}).ensemble_plans == []


def test_members_are_named_by_model_or_by_model_and_feature_set():
    ensembles = {"mix": {"of": ["lasso", "xgboost.a"], "without": "lasso.b"}}
    learning = Learning(models=TWO, feature_sets={"a": {}, "b": {}}, ensembles=ensembles)
    assert [m.name for m in learning.ensemble_plans[0].candidates] == ["lasso.a", "xgboost.a"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"models": {"laso": {}}}, "Did you mean 'lasso'"),
        ({"models": {"a.b": {"algorithm": "lasso"}}}, "a name has"),
        ({"models": {"svm": {"params": {"C": 1}, "grid": {"C": [1]}}}}, "also under `params`"),
        ({"models": {"svm": {"grid": {"C": [1] * 1001}}}}, "1,001 combinations"),
        ({"ensembles": {"e": {"of": ["lasso", "xgbost"]}}}, "Did you mean 'xgboost'"),
        ({"ensembles": {"e": {"without": ["lasso"]}}}, "would combine 1"),
        ({"ensembles": {"e": {"per": "model"}}}, "Add feature sets"),
        ({"ensembles": {"lasso": {}}}, "also the name of a model"),
        ({"ensembles": {"e": {"diverse": 3}}}, "3 members out of 2"),
        ({"ensembles": {"e": {"using": "logistic"}}}, "needs `combine: stack`"),
        ({"ensembles": {"e": {"by": "kmeans"}}}, "needs `diverse`"),
    ],
)
def test_faulty_settings_are_refused(given, message):
    with pytest.raises(ValidationError, match=message):
        Learning.model_validate({"models": TWO} | given)


@pytest.mark.parametrize(
    ("model", "section", "key", "value", "message"),
    [
        ("random_forest", "params", "n_estimator", 5, "Did you mean 'n_estimators'"),
        ("random_forest", "params", "max_depth", [4, 5], "under `grid`"),
        ("random_forest", "grid", "max_depth", [4, -1], "Got -1"),
        ("xgboost", "params", "learning_rate", "fast", "Got 'fast'"),
        ("lightgbm", "params", "n_estimators", 0, "Got 0"),
        ("svm", "grid", "C", [1, 0], "Got 0"),
    ],
)
def test_faulty_parameters_are_refused_at_their_key(model, section, key, value, message):
    with pytest.raises(StudyError, match=message) as fault:
        check_models(Learning(models={model: {section: {key: value}}}))
    assert fault.value.key == ("models", model, section, key)


def candidates(algorithm, **settings):
    rows = Rows(covariates_from(np.eye(2)[[0, 1] * 50]).matrix, np.int8([0, 1] * 50))
    return list_candidates(algorithm, ModelSettings(**settings), rows).params


def test_a_study_that_gives_values_searches_only_those_simplest_first():
    assert len(candidates("bagged_trees")) >= 9
    given = {"params": {"n_estimators": 5}, "grid": {"min_samples_leaf": [1, 20, 5]}}
    assert candidates("bagged_trees", **given) == [
        {"n_estimators": 5, "min_samples_leaf": size} for size in (20, 5, 1)
    ]


def test_a_lasso_without_a_penalty_searches_one():
    assert len(candidates("lasso", params={"tol": 1e-5})) == len(candidates("lasso")) > 5


def test_one_standard_error_takes_the_simplest_of_the_similar():
    scores = np.array([[0.60, 0.77, 0.78, 0.99], [0.62, 0.80, 0.82, np.nan]])
    assert choose(scores, np.arange(4.0), "best") == 2
    assert choose(scores, np.arange(4.0), "one_standard_error") == 1
