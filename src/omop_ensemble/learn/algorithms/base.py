"""What cross-validation needs to know about a learner."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, clone

from omop_ensemble.data import Floats, Labels
from omop_ensemble.learn.binary import log_loss

Params = Mapping[str, Any]
Grid = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Rows:
    """Prepared rows to fit on: float32, no missing values, 32-bit indices."""

    matrix: csr_array
    labels: Labels
    weights: Floats | None = None

    @property
    def weights_or_ones(self) -> Floats:
        return np.ones(len(self.labels)) if self.weights is None else self.weights

    @property
    def signed_weights(self) -> Floats:
        """Positive for a case, negative for a non-case."""
        return self.weights_or_ones * (2 * self.labels - 1)

    def loss_on(self, held_out: Rows, risks: Floats) -> float:
        """The log-loss of risks learnt from these rows, whose classes may have been balanced."""
        learnt = np.average(self.labels, weights=self.weights)
        is_case = held_out.labels == 1
        sides = ((learnt, is_case), (1 - learnt, ~is_case))
        return sum(
            share * log_loss(held_out.labels[side], risks[side])
            for share, side in sides
            if side.any()
        )

    def fit(self, estimator: BaseEstimator) -> BaseEstimator:
        weighting = {} if self.weights is None else {"sample_weight": self.weights}
        return estimator.fit(self.matrix, self.labels, **weighting)


GridPredictor = Callable[[BaseEstimator, Sequence[Params], Rows, Rows], Floats]


def fit_each(
    estimator: BaseEstimator, candidates: Sequence[Params], train: Rows, held_out: Rows
) -> Floats:
    """Held-out probabilities, candidates by rows, from one fit per candidate."""
    fits = (train.fit(clone(estimator).set_params(**params)) for params in candidates)
    return np.array([fit.predict_proba(held_out.matrix)[:, 1] for fit in fits], dtype=np.float64)


@dataclass(frozen=True)
class Algorithm:
    """A scikit-learn classifier, with how to tune it and what its output means.

    Each fit uses one thread and releases the GIL where it can: folds run side by side, so no
    result depends on the number of cores.
    """

    estimator: Callable[[], BaseEstimator]
    # Given all training rows. Each list runs from the simplest value to the most flexible.
    default_grid: Callable[[Rows], Grid]
    # Replace it to read many candidates off one fit. A path of ever more flexible candidates may
    # stop once the held-out fit has clearly worsened, and leave NaN for the rest.
    predict_grid: GridPredictor = fit_each
    tuned_on: Literal["auroc", "log_loss"] = "auroc"
    # "max" divides each column by its largest magnitude; "like_binary" leaves binary
    # columns as they are, and divides the others by two standard deviations.
    scaling: Literal["none", "max", "like_binary"] = "none"
    needs_calibration: bool = False
    keeps_training_rows: bool = False
    # Why it cannot cope with this many rows, columns and stored values; None if it can.
    refusal: Callable[[int, int, int], str | None] = lambda rows, columns, stored: None
