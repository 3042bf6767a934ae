"""Gradient boosting by XGBoost. To it a zero is an absent value, which each split sends one way."""

from typing import Any, ClassVar

import numpy as np
import xgboost
from scipy.sparse import csr_array, csr_matrix

from omop_ensemble.learn.algorithms.base import Algorithm, Grid, Rows
from omop_ensemble.learn.algorithms.boosting import GradientBoosting, rounds_and_rate, share_rounds
from omop_ensemble.learn.algorithms.dense import shares_of
from omop_ensemble.learn.algorithms.sparse import NON_NEGATIVE, seed_from


class XGBoost(GradientBoosting):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **GradientBoosting._parameter_constraints,
        "gamma": [NON_NEGATIVE],
    }

    def __init__(
        self,
        n_estimators: int = 100,
        max_depth: int = 4,
        learning_rate: float = 0.1,
        min_child_weight: float = 1.0,
        subsample: float = 1.0,
        colsample_bytree: float = 1.0,
        gamma: float = 0.0,
        reg_alpha: float = 0.0,
        reg_lambda: float = 1.0,
        random_state: int | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.min_child_weight = min_child_weight
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.gamma = gamma
        self.reg_alpha = reg_alpha
        self.reg_lambda = reg_lambda
        self.random_state = random_state

    def _fit(self, rows: Rows) -> None:
        booster = self._boost(self._binned(rows))
        self.model_ = np.frombuffer(booster.save_raw(), np.uint8)
        gains = np.zeros(rows.matrix.shape[1])
        for name, gain in booster.get_score(importance_type="total_gain").items():
            gains[int(name.removeprefix("f"))] = gain
        self.feature_importances_ = shares_of(gains)

    def _binned(self, rows: Rows) -> xgboost.DMatrix:
        weights = None if np.all(rows.weights == 1) else rows.weights
        return xgboost.DMatrix(rows.matrix, rows.labels, weight=weights, nthread=1)

    def _boost(self, binned: xgboost.DMatrix) -> xgboost.Booster:
        params = self.get_params() | {
            "objective": "binary:logistic",
            "nthread": 1,
            "random_state": seed_from(self.random_state),
        }
        rounds = params.pop("n_estimators")
        return xgboost.train(params, binned, rounds)

    def _log_odds(self, booster: xgboost.Booster, matrix: csr_array) -> Any:
        rounds = (0, self.n_estimators)
        return booster.inplace_predict(
            csr_matrix(matrix), iteration_range=rounds, predict_type="margin"
        )

    def _restored(self) -> xgboost.Booster:
        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.model_))


def _default_grid(rows: Rows) -> Grid:
    depths = [2, 4] if len(rows.labels) < 100_000 else [4, 6]
    return rounds_and_rate(rows) | {"max_depth": depths}


ALGORITHM = Algorithm(XGBoost, _default_grid, share_rounds, tuned_on="log_loss")
