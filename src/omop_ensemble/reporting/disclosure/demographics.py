"""Table 1, and calibration by age and sex, which is pooled along the lines of Table 1."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from omop_ensemble.evaluate.subgroups import UNKNOWN
from omop_ensemble.reporting.disclosure.bands import observed
from omop_ensemble.reporting.disclosure.cells import Rule
from omop_ensemble.reporting.view import View

_OUTCOMES = ["cases", "non_cases"]
_AGE_AND_GENDER = (1, 2, 3)  # their analysis ids
Pools = dict[str, list[str]]  # the levels under each label


def demographic_tables(view: View, rule: Rule, attrition: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """`attrition` is as shared: Table 1 adds up to its last row, so it needs that row shown."""
    levels = view["cohort_summary"].sort_values("position", kind="stable")
    if levels.empty or pd.isna(attrition["cases"].iloc[-1]):
        return {}
    counts = {str(name): rows.set_index("level") for name, rows in levels.groupby("variable")}
    if not rule.allows(*counts["gender"][_OUTCOMES].sum()):
        return {}
    pools = {name: _category_pools(rows, rule) for name, rows in counts.items()}
    ages = counts["age_group"]
    pools["age_group"] = _age_pools([[level] for level in ages.index], ages[_OUTCOMES], rule)
    table_one = (
        {"variable": name, "level": label, "position": position}
        | rows.loc[pool, ["entries", *_OUTCOMES]].sum().to_dict()
        # A test on the levels as they were is one more equation in the small ones.
        | {"p_value": rows["p_value"].iloc[0] if [*pools[name]] == [*rows.index] else np.nan}
        for name, rows in counts.items()
        for position, (label, pool) in enumerate(pools[name].items())
    )
    return {
        "cohort_summary": pd.DataFrame(table_one),
        "age_summary": _age_summary(view["age_summary"], rule),
        "calibration_demographic": pd.DataFrame(_by_age_and_gender(view, rule, counts, pools)),
    }


def _category_pools(counts: pd.DataFrame, rule: Rule) -> Pools:
    """Small levels go unnamed, since a rare level's name says that someone has it."""
    is_large = rule.allows(counts["cases"], counts["non_cases"])
    pools = {level: [level] for level in counts.index[is_large]}
    small = list(counts.index[~is_large])
    if not small:
        return pools
    if not pools or rule.allows(*counts.loc[small, _OUTCOMES].sum()):
        return pools | {"smaller groups, pooled": small}
    # The last level joins them: to choose the smallest or largest would bound their size.
    last, _ = pools.popitem()
    return pools | {f"{last}, with smaller groups": [last, *small]}


def _age_pools(bands: list[list[str]], counts: Any, rule: Rule) -> Pools:
    """Joins neighbouring bands of age until all of their `counts` are large."""
    runs = [[level for row in run for level in bands[row]] for run in rule.pooled(counts)]
    oldest = max(
        (int(level.split("-")[-1]) for run in runs for level in run if level != UNKNOWN), default=0
    )
    pools, first = {}, None
    for run in runs:
        last = max((int(level.split("-")[-1]) for level in run if level != UNKNOWN), default=0)
        # Open ends, so that the youngest and oldest patients' ages stay unsaid.
        if len(run) == 1:
            label = run[0]
        elif last == oldest:
            label = f"{first} and over" if first else "all ages"
        else:
            label = f"{first}-{last}" if first else f"under {last + 1}"
        pools[label + f", or {UNKNOWN}" * (len(run) > 1 and UNKNOWN in run)] = run
        first = last + 1
    return pools


def _age_summary(ages: pd.DataFrame, rule: Rule) -> pd.DataFrame:
    # Where most share one age, the mean and SD would give the number and the age of the others.
    if not (ages["lower_quartile"] < ages["upper_quartile"]).all() or not rule.allows(
        *ages["entries"]
    ):
        return ages.iloc[:0]
    quartiles = ["median", "lower_quartile", "upper_quartile"]
    ages = ages.round(dict.fromkeys(quartiles, 0) | {"mean": 1, "sd": 1})
    ages.loc[~rule.allows(ages["entries"] / 4), quartiles] = np.nan
    return ages


def _by_age_and_gender(
    view: View, rule: Rule, cohort: dict[str, pd.DataFrame], pools: dict[str, Pools]
) -> Iterator[dict[str, Any]]:
    cells = view.held_out("calibration_demographic")
    if cells.empty or not rule.judged or _ranks_by_age_and_gender(view):
        return
    cells = cells.assign(non_cases=cells["entries"] - cells["cases"])
    once = cells.drop_duplicates(["gender", "age_group"])

    def held_out(**levels: list[str]) -> Any:
        return once.loc[once[list(levels)].isin(levels).all(axis=1), _OUTCOMES].sum().to_numpy()

    def others(variable: str, levels: list[str]) -> list[int]:
        """What Table 1 less these cells leaves: the training set, where there is one."""
        rest = cohort[variable].loc[levels, _OUTCOMES].sum() - held_out(**{variable: levels})
        return list(rest) if view.split == "test" else []

    genders, bands = pools["gender"], list(pools["age_group"].values())
    if not all(rule.allows(*others("gender", pool)) for pool in genders.values()):
        return
    counts = [
        [n for pool in genders.values() for n in held_out(gender=pool, age_group=band)]
        + others("age_group", band)
        for band in bands
    ]
    cells = cells[~cells["model"].isin(rule.coarse)]
    for position, (ages, band) in enumerate(_age_pools(bands, counts, rule).items()):
        for gender, pool in genders.items():
            inside = cells[cells["gender"].isin(pool) & cells["age_group"].isin(band)]
            place = {"split": view.split, "gender": gender, "age_group": ages, "position": position}
            for model, parts in inside.groupby("model"):
                yield place | {"model": model} | observed(parts, rule)


def _ranks_by_age_and_gender(view: View) -> bool:
    """Then a model's bands of risk are bands of age too, and the two could be subtracted."""
    weights = pd.concat([view["importance"], view["covariate_shift"].query("weight > 0")])
    used = pd.concat([weights, view["covariate_summary"].assign(model="")]).fillna({"model": "?"})
    is_demographic = (used["covariate_id"] % 1000).isin(_AGE_AND_GENDER)
    return bool(is_demographic.groupby(used["model"]).all().any())
