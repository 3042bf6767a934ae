"""Filling the tables that describe a training."""

import json
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from omop_ensemble.learn.features import Selection
from omop_ensemble.learn.grid import summarise
from omop_ensemble.learn.predictor import Predictor
from omop_ensemble.learn.preparation import Prepared
from omop_ensemble.learn.scaling import standard_deviations
from omop_ensemble.learn.search import Search
from omop_ensemble.learn.tables import TABLES
from omop_ensemble.study.learning import Learning


def training_tables(
    learning: Learning,
    predictor: Predictor,
    searches: Iterable[Search],
    prepared: Mapping[str, Prepared],
    ref: pd.DataFrame,
) -> dict[str, pd.DataFrame]:
    selections = {plan.feature_set: prepared[plan.name].selection for plan in learning.base_models}
    parts = {
        "grid_score": _grid_scores(searches),
        "selection_score": _selection_scores(selections, ref),
        "importance": _importances(predictor, prepared, ref),
        "ensemble_member": _members(predictor),
    }
    return {name: _joined(name, list(frames)) for name, frames in parts.items()}


def member_table(predictor: Predictor) -> pd.DataFrame:
    return _joined("ensemble_member", list(_members(predictor)))


def _joined(table: str, frames: list[pd.DataFrame]) -> pd.DataFrame:
    schema = TABLES[table]
    if not frames:
        return schema.empty_table().to_pandas()
    return pd.concat(frames, ignore_index=True)[schema.names]


def _grid_scores(searches: Iterable[Search]) -> Iterator[pd.DataFrame]:
    for search in searches:
        means, errors = summarise(search.scores)
        yield pd.DataFrame(
            {
                "model": search.contest.plan.name,
                "params": [json.dumps(params) for params in search.contest.candidates.params],
                "metric": search.metric,
                "value": means,
                "standard_error": errors,
                "chosen": np.arange(len(means)) == search.winner,
            }
        )[~np.isnan(means)]


def _selection_scores(
    selections: Mapping[str, Selection], ref: pd.DataFrame
) -> Iterator[pd.DataFrame]:
    for name, selection in selections.items():
        for criterion, scores in selection.scores.items():
            yield selection.candidates.describe(ref).assign(
                feature_set=name, criterion=criterion, value=scores, selected=selection.chosen
            )


def _importances(
    predictor: Predictor, prepared: Mapping[str, Prepared], ref: pd.DataFrame
) -> Iterator[pd.DataFrame]:
    for model in predictor.fitted:
        coefficients = model.coefficients
        if coefficients is None:
            sizes = getattr(model.estimator, "feature_importances_", np.zeros(1))
        else:
            spreads = standard_deviations(prepared[model.info.name].train.matrix)
            sizes = np.abs(coefficients) * model.divisors * spreads
        if sizes.any():
            table = model.features.describe(ref).assign(
                model=model.info.name,
                importance=sizes / sizes.sum(dtype=np.float64),
                coefficient=np.nan if coefficients is None else coefficients,
            )
            yield table[sizes > 0].sort_values("importance", ascending=False, kind="stable")


def _members(predictor: Predictor) -> Iterator[pd.DataFrame]:
    for ensemble in predictor.ensembles:
        yield pd.DataFrame(
            {
                "model": ensemble.info.name,
                "member": ensemble.info.members,
                "weight": getattr(ensemble.combiner, "weights_", np.nan),
                "threshold": getattr(ensemble.combiner, "thresholds_", np.nan),
            }
        )
