"""What bagging, boosted C5.0 and RUSBoost share: trees grown in turn, whose leaves vote."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Self

import numpy as np

from omop_ensemble.data import Floats, Integers
from omop_ensemble.learn.algorithms.classifier import shares_of
from omop_ensemble.learn.algorithms.dense import DenseClassifier, Limits, Table
from omop_ensemble.learn.algorithms.exact_trees import Tree, summed_votes

NO_DEPTH_LIMIT = -1
DEEP_TREE_LIMITS = Limits(
    "every node of every deep tree tries every column",
    rows=100_000,
    columns=5_000,
    stored=2_000_000,
)


class TreeVote(DenseClassifier):
    """The risk is the second class's share of the votes. Fewer trees are a prefix of more."""

    _shared_over = ("n_estimators",)
    n_estimators: int
    nodes_: tuple[Any, ...]
    roots_: Integers
    feature_importances_: Floats

    @abstractmethod
    def _trees(self, table: Table) -> Iterator[Tree]:
        """One tree after another, with each leaf's votes for the two classes as its `totals`."""

    def _fit_together(self, models: Sequence[Self], table: Table) -> None:
        trees = list(islice(self._trees(table), max(model.n_estimators for model in models)))
        for model in models:
            own = trees[: model.n_estimators]
            model.nodes_ = tuple(np.concatenate(part) for part in zip(*own, strict=True))
            model.roots_ = np.cumsum([0, *(len(tree.left) for tree in own[:-1])])
            nodes = Tree(*model.nodes_)
            gains = np.bincount(nodes.columns, nodes.gains, minlength=table.values.shape[1])
            model.feature_importances_ = shares_of(gains)

    def _risk(self, values: Floats) -> Floats:
        return vote_share(Tree(*self.nodes_), self.roots_, values)


def vote_share(trees: Tree, roots: Integers, values: Floats) -> Floats:
    votes = summed_votes(trees, roots, values)
    return votes[:, 1] / votes.sum(axis=1)


def with_shares(tree: Tree) -> Tree:
    return tree._replace(totals=tree.totals / tree.totals.sum(axis=1, keepdims=True))


def votes_of(tree: Tree, values: Floats) -> Floats:
    return summed_votes(tree, np.zeros(1, np.int64), values)
