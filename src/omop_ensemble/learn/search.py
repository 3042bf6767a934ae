"""Cross-validating every candidate of every base model, on folds that they all share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from time import thread_time

import numpy as np
from sklearn.base import BaseEstimator

from omop_ensemble.data import Covariates, Floats, Integers, Labels
from omop_ensemble.evaluate.ranking import auroc
from omop_ensemble.learn.algorithms import algorithm_named
from omop_ensemble.learn.algorithms.base import Rows
from omop_ensemble.learn.grid import Candidates, choose
from omop_ensemble.learn.parallel import on_one_thread, run_all
from omop_ensemble.learn.preparation import prepare
from omop_ensemble.study.learning import Learning, ModelPlan


@dataclass(frozen=True)
class Contest:
    """A base model's candidates, and the unfitted estimator that they are settings of."""

    plan: ModelPlan
    estimator: BaseEstimator
    candidates: Candidates


@dataclass
class Search:
    """How a contest went. `predictions` is candidates by rows, from the first repeat."""

    contest: Contest
    scores: Floats  # folds of all repeats by candidates
    predictions: Floats
    seconds: float = 0

    @property
    def metric(self) -> str:
        return algorithm_named(self.contest.plan.algorithm).tuned_on

    @property
    def winner(self) -> int:
        merits = -self.scores if self.metric == "log_loss" else self.scores
        return choose(merits, self.contest.candidates.complexity, self.contest.plan.choose)


@dataclass(frozen=True)
class _Trial:
    model: str
    position: int
    scores: Floats
    predictions: Floats
    seconds: float


def cross_validate(
    learning: Learning,
    contests: Sequence[Contest],
    covariates: Covariates,
    labels: Labels,
    folds: Integers,
    jobs: int,
    on_fit: Callable[[], None],
) -> dict[str, Search]:
    """By model name."""
    places = list(product(range(len(folds)), np.unique(folds).tolist()))
    searches = {
        contest.plan.name: Search(
            contest,
            np.empty((len(places), len(contest.candidates.params))),
            np.empty((len(contest.candidates.params), len(labels))),
        )
        for contest in contests
    }

    def trials() -> Iterator[Callable[[], _Trial]]:
        plans = [contest.plan for contest in contests]
        for position, (repeat, fold) in enumerate(places):
            held_out, seed = folds[repeat] == fold, (learning.split.seed, position + 1)
            prepared = on_one_thread(
                partial(prepare, learning, plans, covariates, labels, held_out, seed)
            )
            for search in sorted(searches.values(), key=lambda search: -search.seconds):
                rows = prepared.pop(search.contest.plan.name)
                yield partial(_try, search.contest, rows.train, rows.held_out, position)

    for trial in run_all(trials(), jobs):
        search, (repeat, fold) = searches[trial.model], places[trial.position]
        search.scores[trial.position] = trial.scores
        search.seconds += trial.seconds
        if repeat == 0:
            search.predictions[:, folds[0] == fold] = trial.predictions
        on_fit()
    return searches


def _try(contest: Contest, train: Rows, held_out: Rows, position: int) -> _Trial:
    started = thread_time()
    algorithm, params = algorithm_named(contest.plan.algorithm), contest.candidates.params
    if train.matrix.shape[1]:
        predictions = algorithm.predict_grid(contest.estimator, params, train, held_out)
    else:
        base_rate = train.labels.mean() if contest.plan.resample == "none" else 0.5
        predictions = np.full((len(params), len(held_out.labels)), base_rate)
    by_loss = algorithm.tuned_on == "log_loss"
    metric = partial(train.loss_on, held_out) if by_loss else partial(auroc, held_out.labels)
    scores = [np.nan if np.isnan(risks).any() else metric(risks) for risks in predictions]
    seconds = thread_time() - started
    return _Trial(contest.plan.name, position, np.array(scores), predictions, seconds)
