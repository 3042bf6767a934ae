"""The sizes of the splits and of the attrition's steps, which are all nested in each other."""

import numpy as np
import pandas as pd

from omop_ensemble.reporting.disclosure.cells import Chain, Rule
from omop_ensemble.reporting.view import View

_COUNTS = ["entries", "persons", "cases"]


def size_tables(view: View, rule: Rule) -> dict[str, pd.DataFrame]:
    groups, steps = view["subgroup"], view["attrition"]
    wholes = groups[groups["subgroup"] == "all"].set_index("split", drop=False)
    splits = wholes.loc[
        [name for name in (view.split, "cv") if rule.judged and name in wholes.index]
    ]
    # The held-out set goes first, then both splits together, then the steps from last to first.
    # Between the splits and the cohort lie the entries that a split by date leaves out.
    nested = pd.concat([splits[_COUNTS].cumsum(), steps[_COUNTS][::-1]], ignore_index=True)
    shown = _shown(nested.astype(float), rule)
    of_splits, of_steps = shown[: len(splits)], shown[len(splits) :][::-1]
    splits = splits.assign(**splits[_COUNTS].where(np.logical_and.accumulate(of_splits)))
    named = view.held_out("subgroup").loc[
        lambda rows: rows["subgroup"].isin(large_subgroups(view, rule))
    ]
    # Gaps in the positions would count the levels that are left out.
    named["position"] = named["position"].rank()
    return {
        "attrition": steps.assign(**steps[_COUNTS].where(of_steps)),
        "subgroup": pd.concat([splits.dropna(subset="entries"), named.drop(columns=_COUNTS)]),
    }


def _shown(nested: pd.DataFrame, rule: Rule) -> np.ndarray:
    """For each row, whether its entries, persons and cases may be shown."""
    sizes = Chain((rule.entries, rule.persons), (0, 0), zeros=True)
    repeats = Chain(rule.entries, (0,), zeros=True)
    outcomes = Chain(rule.entries, (0, 0), zeros=True)
    shown = np.zeros(nested.shape, dtype=bool)
    for row, (entries, persons, cases) in enumerate(nested.itertuples(index=False)):
        if sizes.admits((entries, persons)):
            shown[row] = (
                True,
                repeats.admits([entries - persons]),
                outcomes.admits((cases, entries - cases)),
            )
    return shown


def large_subgroups(view: View, rule: Rule) -> list[str]:
    """Those that are large in both outcomes, and leave a rest that is too.

    The bar is twice the usual. To be left out then says so little of a subgroup's size that no
    total can pin a small count on it.
    """
    rows, whole = view.held_out("subgroup"), view.size(view.split)
    if whole is None:
        return []
    cases, non_cases = rows["cases"], rows["entries"] - rows["cases"]
    rest = whole["cases"] - cases, whole["entries"] - whole["cases"] - non_cases
    return list(rows.loc[rule.allows(cases / 2, non_cases / 2, *rest), "subgroup"])
