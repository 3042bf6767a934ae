import pytest

import omop_ensemble
from omop_ensemble.resources import shipped

QUICK_MODELS = """
split: {folds: 3}
feature_sets: {all: {min_frequency: 0.02}}
models:
  lasso: {}
  random_forest: {params: {n_estimators: 40, max_depth: 6}}
  xgboost: {params: {n_estimators: 30, max_depth: 2, learning_rate: 0.2}}
ensembles:
  average: {combine: mean}
evaluation: {bootstrap: 100}
"""


@pytest.fixture(scope="session")
def quick_study(tmp_path_factory):
    """The opioid study's cohorts and covariates, with three small models."""
    opioid = (shipped("studies") / "opioid.yaml").read_text()
    path = tmp_path_factory.mktemp("study") / "quick.yaml"
    path.write_text(opioid[: opioid.index("\nsplit:")] + QUICK_MODELS)
    return path


def synthetic_site(factory, seed):
    path = factory.mktemp("site") / "cdm.duckdb"
    omop_ensemble.synth("opioid", persons=4000, seed=seed, into=path)
    return path


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return synthetic_site(tmp_path_factory, seed=11)


@pytest.fixture(scope="session")
def elsewhere(tmp_path_factory):
    return synthetic_site(tmp_path_factory, seed=12)


@pytest.fixture(scope="session")
def trained(quick_study, home, tmp_path_factory):
    """The quick study's result at home, and the folder with its files."""
    out = tmp_path_factory.mktemp("trained")
    result = omop_ensemble.run(quick_study, home, out)
    assert (result.models["note"] == "").all(), "every model should have found some signal"
    return result, out
