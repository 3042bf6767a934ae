"""A model's grid: checking it, listing its candidates, and choosing among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils._param_validation import InvalidParameterError

from omop_ensemble.data import Floats
from omop_ensemble.errors import KeyPath, StudyError, suggest
from omop_ensemble.learn.algorithms import algorithm_named
from omop_ensemble.learn.algorithms.base import Params, Rows
from omop_ensemble.study.learning import Choice, Learning, ModelSettings

# No one penalty suits all data, so these search theirs unless the study gives it.
ALWAYS_SEARCHED = ("lasso", "ridge")


def check_models(learning: Learning) -> None:
    """Refuses parameters that an algorithm does not have, and values that it cannot take."""
    for family, settings in learning.models.items():
        name = settings.algorithm or family
        for key, value in settings.params.items():
            _check_value(name, key, value, ("models", family, "params", key))
        for key, values in settings.grid.items():
            for value in values:
                _check_value(name, key, value, ("models", family, "grid", key))


def _check_value(algorithm: str, key: str, value: Any, path: KeyPath) -> None:
    estimator = algorithm_named(algorithm).estimator()
    known = estimator.get_params()
    if key not in known:
        raise StudyError(f"{algorithm} has no such parameter. {suggest(key, known)}", path)
    if isinstance(value, list) and "params" in path:
        raise StudyError("takes one value. To search several, put them under `grid`.", path)
    try:
        estimator.set_params(**{key: value})._validate_params()
    except InvalidParameterError as fault:
        raise StudyError(str(fault).replace(type(estimator).__name__, algorithm), path) from None


@dataclass(frozen=True)
class Candidates:
    """Every point of a grid. `complexity` is 0 for the simplest, and grows with each list."""

    params: list[Params]
    complexity: Floats


def list_candidates(algorithm: str, settings: ModelSettings, rows: Rows) -> Candidates:
    default = algorithm_named(algorithm).default_grid(rows)
    given = {key: _simplest_first(v, default.get(key, ())) for key, v in settings.grid.items()}
    given |= {key: [value] for key, value in settings.params.items()}
    searched = dict(default) if not given or algorithm in ALWAYS_SEARCHED else {}
    grid = {
        key: [value.item() if isinstance(value, np.generic) else value for value in values]
        for key, values in (searched | given).items()
    }
    places = product(*(np.linspace(0, 1, len(values)) for values in grid.values()))
    return Candidates(
        [dict(zip(grid, values, strict=True)) for values in product(*grid.values())],
        np.array([sum(place) for place in places], dtype=np.float64),
    )


def _simplest_first(values: Sequence[Any], default: Sequence[Any]) -> list[Any]:
    """Numbers run the way the default grid's do; anything else stays as the study lists it."""
    guide = [value for value in default if isinstance(value, Real)]
    if len(guide) < 2 or not all(isinstance(value, Real) for value in values):
        return list(values)
    return sorted(set(values), reverse=bool(guide[-1] < guide[0]))


def summarise(scores: Floats) -> tuple[Floats, Floats]:
    """The mean and standard error of each candidate's scores, given as folds by candidates."""
    return scores.mean(axis=0), scores.std(axis=0, ddof=1) / np.sqrt(len(scores))


def choose(scores: Floats, complexity: Floats, rule: Choice) -> int:
    """The simplest candidate that is the best, or within one standard error of it.

    Higher scores are better. A candidate that some fold left out, as NaN, is never chosen.
    """
    means, errors = summarise(scores)
    best = np.nanargmax(means)
    slack = errors[best] if rule == "one_standard_error" else 0
    similar = np.flatnonzero(means >= means[best] - slack)
    return int(similar[np.lexsort((-means[similar], complexity[similar].round(9)))[0]])
