"""RUSBoost (Seiffert, Khoshgoftaar, Van Hulse and Napolitano, 2010)."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.base import Algorithm
from omop_ensemble.learn.algorithms.dense import Limits, Table, share_fits
from omop_ensemble.learn.algorithms.exact_trees import TINY, Tree, cells_of, grow
from omop_ensemble.learn.algorithms.tree_vote import TreeVote, votes_of, with_shares


class RUSBoost(TreeVote):
    """AdaBoost.M2 on CART. Each round sees the smaller class and as many of the larger."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_estimators": [Interval(Integral, 1, 10_000, closed="both")],
        "max_depth": [Interval(Integral, 1, None, closed="left")],
        "learning_rate": [Interval(Real, 0, 1, closed="right")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_estimators: int = 100,
        max_depth: int = 3,
        learning_rate: float = 0.1,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.random_state = random_state

    def _trees(self, table: Table) -> Iterator[Tree]:
        cells = cells_of(table.values)
        emphasis = np.ones(len(table.labels))
        for sample in balanced_samples(table, self.random_state):
            weights = sample * emphasis
            weights *= np.count_nonzero(sample) / weights.sum()
            tree = with_shares(grow(cells, table.labels, weights, int(self.max_depth), 0.5, False))
            wrongness = np.abs(table.labels - votes_of(tree, table.values)[:, 1])
            pseudo_loss = float(table.mean(emphasis * wrongness))
            # A tree no better than chance gets next to no vote, and the next round draws afresh.
            pseudo_loss = min(max(pseudo_loss, TINY), 0.5 - TINY)
            say = self.learning_rate * np.log((1 - pseudo_loss) / pseudo_loss)
            yield tree._replace(totals=say * tree.totals, gains=say * tree.gains)
            emphasis *= np.exp(say * wrongness)
            emphasis /= table.mean(emphasis)


def balanced_samples(table: Table, seed: int | None) -> Iterator[Floats]:
    """The table's weights, with the larger class cut to the smaller, without replacement."""
    random = np.random.default_rng(check_random_state(seed).randint(2**31))
    share = float(table.mean(table.labels))
    larger = np.flatnonzero(table.labels == (share > 0.5))
    copies = np.ceil(table.weights[larger]).astype(np.int64)
    owners = np.repeat(np.arange(len(larger)), copies)
    weight_per_copy = table.weights[larger] / copies
    draws = max(1, round(len(owners) * min(share, 1 - share) / max(share, 1 - share)))
    while True:
        drawn = random.choice(owners, draws, replace=False, shuffle=False)
        sample = table.weights.copy()
        sample[larger] = np.bincount(drawn, minlength=len(larger)) * weight_per_copy
        yield sample


ALGORITHM = Algorithm(
    estimator=RUSBoost,
    default_grid=lambda rows: {
        "n_estimators": [25, 50, 100],
        "max_depth": [1, 3, 5],
        "learning_rate": [0.1, 0.3, 1.0],
    },
    predict_grid=share_fits,
    needs_calibration=True,
    refusal=Limits("every node of every round tries every column", rows=1_000_000, columns=5_000),
)
