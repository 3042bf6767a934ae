"""Gradient boosting by LightGBM, whose trees grow leaf by leaf."""

from numbers import Integral
from typing import Any, ClassVar

import lightgbm
import numpy as np
from scipy.sparse import csr_array, csr_matrix
from sklearn.utils._param_validation import Interval

from omop_ensemble.learn.algorithms.base import Algorithm, Grid, Rows
from omop_ensemble.learn.algorithms.boosting import GradientBoosting, rounds_and_rate, share_rounds
from omop_ensemble.learn.algorithms.dense import shares_of
from omop_ensemble.learn.algorithms.sparse import COUNT, seed_from

FIXED = {
    "objective": "binary",
    "num_threads": 1,
    "verbosity": -1,
    "deterministic": True,
    "force_row_wise": True,  # else it times both layouts, and the result depends on the clock
    "feature_pre_filter": False,  # so that one binning serves every `min_child_samples`
    "enable_bundle": False,  # the search for exclusive columns costs more than it saves
    "data_random_seed": 0,
    "subsample_freq": 1,
}


class LightGBM(GradientBoosting):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **GradientBoosting._parameter_constraints,
        "max_depth": [COUNT, None],
        "num_leaves": [Interval(Integral, 2, 131_072, closed="both")],
        "min_child_samples": [COUNT],
    }

    def __init__(
        self,
        n_estimators: int = 100,
        num_leaves: int = 31,
        max_depth: int | None = None,
        learning_rate: float = 0.1,
        min_child_samples: int = 20,
        min_child_weight: float = 1e-3,
        subsample: float = 1.0,
        colsample_bytree: float = 1.0,
        reg_alpha: float = 0.0,
        reg_lambda: float = 0.0,
        random_state: int | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.num_leaves = num_leaves
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.min_child_samples = min_child_samples
        self.min_child_weight = min_child_weight
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.reg_alpha = reg_alpha
        self.reg_lambda = reg_lambda
        self.random_state = random_state

    def _fit(self, rows: Rows) -> None:
        booster = self._boost(self._binned(rows))
        self.model_ = np.frombuffer(booster.model_to_string().encode(), np.uint8)
        self.feature_importances_ = shares_of(booster.feature_importance("gain"))

    def _binned(self, rows: Rows) -> lightgbm.Dataset:
        matrix = csr_matrix(rows.matrix)
        return lightgbm.Dataset(matrix, rows.labels, weight=rows.weights, params=FIXED).construct()

    def _boost(self, binned: lightgbm.Dataset) -> lightgbm.Booster:
        params = self.get_params() | FIXED | {"random_state": seed_from(self.random_state)}
        rounds = params.pop("n_estimators")
        return lightgbm.train(params, binned, rounds, keep_training_booster=True)

    def _log_odds(self, booster: lightgbm.Booster, matrix: csr_array) -> Any:
        return booster.predict(
            csr_matrix(matrix), num_iteration=self.n_estimators, raw_score=True, num_threads=1
        )

    def _restored(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.model_.tobytes().decode())


def _default_grid(rows: Rows) -> Grid:
    leaves = [4, 12] if len(rows.labels) < 100_000 else [12, 31]
    return rounds_and_rate(rows) | {"num_leaves": leaves}


ALGORITHM = Algorithm(LightGBM, _default_grid, share_rounds, tuned_on="log_loss")
