from dataclasses import replace

import joblib
import numpy as np
import pyarrow as pa
import pytest
import skops.io
from scipy.sparse import csr_array
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from omop_ensemble.data import Covariates, ModelInfo, Predictions
from omop_ensemble.errors import StudyError
from omop_ensemble.learn.ensembles import fit_ensemble
from omop_ensemble.learn.tables import TABLES
from omop_ensemble.learn.training import train
from omop_ensemble.study.learning import Learning
from tests.support.learning import covariates_from, run, simulate

EVERYTHING = {
    "split": {"folds": 3, "repeats": 2},
    "feature_sets": {"all": {}, "relevant": {"pnf_above": 1.2}},
    "training": {"resample": "smote", "choose": "one_standard_error"},
    "models": {
        "logistic": {"resample": "none"},
        "svm": {"params": {"C": 1.0}, "resample": "undersample"},
        "bagged_trees": {"grid": {"n_estimators": [5, 10], "min_samples_leaf": [10]}},
    },
    "ensembles": {
        "mean": {"per": "model"},
        "vote": {"combine": "vote"},
        "greedy": {"combine": "greedy", "without": "svm"},
        "diverse": {"combine": "stack", "diverse": 3, "by": "kmeans"},
        "forest": {"combine": "stack", "using": "random_forest", "of": ["logistic"]},
    },
}


@pytest.fixture(scope="module")
def study():
    return run(EVERYTHING, *simulate(1200))


def only(covariates, columns):
    return Covariates(covariates.matrix[:, columns], covariates.ref.iloc[columns])


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_neither_jobs_nor_back_end_changes_a_result(study, backend):
    calls = []
    with joblib.parallel_config(backend):
        again = run(
            EVERYTHING, study.covariates, study.labels, jobs=2, progress=lambda *c: calls.append(c)
        )
    np.testing.assert_array_equal(again.tested.values, study.tested.values)
    np.testing.assert_array_equal(
        again.trained.out_of_fold.values, study.trained.out_of_fold.values
    )
    assert calls == [(done, 49) for done in range(1, 50)]


def test_a_held_out_folds_labels_do_not_shape_its_predictions():
    covariates, labels = simulate(1500)
    learning = Learning(feature_sets={"some": {"pnf_above": 1.1}}, models={"logistic": {}})
    folds = np.arange(1500) % 5
    changed = labels.copy()
    changed[folds == 0] = np.roll(labels[folds == 0], 1)
    before, after = (
        train(learning, covariates, y, folds[None]).out_of_fold.of("logistic")
        for y in (labels, changed)
    )
    assert (before == after).tolist() == (folds == 0).tolist()


def fuse(risks, labels, rule="youden", resample="none", **settings):
    names = ["lasso", "ridge", "svm"]
    learning = Learning(
        training={"resample": resample},
        models={name: {} for name in names},
        ensembles={"fused": settings},
    )
    base = Predictions(tuple(ModelInfo(name, name, "all", name) for name in names), risks)
    folds = np.arange(len(labels)) % 4
    return fit_ensemble(learning, learning.ensemble_plans[0], base, labels, folds, rule)


@pytest.fixture
def members():
    rng = np.random.default_rng(0)
    labels = (rng.random(800) < 0.2).astype(np.int8)
    return 0.5 * rng.random((800, 3)) + labels[:, None] * [0.3, 0.2, 0], labels


@pytest.mark.parametrize("combine", ["weighted", "stack", "greedy", "vote"])
def test_fusion_is_cross_fitted(members, combine):
    risks, labels = members
    changed = labels.copy()
    changed[::4] = 1 - labels[::4]
    before, after = (fuse(risks, y, combine=combine)[1] for y in (labels, changed))
    assert (before[::4] == after[::4]).all()
    assert (before != after).any()


def test_a_filter_drops_weak_members_but_never_all(members):
    ensemble, risks = fuse(*members, at_least=0.7)
    assert ensemble.info.members == ("lasso", "ridge")
    assert risks == pytest.approx(members[0][:, :2].mean(axis=1))
    ensemble, _ = fuse(*members, at_least=0.99)
    assert ensemble.info.members == ("lasso",)
    assert "No member reached" in ensemble.info.note


def test_a_vote_at_a_half_means_the_prevalence_after_balanced_training(members):
    for resample, expected in [("none", 0.5), ("smote", members[1].mean())]:
        ensemble, _ = fuse(*members, 0.5, resample, combine="vote")
        assert ensemble.combiner.thresholds_ == pytest.approx([expected] * 3)
        assert not ensemble.info.is_risk


@pytest.mark.parametrize("resample", ["smote", "undersample", "class_weights"])
def test_resampled_models_give_calibrated_risks(resample):
    settings = {"split": {"test": 0.6}, "models": {"logistic": {"resample": resample}}}
    result = run(settings, *simulate(12_000, codes=8))
    risks, labels = result.tested.of("logistic"), result.labels[result.split.test]
    assert risks.mean() == pytest.approx(labels.mean(), abs=0.01)
    slope = LogisticRegression(alpha=0).fit(logit(risks)[:, None], labels).coef_.item()
    assert slope == pytest.approx(1, abs=0.12)


def test_columns_are_matched_by_id(study):
    rows = study.covariates.take(study.split.test)
    reordered = only(rows, np.arange(len(rows.ref))[::-1])
    np.testing.assert_array_equal(study.trained.predict(reordered).values, study.tested.values)

    lacking = only(rows, np.delete(np.arange(len(rows.ref)), 7))
    rows.matrix.data[rows.matrix.indices == 7] = 0
    rows.matrix.eliminate_zeros()
    values = study.trained.predict(lacking).values
    np.testing.assert_array_equal(values, study.trained.predict(rows).values)
    assert (values != study.tested.values).any()


def test_a_sparse_model_needs_only_the_covariates_it_uses():
    result = run({"models": {"lasso": {"choose": "one_standard_error"}}}, *simulate(1000))
    used = result.covariates.ref["covariate_id"].isin(result.trained.predictor.covariate_ids)
    assert 3 < used.sum() < 25
    narrow = only(result.covariates.take(result.split.test), np.flatnonzero(used))
    assert result.trained.predict(narrow).values == pytest.approx(result.tested.values, abs=1e-12)


@pytest.mark.parametrize("count", [0, 1])
def test_one_patient_or_none(study, count):
    values = study.trained.predict(study.covariates.take(study.split.test[:count])).values
    assert values == pytest.approx(study.tested.values[:count])


def test_the_predictor_can_be_stored_without_models_that_keep_rows(study):
    predictor = study.trained.predictor
    assert predictor.keeping_training_rows == ["svm.all", "svm.relevant"]
    stored = skops.io.dumps(predictor.without(predictor.keeping_training_rows))
    types = skops.io.get_untrusted_types(data=stored)
    assert all(name.startswith("omop_ensemble.") for name in types), types
    loaded = skops.io.loads(stored, types).predict(study.covariates.take(study.split.test))
    assert {"mean.logistic", "greedy", "forest"} <= set(loaded.names)
    assert not {"svm.all", "mean.svm", "vote"} & set(loaded.names)
    for name in loaded.names:
        np.testing.assert_array_equal(loaded.of(name), study.tested.of(name))


def test_tables_fit_their_schemas_and_describe_the_fit(study):
    tables = study.trained.tables
    for name, schema in TABLES.items():
        assert pa.Table.from_pandas(tables[name], schema).num_rows
    assert (tables["grid_score"].groupby("model")["chosen"].sum() == 1).all()
    pnf = tables["selection_score"]
    assert (pnf["selected"] == (pnf["value"] > 1.2)).all()
    logistic = tables["importance"].query("model == 'logistic.all'").set_index("covariate_name")
    assert logistic["importance"].sum() == pytest.approx(1)
    assert logistic.loc[["x0", "x7"], "coefficient"].tolist() == pytest.approx([0.08, 2.2], rel=0.3)
    greedy = tables["ensemble_member"].query("model == 'greedy'")
    fused = sum(study.tested.of(row.member) * row.weight for row in greedy.itertuples())
    assert study.tested.of("greedy") == pytest.approx(fused)


def test_an_empty_selection_gives_the_base_rate():
    settings = {
        "feature_sets": {"all": {}, "none": {"chi_square_above": 1e6}},
        "models": {"logistic": {"resample": "smote"}},
        "ensembles": {"stack": {"combine": "stack"}},
    }
    result = run(settings, *simulate(1000))
    assert "no covariate passed" in result.trained.models[1].note
    assert set(result.tested.of("logistic.none")) == {result.labels[result.split.train].mean()}
    assert roc_auc_score(result.labels[result.split.test], result.tested.of("stack")) > 0.7


def test_noise_gives_the_base_rate_and_says_so():
    covariates, labels = simulate(1000)
    result = run({"split": {"folds": 3}}, covariates, np.random.default_rng(0).permutation(labels))
    assert all("base rate" in model.note for model in result.trained.models)
    assert result.tested.values == pytest.approx(result.labels[result.split.train].mean())
    assert len(result.trained.predictor.covariate_ids) == 0
    for name, schema in TABLES.items():
        pa.Table.from_pandas(result.trained.tables[name], schema)


def test_a_refusal_comes_before_any_fit():
    wide = covariates_from(np.random.default_rng(0).random((100, 200)) < 0.3)
    calls = []
    with pytest.raises(StudyError, match="too few for 200 columns") as fault:
        run(
            {"models": {"bagged_trees": {}, "logistic": {}}},
            wide,
            np.arange(100, dtype=np.int8) % 2,
            progress=lambda *call: calls.append(call),
        )
    assert (fault.value.key, calls) == (("models", "logistic"), [])


def test_a_feed_s_codes_for_a_missing_value_sway_nothing():
    def with_codes(covariates, rows):
        matrix = covariates.matrix.tolil()
        matrix[rows, 0] = 9_999_999
        return replace(covariates, matrix=csr_array(matrix))

    covariates, labels = simulate(1000)
    lasso, folds = Learning(models={"lasso": {}}), np.arange(1000)[None] % 5
    clean, coded = (
        train(lasso, c, labels, folds) for c in (covariates, with_codes(covariates, [1, 2, 3]))
    )
    risks = [model.predict(covariates).of("lasso") for model in (clean, coded)]
    assert np.corrcoef(*risks)[0, 1] > 0.98
    assert clean.predict(with_codes(covariates, slice(None))).of("lasso").min() < 0.95
