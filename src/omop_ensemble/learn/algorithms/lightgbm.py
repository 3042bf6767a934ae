"""Gradient boosting by LightGBM."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from numbers import Integral
from typing import Any, ClassVar

import lightgbm
import numpy as np
from scipy.sparse import csr_array, csr_matrix
from sklearn.utils._param_validation import Interval

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Algorithm, Rows
from omop_ensemble.learn.algorithms.boosting import Booster, default_rounds, round_by_round
from omop_ensemble.learn.algorithms.classifier import shares_of

# Left to itself, LightGBM picks its layout by a timed trial, and drops columns by the leaf size.
_FIXED = {
    "objective": "binary",
    "subsample_freq": 1,
    "deterministic": True,
    "force_row_wise": True,
    "feature_pre_filter": False,
    "data_random_seed": 1,
    "n_jobs": 1,
    "verbosity": -1,
}


class LightGBM(Booster):
    _parameter_constraints: ClassVar[dict[str, Any]] = Booster._parameter_constraints | {
        "num_leaves": [Interval(Integral, 2, 131_072, closed="both")],
        "max_depth": [Interval(Integral, -1, None, closed="left")],
        "min_child_samples": [Interval(Integral, 1, None, closed="left")],
    }

    def __init__(
        self,
        n_estimators: int = 100,
        num_leaves: int = 31,
        max_depth: int = -1,
        learning_rate: float = 0.1,
        min_child_samples: int = 20,
        subsample: float = 1.0,
        colsample_bytree: float = 1.0,
        reg_alpha: float = 0.0,
        reg_lambda: float = 0.0,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.num_leaves = num_leaves
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.min_child_samples = min_child_samples
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.reg_alpha = reg_alpha
        self.reg_lambda = reg_lambda
        self.random_state = random_state

    def _fit(self, rows: Rows) -> None:
        booster = lightgbm.train(self._settings() | _FIXED, _dataset(rows), self.n_estimators)
        self.model_ = booster.model_to_string()
        self.feature_importances_ = shares_of(booster.feature_importance("gain"))

    def _risks(self, matrix: csr_array) -> Floats:
        return _predicted(lightgbm.Booster(model_str=self.model_), matrix)

    def _binned(self, train: Rows, held_out: Rows) -> Any:
        return _dataset(train), held_out.matrix

    def _stages(self, binned: Any, rounds: Sequence[int]) -> Iterator[Floats]:
        train, held_out = binned
        booster = lightgbm.Booster(self._settings() | _FIXED, train)
        for done, count in pairwise([0, *rounds]):
            for _ in range(done, count):
                booster.update()
            yield _predicted(booster, held_out)


def _dataset(rows: Rows) -> lightgbm.Dataset:
    matrix = csr_matrix(rows.matrix)
    return lightgbm.Dataset(matrix, rows.labels, weight=rows.weights, params=_FIXED).construct()


def _predicted(booster: lightgbm.Booster, matrix: csr_array) -> Floats:
    return np.asarray(booster.predict(csr_matrix(matrix), num_threads=1))


ALGORITHM = Algorithm(
    estimator=LightGBM,
    default_grid=lambda rows: default_rounds(rows) | {"num_leaves": [4, 12, 31]},
    predict_grid=round_by_round,
    tuned_on="log_loss",
    needs_calibration=True,
)
