"""What the learners that keep their input sparse share: validation and grouping of candidates."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self, TypeVar

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, check_random_state
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Params, Rows
from omop_ensemble.learn.binary import encode_labels

COUNT = Interval(Integral, 1, 2**31, closed="left")
TREE_COUNT = Interval(Integral, 1, 100_000, closed="both")
POSITIVE = Interval(Real, 0, None, closed="neither")
NON_NEGATIVE = Interval(Real, 0, None, closed="left")
SHARE = Interval(Real, 0, 1, closed="right")


class SparseClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A binary classifier. Subclasses compute; this class validates."""

    @abstractmethod
    def _fit(self, rows: Rows) -> None:
        """Learns from rows that hold both classes, and whose weights are all above zero."""

    @abstractmethod
    def _risk(self, matrix: csr_array) -> Floats:
        """The probability of the second class."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._validate_params()
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float32)
        self.classes_, labels = encode_labels(y)
        weights = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        self._fit(usable(Rows(X, labels, weights)))
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float32, reset=False)
        risk = self._risk(canonical(X))
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> Any:
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags


Model = TypeVar("Model", bound=SparseClassifier)


def canonical(matrix: Any) -> csr_array:
    """One form for equal tables: a stored zero, for one, would be a value to XGBoost."""
    matrix = csr_array(matrix)
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    if matrix.nnz >= 2**31:
        raise ValueError(f"The matrix holds {matrix.nnz:,} values; the limit is {2**31 - 1:,}.")
    indices, starts = (np.asarray(part, np.int32) for part in (matrix.indices, matrix.indptr))
    return csr_array((matrix.data, indices, starts), matrix.shape)


def usable(rows: Rows) -> Rows:
    """In canonical form, less the rows that weigh nothing."""
    matrix, labels, weights = canonical(rows.matrix), rows.labels, weights_of(rows)
    if not weights.all():
        kept = np.flatnonzero(weights)
        matrix, labels, weights = matrix[kept], labels[kept], weights[kept]
    if np.unique(labels).size < 2:
        raise ValueError("Only one class has any weight; two classes are needed.")
    return Rows(matrix, labels, weights)


def weights_of(rows: Rows) -> Floats:
    return np.ones(len(rows.labels)) if rows.weights is None else rows.weights


def with_values(matrix: Any, values: Any) -> Any:
    """The same cells holding other values. The index arrays are shared, not copied."""
    return type(matrix)((values, matrix.indices, matrix.indptr), matrix.shape)


def seed_from(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31 - 1))


def grouped(
    estimator: Model, candidates: Sequence[Params], shared_over: tuple[str, ...]
) -> list[dict[int, Model]]:
    """A model for each candidate, by position. Those of a group differ only in `shared_over`."""
    groups: dict[str, dict[int, Model]] = defaultdict(dict)
    for position, params in enumerate(candidates):
        model = clone(estimator).set_params(**params)
        model._validate_params()
        own = [item for item in model.get_params().items() if item[0] not in shared_over]
        groups[repr(own)][position] = model
    return list(groups.values())
