"""AdaBoost on Gini trees (Freund and Schapire, 1997), with scikit-learn's weights and scores."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.utils._param_validation import Interval

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Algorithm, Params, Rows
from omop_ensemble.learn.algorithms.binning import Binned, binned
from omop_ensemble.learn.algorithms.classifier import BinaryClassifier, alike_but_for, shares_of
from omop_ensemble.learn.algorithms.sparse_trees import Growth, Trees, grow


class AdaBoost(BinaryClassifier):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_estimators": [Interval(Integral, 1, 100_000, closed="both")],
        "learning_rate": [Interval(Real, 0, 10, closed="right")],
        "max_depth": [Interval(Integral, 1, 100, closed="both")],
    }

    def __init__(
        self, n_estimators: int = 50, learning_rate: float = 1.0, max_depth: int = 1
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth

    def _fit(self, rows: Rows) -> None:
        self._boost(binned(rows.matrix), rows)

    def _boost(self, data: Binned, rows: Rows) -> None:
        width, signed = rows.matrix.shape[1], rows.signed_weights
        growth = Growth(int(self.max_depth), 2, 1, width, False)
        trees: list[Trees] = []
        says: list[float] = []
        importances = np.zeros(width)
        for _ in range(self.n_estimators):
            signed, gains = signed / np.abs(signed).sum(), np.zeros(width)
            tree, shares = grow(data, signed, growth, 0, gains)
            is_wrong = (shares > 0.5) != rows.labels
            error = np.abs(signed[is_wrong]).sum()
            if error >= 0.5 and trees:
                break
            is_last = not 0 < error < 0.5
            says.append(1 if is_last else self.learning_rate * np.log((1 - error) / error))
            votes = np.where(tree.values > 0.5, says[-1], -says[-1]).astype(np.float32)
            trees.append(tree._replace(values=votes))
            importances += says[-1] * shares_of(gains)
            if is_last:
                break
            signed[~is_wrong] *= np.exp(-says[-1])
        self.trees_: tuple[Any, ...] = tuple(Trees.joined(trees))
        self.estimator_weights_ = np.array(says, np.float64)
        self.feature_importances_ = shares_of(importances)

    def _after(self, rounds: Sequence[int], matrix: csr_array) -> Floats:
        totals = np.array([self.estimator_weights_[:count].sum() for count in rounds])
        return expit(2 * Trees(*self.trees_).summed(matrix, rounds) / totals[:, None])

    def _risks(self, matrix: csr_array) -> Floats:
        return self._after([self.n_estimators], matrix)[0]


def _from_the_longest(
    estimator: AdaBoost, candidates: Sequence[Params], train: Rows, held_out: Rows
) -> Floats:
    risks, data = np.empty((len(candidates), len(held_out.labels))), binned(train.matrix)
    for group in alike_but_for(["n_estimators"], estimator, candidates):
        positions = sorted(group, key=lambda position: group[position].n_estimators)
        longest = group[positions[-1]]
        longest._boost(data, train)
        risks[positions] = longest._after(
            [group[p].n_estimators for p in positions], held_out.matrix
        )
    return risks


ALGORITHM = Algorithm(
    estimator=AdaBoost,
    default_grid=lambda rows: {"n_estimators": [10, 50, 200], "learning_rate": [0.1, 0.5, 1.0]},
    predict_grid=_from_the_longest,
    needs_calibration=True,
)
