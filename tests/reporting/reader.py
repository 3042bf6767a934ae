"""A reader who has an export, knows how it is made, and wants a count from 1 to 10.

Each function gives the small counts that one line of reasoning yields. It uses the exported
tables, and the true ones only to know which cells exist and are worth going after.
"""

import re
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy.optimize import linprog

MINIMUM = 11
COUNTS = [
    *("entries", "persons", "cases", "non_cases"),
    *("true_positives", "false_positives", "false_negatives", "true_negatives"),
]


def small(values):
    values = np.abs(np.array(list(values), dtype=float)).round()
    return [int(value) for value in values.ravel() if 0 < value < MINIMUM]


def rows_of(tables, name, columns):
    """The columns of a table that may be absent."""
    return tables.get(name, pd.DataFrame()).reindex(columns=columns.split())


def by_reading(tables):
    """The counts as they stand, and their complements within a row."""
    found = []
    for rows in tables.values():
        counts = rows.reindex(columns=COUNTS).astype(float)
        found += small(counts.to_numpy())
        found += small(counts["entries"] - counts["cases"])
        found += small(counts["entries"] - counts["persons"])
    return found


def by_attrition(tables):
    """Differences between any two steps, or a step and the splits."""
    splits = rows_of(tables, "subgroup", "subgroup entries persons cases").query(
        "subgroup == 'all'"
    )
    steps = rows_of(tables, "attrition", "entries persons cases")
    both = splits[steps.columns].sum(min_count=2).to_frame().T
    sizes = pd.concat([steps, splits[steps.columns], both]).astype(float)
    sizes = sizes.assign(non_cases=sizes["entries"] - sizes["cases"]).to_numpy()
    steps_only = [a - b for a, b in combinations(sizes[: len(steps)], 2)]
    return small(
        [*steps_only, *(a - b for a, b in product(sizes[: len(steps)], sizes[len(steps) :]))]
    )


def by_cuts(tables, split, alike):
    """Differences between any two cuts of one ranking. `alike` lists models that rank alike."""
    whole = rows_of(tables, "subgroup", "split subgroup entries cases")
    whole = whole[(whole["split"] == split) & (whole["subgroup"] == "all")]
    totals = [(row.cases, row.entries - row.cases) for row in whole.itertuples()]
    found = []
    for models in alike:
        cuts = {(0, 0), *totals}
        for model in models:
            cuts |= set(_cuts(tables, model, split, totals))
        found += small(np.subtract(a, b) for a, b in combinations(cuts, 2))
    return found


def _cuts(tables, model, split, totals):
    def own(name, columns):
        rows = rows_of(tables, name, f"model split {columns}")
        return rows[(rows["model"] == model) & (rows["split"] == split)].iloc[:, 2:]

    for name in ("curve", "net_benefit", "threshold_metric"):
        yield from own(name, "true_positives false_positives").dropna().itertuples(index=False)
    bars = own("risk_histogram", "risk_from cases non_cases").sort_values("risk_from")
    yield from bars[["cases", "non_cases"]][::-1].cumsum().itertuples(index=False)
    bins = own("calibration_bin", "bin entries cases").sort_values("bin")[::-1].cumsum()
    yield from zip(bins["cases"], bins["entries"] - bins["cases"], strict=True)
    rates = own("threshold_metric", "metric value")
    for cases, non_cases in totals:  # a rate times its total is a count
        found = rates.query("metric == 'sensitivity'")["value"].to_numpy(float) * cases
        false = (1 - rates.query("metric == 'specificity'")["value"].to_numpy(float)) * non_cases
        yield from zip(found.round(), false.round(), strict=True)


def by_totals(tables, truth, split):
    """Bounds on every cell of age, gender, split and outcome, from all tables at once.

    A linear program finds the least and the most that each truly small cell could be.
    """
    levels = {
        name: list(rows["level"]) for name, rows in truth["cohort_summary"].groupby("variable")
    }
    parts = {"split": [split, "rest"], "outcome": ["cases", "non_cases"]}
    atoms = pd.DataFrame(
        product(*parts.values(), levels["gender"], levels["age_group"]),
        columns=[*parts, "gender", "age_group"],
    )
    known = list(_equations(tables, atoms, levels, split))
    wanted = {tuple(cell): n for cell, n in _equations(truth, atoms, levels, split) if small([n])}
    if not known:
        return []
    cells, counts = map(np.array, zip(*known, strict=True))
    found = []
    for cell, count in wanted.items():
        least, most = (linprog(s * np.array(cell, float), A_eq=cells, b_eq=counts) for s in (1, -1))
        assert least.success, "the tables contradict each other"
        if most.success and -most.fun - least.fun < 0.99:
            found.append(count)
    return found


def _equations(tables, atoms, levels, split):
    """Each count in the tables, with the atoms that it adds up."""
    groups = []
    last = rows_of(tables, "attrition", "entries cases").tail(1)
    groups += [({}, row) for row in last.itertuples()]
    for row in rows_of(tables, "cohort_summary", "variable level entries cases").itertuples():
        if row.variable in atoms:
            groups.append(({row.variable: row.level}, row))
    for row in rows_of(tables, "subgroup", "split subgroup entries cases").itertuples():
        variable, _, level = row.subgroup.partition(": ")
        if row.split == split and (variable in atoms or variable == "all"):
            groups.append(({"split": split} | ({variable: level} if level else {}), row))
    cells = rows_of(tables, "calibration_demographic", "gender age_group entries cases")
    for row in cells.drop_duplicates().itertuples():
        groups.append(({"split": split, "gender": row.gender, "age_group": row.age_group}, row))

    genders = rows_of(tables, "cohort_summary", "variable level").query("variable == 'gender'")
    for place, row in groups:
        inside = np.ones(len(atoms), bool)
        for variable, label in place.items():
            meant = _meant(label, levels.get(variable, [split]), list(genders["level"]))
            inside &= atoms[variable].isin(meant)
        for outcome, count in (("cases", row.cases), ("non_cases", row.entries - row.cases)):
            if pd.notna(count):
                yield (inside & (atoms["outcome"] == outcome)).to_numpy(), count


def _meant(label, levels, shown):
    if label in levels:
        return [label]
    if "smaller groups" in label:
        return [level for level in levels if level not in shown]
    ends = [int(number) for number in re.findall(r"\d+", label)]
    first, last = (0, ends[0] - 1) if "under" in label else (*(ends or [0]), 999)[:2]
    return [level for level in levels if first <= int(level.split("-")[0]) <= last]


def by_metrics(tables, model, cases, non_cases):
    """For a model of one yes-or-no covariate: the numbers of cases that could have it.

    Its AUROC is the mean of sensitivity and specificity, and its other metrics are as simple.
    """
    found, false = np.meshgrid(np.arange(cases + 1), np.arange(non_cases + 1))
    sensitivity, rate = found / cases, cases / (cases + non_cases)
    precision = found / np.maximum(found + false, 1)
    implied = {
        "auroc": (sensitivity + 1 - false / non_cases) / 2,
        "average_precision": sensitivity * precision + (1 - sensitivity) * rate,
    }
    fits = np.ones(found.shape, bool)
    metrics = rows_of(tables, "metric", "model split subgroup metric value")
    for row in metrics.query(
        "model == @model and split == 'test' and subgroup == 'all'"
    ).itertuples():
        if row.metric in implied:
            decimals = np.clip(len(str(row.value)) - 2, 2, 9)
            fits &= np.abs(implied[row.metric] - row.value) <= 0.51 * 10.0**-decimals
    return set(found[fits])
