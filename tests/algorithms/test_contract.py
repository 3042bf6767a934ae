"""What every learner promises."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy.sparse import csr_array
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import ParameterGrid
from sklearn.utils.estimator_checks import check_estimator

from omop_ensemble.learn.algorithms import algorithm_named
from omop_ensemble.learn.algorithms.base import fit_each
from omop_ensemble.study.learning import AlgorithmName

pytestmark = pytest.mark.parametrize("name", get_args(AlgorithmName))

# The two checks that a weight of 2 gives the same risks as a repeated row, to seven digits.
WEIGHT_IS_NO_REPEAT = {
    "random_forest": "the bootstrap draws rows",
    "lightgbm": "bins and leaf sizes count rows",
    "xgboost": "it sums in single precision",
}


def small(name):
    estimator = algorithm_named(name).estimator()
    quick = {"n_estimators": 20, "random_state": 0}
    return estimator.set_params(**{k: v for k, v in quick.items() if k in estimator.get_params()})


def test_passes_the_estimator_checks(name):
    excused = {
        f"check_sample_weight_equivalence_on_{form}_data": WEIGHT_IS_NO_REPEAT[name]
        for form in ("dense", "sparse")
        if name in WEIGHT_IS_NO_REPEAT
    }
    results = check_estimator(small(name), expected_failed_checks=excused, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_ranks_patients_and_leaves_its_input_alone(name, cohort):
    train, test = cohort
    before = train.matrix.copy()
    risks = train.fit(small(name)).predict_proba(test.matrix)[:, 1]
    assert roc_auc_score(test.labels, risks) > 0.62
    assert np.array_equal(before.data, train.matrix.data)
    assert np.array_equal(before.indices, train.matrix.indices)


def test_the_form_of_the_table_and_the_order_of_rows_change_no_risk(name, cohort):
    train, test = cohort
    expected = train.fit(small(name)).predict_proba(test.matrix)
    table, scored = (pd.DataFrame(rows.matrix.toarray()).add_prefix("x") for rows in cohort)
    risks = small(name).fit(table, train.labels).predict_proba(scored[::-1])
    np.testing.assert_allclose(risks[::-1], expected, atol=1e-9)

    with_zeros = csr_array(np.ones(train.matrix.shape, np.float32))
    with_zeros.data[:] = train.matrix.toarray().ravel()
    risks = small(name).fit(with_zeros, train.labels).predict_proba(test.matrix)
    np.testing.assert_allclose(risks, expected, atol=1e-9)


def test_a_stored_model_gives_the_same_risks(name, cohort):
    train, test = cohort
    model = train.fit(small(name))
    stored = skops.io.dumps(model)
    ours = [t for t in skops.io.get_untrusted_types(data=stored) if t.startswith("omop_ensemble.")]
    loaded = skops.io.loads(stored, trusted=ours)
    assert np.array_equal(loaded.predict_proba(test.matrix), model.predict_proba(test.matrix))


def test_shared_fits_equal_separate_ones(name, cohort):
    algorithm = algorithm_named(name)
    grid = list(ParameterGrid(algorithm.default_grid(cohort[0])))
    candidates = grid[:: max(1, len(grid) // 4)]
    shared = algorithm.predict_grid(small(name), candidates, *cohort)
    separate = fit_each(small(name), candidates, *cohort)
    reached = ~np.isnan(shared[:, 0])
    assert reached[:2].all()
    np.testing.assert_allclose(shared[reached], separate[reached], atol=2e-3)


def test_every_parameter_refuses_nonsense(name, cohort):
    for parameter in small(name).get_params():
        for value in ("nonsense", -5):
            with pytest.raises(ValueError, match=f"'{parameter}' parameter"):
                cohort[0].fit(small(name).set_params(**{parameter: value}))
