"""Dividing entries by a demographic or by any covariate."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from omop_ensemble.data import Covariates, Floats, Integers, Population
from omop_ensemble.errors import StudyError, suggest
from omop_ensemble.evaluate.sample import Mask
from omop_ensemble.study.evaluation import EvaluationSettings

DEMOGRAPHICS = ("gender", "age_group", "race", "ethnicity")
AGE_GROUP_YEARS = 5
MOST_DISTINCT_VALUES = 6  # a number with more is cut at its median
UNKNOWN = "unknown"

Levels = dict[str, Mask]


def check_subgroups(settings: EvaluationSettings, covariates: Covariates) -> None:
    """Refuses a subgroup that names no covariate, or several, before time goes into training."""
    ref = covariates.ref
    for position, wanted in enumerate(settings.subgroups):
        if wanted in DEMOGRAPHICS:
            continue
        key = ("evaluation", "subgroups", position)
        found = ref.iloc[_columns(wanted, ref)]
        if found.empty:
            names = [*DEMOGRAPHICS, *filter(None, ref["variable"].unique()), *ref["covariate_name"]]
            hint = suggest(wanted, names)
            if len(hint) > 300:
                hint = f"Write {', '.join(DEMOGRAPHICS)}, or a name or id that `extract` lists."
            raise StudyError(f"no extracted covariate is called '{wanted}'. {hint}", key)
        if len(found) > 1 and not _matches(found["variable"], wanted).all():
            ids = ", ".join(map(str, found["covariate_id"].head(5)))
            raise StudyError(f"'{wanted}' names several covariates. Write one id: {ids}.", key)


def subgroups(
    settings: EvaluationSettings, population: Population, covariates: Covariates
) -> Iterator[tuple[str, Levels]]:
    """Each variable with its occupied levels, in order; none if these data lack the covariate."""
    ref = covariates.ref
    for wanted in settings.subgroups:
        if wanted in DEMOGRAPHICS:
            yield str(wanted), demographic_levels(population, str(wanted))
            continue
        columns = _columns(wanted, ref)
        variable = str(wanted)
        if not len(columns):
            levels = {}
        elif _matches(ref["variable"].iloc[columns], wanted).all():
            levels = _categories(covariates, columns)
        else:
            name = ref["covariate_name"].iloc[columns[0]]
            if (ref["covariate_name"] == name).sum() == 1:
                variable = name
            levels = _values(covariates, columns[0])
        yield variable, {level: rows for level, rows in levels.items() if rows.any()}


def demographic_levels(population: Population, variable: str) -> Levels:
    if variable == "age_group":
        values = population.entries["age"] // AGE_GROUP_YEARS * AGE_GROUP_YEARS
    else:
        values = population.entries[variable].replace(["", UNKNOWN], None)
    codes, found = pd.factorize(values, sort=True)
    if variable == "age_group":
        found = [f"{first:.0f}-{first + AGE_GROUP_YEARS - 1:.0f}" for first in found]
    levels = {str(level): codes == code for code, level in enumerate(found)}
    return levels | ({UNKNOWN: codes < 0} if (codes < 0).any() else {})


def _matches(names: pd.Series[str], wanted: str | int) -> Mask:
    return ((names != "") & (names.str.lower() == str(wanted).lower())).to_numpy(np.bool_)


def _columns(wanted: str | int, ref: pd.DataFrame) -> Integers:
    by_id = (ref["covariate_id"].astype(str) == str(wanted)).to_numpy(np.bool_)
    by_name = _matches(ref["covariate_name"], wanted) | _matches(ref["variable"], wanted)
    return np.flatnonzero(by_id if by_id.any() else by_name)


def _column(covariates: Covariates, column: int) -> Floats:
    stored = covariates.matrix[:, [column]].tocoo()
    absent = 0.0 if covariates.ref["missing_means_zero"].iloc[column] else np.nan
    values = np.full(stored.shape[0], absent)
    values[stored.row] = stored.data
    return values


def _categories(covariates: Covariates, columns: Integers) -> Levels:
    levels: Levels = {}
    for column in columns:
        name = covariates.ref["covariate_name"].iloc[column].split(" = ", 1)[-1]
        levels[name] = levels.get(name, np.False_) | (_column(covariates, column) > 0)
    return levels | {"none": ~np.any(list(levels.values()), axis=0)}


def _values(covariates: Covariates, column: int) -> Levels:
    values = _column(covariates, column)
    missing = np.isnan(values)
    distinct = np.unique(values[~missing])
    if covariates.ref["is_binary"].iloc[column]:
        levels = {"no": values == 0, "yes": values == 1}
    elif len(distinct) <= MOST_DISTINCT_VALUES:
        levels = {
            f"{np.float32(value)!s}".removesuffix(".0"): values == value for value in distinct
        }
    else:
        cut = min(np.quantile(values[~missing], 0.5, method="lower"), distinct[-2])
        levels = {f"up to {cut:g}": values <= cut, f"above {cut:g}": values > cut}
    return levels | {"missing": missing}
