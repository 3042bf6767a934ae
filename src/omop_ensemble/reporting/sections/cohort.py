"""Who was studied: the timeline, the attrition and Table 1."""

from collections.abc import Iterator

import pandas as pd

from omop_ensemble.reporting import words
from omop_ensemble.reporting.blocks import Section, Table
from omop_ensemble.reporting.charts import design
from omop_ensemble.reporting.view import SPLIT_NAMES, View

_GROUPS = {"entries": "all", "cases": "cases", "non_cases": "non_cases"}


def section(view: View) -> Section:
    return Section.of(
        "cohort",
        "Cohort",
        "Who was scored" if view.run["kind"] == "score" else "Who was studied",
        design.timeline(view),
        design.attrition(view),
        _table_one(view),
        _splits(view),
    )


def _table_one(view: View) -> Table:
    columns = ["Characteristic", "All", "With the outcome", "Without", "p"]
    rows = pd.DataFrame([*_characteristics(view)], columns=columns)
    caption = (
        "Counts are of entries. The p-values are from chi-square tests, and Welch's test for "
        "age, on each person's first entry."
    )
    if view.minimum:
        caption += " Small groups are pooled with a neighbour, and then the p-value is withheld."
    variables = [words.heading(name) for name in view["cohort_summary"]["variable"].unique()]
    return Table("Table 1. The cohort, by outcome", rows, caption, strong=variables)


def _characteristics(view: View) -> Iterator[list[str]]:
    levels = view["cohort_summary"].sort_values("position", kind="stable")
    if levels.empty:
        return
    variables = levels.groupby("variable")
    totals = variables[list(_GROUPS)].sum().iloc[0]
    yield ["Entries", *map(words.count, totals), ""]
    ages = view["age_summary"].set_index("outcome").reindex(_GROUPS.values())
    if ages["mean"].notna().any():
        years = ages.map(lambda value: words.number(value, ".1f"))
        whole = ages.map(lambda value: words.number(value, "g"))
        means = years["mean"] + " (" + years["sd"] + ")"
        medians = (
            whole["median"]
            + " ("
            + whole["lower_quartile"]
            + " to "
            + whole["upper_quartile"]
            + ")"
        )
        yield ["Age, mean (SD)", *means, words.p_value(ages["p_value"].iloc[0])]
        yield ["Age, median (quartiles)", *medians.where(ages["median"].notna(), words.MISSING), ""]
    for variable in ("gender", "race", "ethnicity", "age_group"):
        if variable in variables.groups:
            rows = variables.get_group(variable)
            yield [words.heading(variable), "", "", "", words.p_value(rows["p_value"].iloc[0])]
            for row in rows.to_dict("records"):
                counts = (words.share(row[group], totals[group]) for group in _GROUPS)
                yield [f"\N{EM SPACE}{row['level']}", *counts, ""]


def _splits(view: View) -> Table:
    years = view["entry_year"].set_index("split")
    rows = []
    for split, name in SPLIT_NAMES.items():
        if (size := view.size(split)) is not None:
            row = {
                "Set": words.heading(name),
                "Entries": words.count(size["entries"]),
                "Persons": words.count(size["persons"]),
                "With the outcome": words.share(size["cases"], size["entries"]),
            }
            if split in years.index:
                row["Years of entry"] = "{first_year} to {last_year}".format(**years.loc[split])
            rows.append(row)
    return Table("The data behind the figures", pd.DataFrame(rows).fillna(words.MISSING))
