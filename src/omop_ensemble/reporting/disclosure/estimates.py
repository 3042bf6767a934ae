"""Figures that are not counts, rounded or withheld so that they cannot be solved for one."""

import json

import numpy as np
import pandas as pd

from omop_ensemble.reporting.disclosure.cells import Rule, significant
from omop_ensemble.reporting.disclosure.sizes import large_subgroups
from omop_ensemble.reporting.view import View

_INTERVAL = ["ci_low", "ci_high"]
# Not e_90 or e_max, which come down to single patients.
_OVERALL = {  # with the decimals that the report shows
    **dict.fromkeys(("auroc", "auprc", "average_precision", "scaled_brier"), 3),
    **dict.fromkeys(("calibration_intercept", "calibration_slope", "calibration_in_the_large"), 2),
    **dict.fromkeys(("prevalence", "mean_risk", "brier", "e_avg"), 6),  # then three digits
}
# Nothing that is a rate or a mean, from which a subgroup's size and cases would follow.
_IN_SUBGROUPS = ["auroc", "calibration_slope", "calibration_in_the_large"]


def model_tables(view: View) -> dict[str, pd.DataFrame]:
    def rounded(params: str) -> str:
        """A penalty can be a function of one covariate's counts."""
        return json.dumps(json.loads(params, parse_float=lambda text: float(f"{float(text):.2g}")))

    models = view["model"]
    return {
        "model": models.assign(params=models["params"].map(rounded, na_action="ignore")),
        "ensemble_member": view["ensemble_member"].round(2),
    }


def performance_tables(view: View, rule: Rule) -> dict[str, pd.DataFrame]:
    if not rule.judged:
        return {}
    comparisons, verdict = view.held_out("comparison"), view.held_out("verdict")
    comparisons = comparisons[~comparisons[["model", "reference"]].isin(rule.coarse).any(axis=1)]
    is_coarse = verdict[["best_base", "best_ensemble"]].isin(rule.coarse).any(axis=1)
    verdict.loc[is_coarse, ["difference", *_INTERVAL, "p_value"]] = np.nan
    differences = dict.fromkeys(["difference", *_INTERVAL], 3)
    return {
        "metric": _metrics(view, rule),
        "comparison": comparisons.round(differences),
        "verdict": verdict.round(differences),
        "agreement": _agreement(view, rule),
    }


def _metrics(view: View, rule: Rule) -> pd.DataFrame:
    rows, training = view["metric"], view.size("cv")
    if training is None or not rule.allows(
        training["cases"], training["entries"] - training["cases"]
    ):
        rows = rows[rows["split"] != "cv"]
    rows = rows[(rows["split"] != "cv") | (rows["metric"] == "auroc")]
    is_coarse, is_overall = rows["model"].isin(rule.coarse), rows["subgroup"] == "all"

    overall = [
        rows[is_overall & ~is_coarse & (rows["metric"] == name)].round(decimals)
        for name, decimals in _OVERALL.items()
    ]
    coarse = rows[is_overall & is_coarse & (rows["metric"] == "auroc")].drop(columns=_INTERVAL)
    constant = view.models.index[view.models["is_constant"]]
    parts = rows[rows["subgroup"].isin(large_subgroups(view, rule)) & ~is_coarse]
    parts = parts[parts["metric"].isin(_IN_SUBGROUPS) & ~parts["model"].isin(constant)]
    # Its width depends on little but the number of cases.
    parts.loc[parts["metric"] == "calibration_in_the_large", _INTERVAL] = np.nan
    return pd.concat([*overall, coarse.round(2), parts.round(2)])


def _agreement(view: View, rule: Rule) -> pd.DataFrame:
    pairs, size = view.held_out("agreement"), view.size(view.split)
    pairs = pairs[~pairs[["model", "other"]].isin(rule.coarse).any(axis=1)]
    first = view.frozen_thresholds.drop_duplicates("model").set_index("model")
    wrong = first["false_positives"] + first["false_negatives"]
    both = pairs["both_false_positive"] + pairs["both_false_negative"]
    assert size is not None
    cells = (
        both,
        wrong[pairs["model"]].to_numpy() - both,
        wrong[pairs["other"]].to_numpy() - both,
        size["entries"] - pairs["either_wrong"],
    )
    shared = significant(pairs["shared_errors"], 2).where(rule.allows(*cells))
    return pairs.assign(shared_errors=shared, correlation=pairs["correlation"].round(2))
