"""What random forests and extremely randomised trees share."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, RealNotInt, StrOptions

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Params, Rows
from omop_ensemble.learn.algorithms.binning import Binned, binned
from omop_ensemble.learn.algorithms.classifier import BinaryClassifier, alike_but_for, shares_of
from omop_ensemble.learn.algorithms.sparse_trees import NO_DEPTH_LIMIT, Growth, Trees, grow

_SHARE = Interval(RealNotInt, 0, 1, closed="right")
_COUNT = Interval(Integral, 1, None, closed="left")


class Forest(BinaryClassifier):
    """The mean of many Gini trees' leaf shares. Parameters mean what scikit-learn's do."""

    _randomised: ClassVar[bool]  # every row and a random threshold, in place of the bootstrap
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_estimators": [Interval(Integral, 1, 100_000, closed="both")],
        "max_depth": [Interval(Integral, 1, NO_DEPTH_LIMIT, closed="both"), None],
        "min_samples_split": [Interval(Integral, 2, None, closed="left")],
        "min_samples_leaf": [_COUNT],
        "max_features": [StrOptions({"sqrt", "log2"}), _COUNT, _SHARE, None],
        "max_samples": [_SHARE, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_estimators: int = 100,
        max_depth: int | None = None,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        max_features: str | float | None = "sqrt",
        max_samples: float | None = None,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_samples = max_samples
        self.random_state = random_state

    @property
    def _depth(self) -> int:
        return self.max_depth or NO_DEPTH_LIMIT

    def _fit(self, rows: Rows) -> None:
        self._grow(binned(rows.matrix), rows)

    def _grow(self, data: Binned, rows: Rows) -> None:
        random, (size, width) = check_random_state(self.random_state), rows.matrix.shape
        limits = self._depth, self.min_samples_split, self.min_samples_leaf, self._tried(width)
        growth = Growth._make([*map(int, limits), self._randomised])
        signed, drawn = rows.signed_weights, max(1, round(size * (self.max_samples or 1)))
        gains, trees = np.zeros(width), []
        for seed in random.randint(2**31, size=self.n_estimators).tolist():
            counts: Any = 1
            if not self._randomised:
                sample = np.random.default_rng(seed).integers(size, size=drawn)
                counts = np.bincount(sample, minlength=size)
            elif drawn < size:
                counts = np.random.default_rng(seed).permutation(size) < drawn
            weights = (signed * counts).astype(np.float32)  # twice as many stay in the cache
            trees.append(grow(data, weights, growth, seed, gains)[0])
        self.trees_: tuple[Any, ...] = tuple(Trees.joined(trees))
        self.feature_importances_ = shares_of(gains)

    def _tried(self, width: int) -> int:
        named = {"sqrt": np.sqrt(width), "log2": np.log2(width), None: width}
        if isinstance(self.max_features, str | None):
            return max(1, int(named[self.max_features]))
        is_count = isinstance(self.max_features, Integral)
        return max(1, int(self.max_features * (1 if is_count else width)))

    def _risks(self, matrix: csr_array) -> Floats:
        return Trees(*self.trees_).summed(matrix, [self.n_estimators])[0] / self.n_estimators


def from_the_largest(
    estimator: Forest, candidates: Sequence[Params], train: Rows, held_out: Rows
) -> Floats:
    """Fewer trees are the first of more, and shallow trees the tops of deep ones."""
    risks, data = np.empty((len(candidates), len(held_out.labels))), binned(train.matrix)
    for group in alike_but_for(["n_estimators", "max_depth"], estimator, candidates):
        asked = {position: (model._depth, model.n_estimators) for position, model in group.items()}
        depths, counts = (sorted(set(values)) for values in zip(*asked.values(), strict=True))
        largest = next(iter(group.values()))
        largest.set_params(max_depth=depths[-1], n_estimators=counts[-1])._grow(data, train)
        sums = {d: Trees(*largest.trees_).summed(held_out.matrix, counts, d) for d in depths}
        for position, (depth, count) in asked.items():
            risks[position] = sums[depth][counts.index(count)] / count
    return risks
