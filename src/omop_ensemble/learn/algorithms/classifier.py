"""What all learners share: scikit-learn's interface, and grids read off fewer fits."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, safely_cast_index_arrays
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Params, Rows
from omop_ensemble.learn.binary import TwoClasses, encode_labels


class BinaryClassifier(TwoClasses, ABC):
    """Takes a DataFrame, an array or a sparse matrix. It validates; subclasses compute."""

    @abstractmethod
    def _fit(self, rows: Rows) -> None: ...

    @abstractmethod
    def _risks(self, matrix: csr_array) -> Floats:
        """The probability of the second class."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._validate_params()
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float32)
        self.classes_, labels = encode_labels(y)
        matrix, weights = canonical(X), None
        if sample_weight is not None:
            given = _check_sample_weight(sample_weight, X, dtype=float, ensure_non_negative=True)
            matrix, labels, weights = matrix[given > 0], labels[given > 0], given[given > 0]
            if len(np.unique(labels)) < 2:
                raise ValueError("Only one class has any weight; two classes are needed.")
        self._fit(Rows(matrix, labels, weights))
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float32, reset=False)
        risks = self._risks(canonical(X))
        return np.column_stack([1 - risks, risks])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def canonical(given: Any) -> csr_array:
    """One form for the same numbers: sorted, no stored zeros, 32-bit indices, writable."""
    matrix = csr_array(given)
    parts = (matrix.data, matrix.indices, matrix.indptr)
    if not (
        all(p.flags.writeable for p in parts) and matrix.has_canonical_format and parts[0].all()
    ):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return csr_array((matrix.data, *safely_cast_index_arrays(matrix, np.int32)), matrix.shape)


def alike_but_for(
    shared: Collection[str], estimator: BaseEstimator, candidates: Sequence[Params]
) -> list[dict[int, Any]]:
    """The candidates as estimators, by position, in groups that differ only in `shared`."""
    groups: dict[object, dict[int, Any]] = {}
    for position, params in enumerate(candidates):
        own = tuple(item for item in params.items() if item[0] not in shared)
        model = groups.setdefault(own, {})[position] = clone(estimator).set_params(**params)
        model._validate_params()
    return list(groups.values())


def has_clearly_worsened(losses: Sequence[float], patience: int) -> bool:
    """Whether a path of ever more flexible fits may stop. One fold's luck must not end it."""
    best = int(np.argmin(losses))
    return len(losses) - 1 - best >= patience and losses[-1] > 1.02 * losses[best]


def shares_of(importances: Any) -> Floats:
    """They sum to 1, unless the model uses no column at all."""
    return importances / (importances.sum() or 1.0)
