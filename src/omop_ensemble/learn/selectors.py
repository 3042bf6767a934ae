"""Feature selectors that judge a column by the rows in which it is present."""

from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from scipy.special import entr
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from omop_ensemble.data import Floats
from omop_ensemble.learn.binary import encode_labels

# Each score takes the cases and non-cases that have each covariate, then how many there are in all.
Score = Callable[[Floats, Floats, int, int], Floats]


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)


def pnf(a: Floats, b: Floats, cases: int, non_cases: int) -> Floats:
    """Positive-negative frequency: 2 if only cases have the covariate, 0 if only non-cases do."""
    # Whole numbers until the last step, so that a score of exactly 1.5 is not rounded above it.
    return _ratio(2 * a * non_cases, a * non_cases + b * cases)


def chi_square(a: Floats, b: Floats, cases: int, non_cases: int) -> Floats:
    """Pearson's statistic for the two-by-two table, without a continuity correction."""
    rows = cases + non_cases
    margins = (a + b) * (rows - a - b) * cases * non_cases
    return _ratio(rows * (a * non_cases - b * cases) ** 2, margins)


def odds_ratio(a: Floats, b: Floats, cases: int, non_cases: int) -> Floats:
    """A table with an empty cell gets a half added to each cell, which keeps the ratio finite."""
    cells = np.array([a, b, cases - a, non_cases - b])
    cells += 0.5 * (cells == 0).any(axis=0)
    return cells[0] * cells[3] / (cells[1] * cells[2])


def information_gain(a: Floats, b: Floats, cases: int, non_cases: int) -> Floats:
    """The mutual information of presence and outcome, in bits."""

    def entropy(*counts: Any) -> Any:
        return sum(entr(count / (cases + non_cases)) for count in counts) / np.log(2)

    c, d = cases - a, non_cases - b
    return np.maximum(entropy(cases, non_cases) + entropy(a + b, c + d) - entropy(a, b, c, d), 0)


SCORES: dict[str, Score] = {
    score.__name__: score for score in (pnf, chi_square, odds_ratio, information_gain)
}


def presence(matrix: Any) -> csr_array:
    """Ones where a sparse matrix stores a value, or where a dense one is neither zero nor NaN."""
    rows = csr_array(matrix if issparse(matrix) else np.abs(matrix) > 0)
    return csr_array((np.ones(rows.nnz, np.float32), rows.indices, rows.indptr), rows.shape)


class _PresenceSelector(SelectorMixin, BaseEstimator):
    support_: NDArray[np.bool_]

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        return tags


class FrequencyFilter(_PresenceSelector):
    """Keeps columns present in at least `min_frequency` of the rows, rounded down."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "min_frequency": [Interval(Real, 0, 1, closed="left")]
    }

    def __init__(self, min_frequency: float = 0.001) -> None:
        self.min_frequency = min_frequency

    def fit(self, X: Any, y: Any = None) -> Self:
        self._validate_params()
        X = validate_data(self, X, accept_sparse="csr", ensure_all_finite="allow-nan")
        self.counts_ = presence(X).sum(axis=0)
        self.min_count_ = max(1, int(self.min_frequency * X.shape[0]))
        self.support_ = self.counts_ >= self.min_count_
        return self


class RelevanceFilter(_PresenceSelector):
    """Keeps columns whose `criterion`, one of `SCORES`, is strictly above `above`."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "criterion": [StrOptions(set(SCORES))],
        "above": [Real],
    }

    def __init__(self, criterion: str = "pnf", above: float = 1.5) -> None:
        self.criterion = criterion
        self.above = above

    def fit(self, X: Any, y: Any) -> Self:
        self._validate_params()
        X, y = validate_data(self, X, y, accept_sparse="csr", ensure_all_finite="allow-nan")
        _, labels = encode_labels(y)
        classes = np.column_stack([labels, 1 - labels]).astype(np.float32)
        a, b = (presence(X).T @ classes).T.astype(np.float64)
        cases = int(labels.sum())
        self.scores_ = SCORES[self.criterion](a, b, cases, len(labels) - cases)
        self.support_ = self.scores_ > self.above
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags
