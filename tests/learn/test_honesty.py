"""The opioid study's 18 models, and the lasso against PatientLevelPrediction's."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array, hstack
from sklearn.metrics import roc_auc_score

from omop_ensemble.data import Covariates, Split
from omop_ensemble.learn import base_models
from omop_ensemble.learn.split import split_population
from omop_ensemble.learn.training import train
from omop_ensemble.resources import shipped
from omop_ensemble.study.file import read_study
from omop_ensemble.study.learning import Learning
from tests.support.learning import covariates_from, population_of, simulate

REFERENCE = Path(__file__).parents[1] / "reference"


@pytest.fixture
def opioid(monkeypatch):
    """No model falls back to the base rate here, since a constant could hide a leak."""
    monkeypatch.setattr(base_models, "BEYOND_CHANCE", -np.inf)
    return read_study(shipped("studies") / "opioid.yaml").study


def fit(study, covariates, labels, split):
    return train(study, covariates.take(split.train), labels[split.train], split.folds)


def test_test_rows_change_nothing_fitted(opioid):
    covariates, labels = simulate(1000)
    split = split_population(population_of(labels), opioid.split)
    before = fit(opioid, covariates, labels, split)

    # The test rows get other labels, and a covariate of their own that gives those away.
    labels[split.test] = 1 - labels[split.test]
    extra = covariates_from(np.outer(np.isin(np.arange(1000), split.test) * labels, [1]))
    wider = Covariates(
        csr_array(hstack([covariates.matrix, extra.matrix])),
        pd.concat([covariates.ref, extra.ref.assign(covariate_id=10**9)], ignore_index=True),
    )
    after = fit(opioid, wider, labels, split)

    assert len(before.models) == 18
    assert not any(model.note for model in before.models)
    assert after.models == before.models
    np.testing.assert_array_equal(after.out_of_fold.values, before.out_of_fold.values)
    np.testing.assert_array_equal(after.predict(wider).values, before.predict(covariates).values)


def test_shuffled_labels_give_chance_for_all_18_models(opioid):
    """With this many rare codes, selecting outside the folds would score far above a half."""
    rng = np.random.default_rng(0)
    covariates = covariates_from(rng.random((3000, 1500)) < 0.004)
    labels = rng.permutation(simulate(3000)[1])
    split = split_population(population_of(labels), opioid.split)
    trained = fit(opioid, covariates, labels, split)
    tested = trained.predict(covariates.take(split.test))
    assert len(tested.names) == 18
    for name in tested.names:
        out_of_fold = roc_auc_score(labels[split.train], trained.out_of_fold.of(name))
        assert out_of_fold == pytest.approx(0.5, abs=0.06), name
        assert roc_auc_score(labels[split.test], tested.of(name)) == pytest.approx(0.5, abs=0.1)


def test_lasso_keeps_up_with_patient_level_prediction():
    values = pd.read_csv(REFERENCE / "eunomia/cohort1_paper_covariates.csv.gz")
    table = values.pivot_table("covariate_value", "subject_id", "covariate_id", fill_value=0)
    areas = []
    for _, rows in pd.read_csv(REFERENCE / "plp/splits.csv.gz").groupby("split_seed"):
        covariates = covariates_from(table.loc[rows["subject_id"]])
        labels, folds = rows["label"].to_numpy(np.int8), rows["fold"].to_numpy()
        train_rows, test_rows = np.flatnonzero(folds > 0), np.flatnonzero(folds == 0)
        split = Split(train_rows, test_rows, folds[None, train_rows] - 1)
        trained = fit(Learning(models={"lasso": {}}), covariates, labels, split)
        risks = trained.predict(covariates.take(test_rows)).of("lasso")
        areas.append(roc_auc_score(labels[test_rows], risks))
    assert len(areas) == 5
    assert np.mean(areas) >= 0.614 - 0.01, areas
