"""Gradient boosting by XGBoost."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import xgboost
from scipy.sparse import csr_array, csr_matrix
from sklearn.utils._param_validation import Interval

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Algorithm, Rows
from omop_ensemble.learn.algorithms.boosting import (
    NOT_NEGATIVE,
    Booster,
    default_rounds,
    round_by_round,
)
from omop_ensemble.learn.algorithms.classifier import shares_of


class XGBoost(Booster):
    """A zero is never stored, so every split learns which way zeros go."""

    _parameter_constraints: ClassVar[dict[str, Any]] = Booster._parameter_constraints | {
        "max_depth": [Interval(Integral, 1, 64, closed="both")],
        "min_child_weight": NOT_NEGATIVE,
        "gamma": NOT_NEGATIVE,
    }

    def __init__(
        self,
        n_estimators: int = 100,
        max_depth: int = 6,
        learning_rate: float = 0.3,
        min_child_weight: float = 1.0,
        subsample: float = 1.0,
        colsample_bytree: float = 1.0,
        gamma: float = 0.0,
        reg_alpha: float = 0.0,
        reg_lambda: float = 1.0,
        random_state: int | None = None,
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

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"objective": "binary:logistic"}

    def _fit(self, rows: Rows) -> None:
        booster = xgboost.train(self._settings(), _quantised(rows), self.n_estimators)
        self.model_ = np.frombuffer(booster.save_raw(), np.uint8)
        gains = np.zeros(rows.matrix.shape[1])
        for name, gain in booster.get_score(importance_type="total_gain").items():
            gains[int(name.removeprefix("f"))] = gain
        self.feature_importances_ = shares_of(gains)

    def _risks(self, matrix: csr_array) -> Floats:
        booster = xgboost.Booster(model_file=bytearray(self.model_))
        booster.set_param({"nthread": 1})
        return booster.inplace_predict(csr_matrix(matrix)).astype(np.float64)

    def _binned(self, train: Rows, held_out: Rows) -> Any:
        return _quantised(train), xgboost.DMatrix(csr_matrix(held_out.matrix), nthread=1)

    def _stages(self, binned: Any, rounds: Sequence[int]) -> Iterator[Floats]:
        train, held_out = binned
        booster = xgboost.Booster(self._settings(), binned)
        for done, count in pairwise([0, *rounds]):
            for number in range(done, count):
                booster.update(train, number)
            yield booster.predict(held_out).astype(np.float64)


def _quantised(rows: Rows) -> xgboost.DMatrix:
    return xgboost.QuantileDMatrix(
        csr_matrix(rows.matrix), rows.labels, weight=rows.weights, nthread=1
    )


ALGORITHM = Algorithm(
    estimator=XGBoost,
    default_grid=lambda rows: default_rounds(rows) | {"max_depth": [2, 4, 6]},
    predict_grid=round_by_round,
    tuned_on="log_loss",
    needs_calibration=True,
)
