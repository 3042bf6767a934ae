"""What both forms of naive Bayes share: a few sums by class, which serve a whole grid."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.base import clone

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Params, Rows
from omop_ensemble.learn.algorithms.classifier import BinaryClassifier

_DAMPED_BEYOND = 15.0


class NaiveBayes(BinaryClassifier):
    """The log-odds are a constant plus a weighted sum of some terms of each stored value."""

    @abstractmethod
    def _terms(self, values: Floats) -> list[Floats]: ...

    @abstractmethod
    def _estimate(self, totals: Floats, sums: Floats) -> tuple[Floats, float]:
        """The terms' weights and the constant, from sums that are terms by classes by columns."""

    def _fit(self, rows: Rows) -> None:
        self._take(*self._sums(rows))

    def _sums(self, rows: Rows) -> tuple[Floats, Floats]:
        classes = np.array([1 - rows.labels, rows.labels]) * rows.weights_or_ones
        sums = [[term.T @ weights for weights in classes] for term in self._matrices(rows.matrix)]
        return classes.sum(axis=1), np.array(sums)

    def _take(self, totals: Floats, sums: Floats) -> None:
        self.weights_, constant = self._estimate(totals, sums)
        self.constant_ = float(constant + np.log(totals[1] / totals[0]))

    def _matrices(self, matrix: csr_array) -> list[csr_array]:
        terms = self._terms(matrix.data.astype(np.float64))
        return [csr_array((term, matrix.indices, matrix.indptr), matrix.shape) for term in terms]

    def _risks(self, matrix: csr_array) -> Floats:
        pairs = zip(self._matrices(matrix), self.weights_, strict=True)
        odds = self.constant_ + sum(term @ weights for term, weights in pairs)
        # Thousands of columns give odds that round to exactly 0 or 1, and so tie. Damping them
        # keeps the order, and moves no probability by more than 3e-7.
        excess = np.maximum(np.abs(odds) - _DAMPED_BEYOND, 0)
        return expit(np.sign(odds) * (np.minimum(np.abs(odds), _DAMPED_BEYOND) + np.log1p(excess)))


def from_one_count(
    estimator: NaiveBayes, candidates: Sequence[Params], train: Rows, held_out: Rows
) -> Floats:
    sums, risks = estimator._sums(train), []
    for params in candidates:
        model = clone(estimator).set_params(**params)
        model._take(*sums)
        risks.append(model._risks(held_out.matrix))
    return np.array(risks)
