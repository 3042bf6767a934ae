"""Training a study's base models and ensembles. Test rows never come here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from omop_ensemble.data import Covariates, Integers, Labels, ModelInfo, Predictions
from omop_ensemble.errors import DataError
from omop_ensemble.learn.base_models import base_rate, enter, finish
from omop_ensemble.learn.describe import training_tables
from omop_ensemble.learn.ensembles import fit_ensemble
from omop_ensemble.learn.grid import check_models
from omop_ensemble.learn.parallel import run_all
from omop_ensemble.learn.predictor import Predictor
from omop_ensemble.learn.preparation import prepare
from omop_ensemble.learn.search import cross_validate
from omop_ensemble.study.evaluation import ThresholdRule
from omop_ensemble.study.learning import Learning

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Trained:
    """Only `predictor` may go into a model file: `out_of_fold` has a row for each patient."""

    predictor: Predictor
    out_of_fold: Predictions
    tables: dict[str, pd.DataFrame]

    @property
    def models(self) -> tuple[ModelInfo, ...]:
        return self.predictor.models

    def predict(self, covariates: Covariates) -> Predictions:
        return self.predictor.predict(covariates)


@threadpool_limits.wrap(limits=1)
def train(
    learning: Learning,
    covariates: Covariates,
    labels: Labels,
    folds: Integers,
    *,
    vote_rule: ThresholdRule = "closest_to_perfect",
    jobs: int = 1,
    progress: Progress | None = None,
) -> Trained:
    """`folds` is as in `Split`. `progress` is told the fits done, and their total."""
    check_models(learning)
    if not covariates.matrix.nnz:
        raise DataError(
            f"None of the {len(labels):,} training entries has any covariate. "
            "Check the study's covariates and their windows."
        )
    plans, no_rows = learning.base_models, np.zeros(len(labels), bool)
    whole = prepare(learning, plans, covariates, labels, no_rows, (learning.split.seed, 0))
    contests = [
        enter(learning, plan, whole[plan.name])
        for plan in plans
        if len(whole[plan.name].selection.features)
    ]
    fits = len(contests) * (len(folds) * len(np.unique(folds)) + 1) + len(learning.ensemble_plans)
    on_fit = _counter(progress, fits)

    searches = cross_validate(learning, contests, covariates, labels, folds, jobs, on_fit)
    nothing = "no covariate passed its feature set's filters"
    finished = {plan.name: base_rate(plan, labels, nothing) for plan in plans}
    longest_first = sorted(searches, key=lambda name: -searches[name].seconds)
    final_fits = (partial(finish, searches[n], whole[n], labels, folds[0]) for n in longest_first)
    for result in run_all(final_fits, jobs):
        finished[result.model.info.name] = result
        on_fit()
    models = tuple(result.model for result in finished.values())
    risks = [result.out_of_fold for result in finished.values()]
    base = Predictions(tuple(model.info for model in models), np.column_stack(risks))

    ensembles = []
    fusions = (
        partial(fit_ensemble, learning, plan, base, labels, folds[0], vote_rule)
        for plan in learning.ensemble_plans
    )
    for ensemble, out_of_fold in run_all(fusions, jobs):
        ensembles.append(ensemble)
        risks.append(out_of_fold)
        on_fit()

    predictor = Predictor(models, tuple(ensembles))
    tables = training_tables(learning, predictor, searches.values(), whole, covariates.ref)
    return Trained(predictor, Predictions(predictor.models, np.column_stack(risks)), tables)


def _counter(progress: Progress | None, total: int) -> Callable[[], None]:
    done = count(1)
    return lambda: progress(next(done), total) if progress else None
