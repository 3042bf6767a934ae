"""What the gradient boosting libraries share: a grid of rounds read off one growing model."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Params, Rows
from omop_ensemble.learn.algorithms.classifier import (
    BinaryClassifier,
    alike_but_for,
    has_clearly_worsened,
)

SHARE = [Interval(Real, 0, 1, closed="right")]
NOT_NEGATIVE = [Interval(Real, 0, None, closed="left")]


class Booster(BinaryClassifier):
    """Parameters are the library's own. The fitted model is kept in the library's stable format."""

    n_estimators: int
    random_state: int | None
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_estimators": [Interval(Integral, 1, 100_000, closed="both")],
        "learning_rate": SHARE,
        "subsample": SHARE,
        "colsample_bytree": SHARE,
        "reg_alpha": NOT_NEGATIVE,
        "reg_lambda": NOT_NEGATIVE,
        "random_state": ["random_state"],
    }

    @abstractmethod
    def _binned(self, train: Rows, held_out: Rows) -> Any:
        """Both in the library's form, which serves every candidate."""

    @abstractmethod
    def _stages(self, binned: Any, rounds: Sequence[int]) -> Iterator[Floats]:
        """The held-out risks after each of these rising numbers of rounds."""

    def _settings(self) -> dict[str, Any]:
        settings = self.get_params() | {"n_jobs": 1}
        settings["random_state"] = int(check_random_state(self.random_state).randint(2**31))
        del settings["n_estimators"]
        return settings


def round_by_round(
    estimator: Booster, candidates: Sequence[Params], train: Rows, held_out: Rows
) -> Floats:
    risks = np.full((len(candidates), len(held_out.labels)), np.nan)
    binned = estimator._binned(train, held_out)
    for group in alike_but_for(["n_estimators"], estimator, candidates):
        positions = sorted(group, key=lambda position: group[position].n_estimators)
        rounds, losses = [group[position].n_estimators for position in positions], []
        for position, stage in zip(
            positions, group[positions[0]]._stages(binned, rounds), strict=True
        ):
            risks[position] = stage
            losses.append(train.loss_on(held_out, stage))
            if has_clearly_worsened(losses, patience=2):
                break
    return risks


def default_rounds(rows: Rows) -> dict[str, list[Any]]:
    """Many rows bear larger steps, and need the time that they save."""
    return {
        "n_estimators": [25, 50, 100, 150, 225, 350, 500],
        "learning_rate": [0.05 if len(rows.labels) < 20_000 else 0.1],
        "subsample": [0.8],
        "colsample_bytree": [0.5],
    }
