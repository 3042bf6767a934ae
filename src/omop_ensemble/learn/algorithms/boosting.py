"""What XGBoost and LightGBM share: a fold is binned once, and fewer rounds are a prefix of more."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Params, Rows
from omop_ensemble.learn.algorithms.sparse import (
    COUNT,
    NON_NEGATIVE,
    SHARE,
    TREE_COUNT,
    SparseClassifier,
    canonical,
    grouped,
    usable,
)


class GradientBoosting(SparseClassifier):
    """`model_` is the library's own serialised model, which holds no training row."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_estimators": [TREE_COUNT],
        "max_depth": [COUNT],
        "learning_rate": [SHARE],
        "min_child_weight": [NON_NEGATIVE],
        "subsample": [SHARE],
        "colsample_bytree": [SHARE],
        "reg_alpha": [NON_NEGATIVE],
        "reg_lambda": [NON_NEGATIVE],
        "random_state": ["random_state"],
    }
    n_estimators: int

    @abstractmethod
    def _binned(self, rows: Rows) -> Any:
        """The library's training set. It depends on no parameter."""

    @abstractmethod
    def _boost(self, binned: Any) -> Any:
        """The library's booster after `n_estimators` rounds."""

    @abstractmethod
    def _log_odds(self, booster: Any, matrix: csr_array) -> Any:
        """From the booster's first `n_estimators` rounds."""

    @abstractmethod
    def _restored(self) -> Any:
        """The booster in `model_`."""

    def _risk(self, matrix: csr_array) -> Floats:
        return self._risk_from(self._restored(), matrix)

    def _risk_from(self, booster: Any, matrix: csr_array) -> Floats:
        return expit(self._log_odds(booster, matrix).astype(np.float64))


def share_rounds(
    estimator: GradientBoosting, candidates: Sequence[Params], train: Rows, held_out: Rows
) -> Floats:
    """What `fit_each` gives, from the longest fit among those that differ only in rounds."""
    risks = np.empty((len(candidates), len(held_out.labels)))
    binned, matrix = estimator._binned(usable(train)), canonical(held_out.matrix)
    for group in grouped(estimator, candidates, ("n_estimators",)):
        booster = max(group.values(), key=lambda model: model.n_estimators)._boost(binned)
        for position, model in group.items():
            risks[position] = model._risk_from(booster, matrix)
    return risks


def rounds_and_rate(rows: Rows) -> dict[str, list[Any]]:
    """Few rows gain from small steps and can afford them; many rows need to go further."""
    rate = 0.05 if len(rows.labels) < 10_000 else 0.1
    return {"n_estimators": [25, 50, 100, 150, 200, 300], "learning_rate": [rate]}
