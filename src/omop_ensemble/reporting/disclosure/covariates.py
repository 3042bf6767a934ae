"""Covariates nest in each other, by window and by ancestry, so none of their counts may leave.

Those that enough patients have leave by name, with one rough figure each.
"""

import numpy as np
import pandas as pd

from omop_ensemble.reporting.disclosure.cells import Rule, significant
from omop_ensemble.reporting.view import View

_NAMES = ["covariate_id", "covariate_name"]
# The reader may hold the model file, with its training means. With this many times the minimum,
# a step in a rounded difference from those means is several patients.
_SHIFT_FACTOR = 20
_PNF_STEP = 0.05


def training_tables(view: View, rule: Rule) -> dict[str, pd.DataFrame]:
    summary = view["covariate_summary"]
    common = summary[rule.allows(summary["cases"], summary["non_cases"])]
    weights = view["importance"].loc[lambda rows: rows["covariate_id"].isin(common["covariate_id"])]

    scores = view["selection_score"]
    # Two criteria would be two equations in a covariate's two counts.
    criteria = sorted(scores["criterion"].unique(), key=lambda name: name != "pnf")
    scores = scores[scores["criterion"].isin(criteria[:1])].astype({"covariate_id": "Int64"})
    scores.loc[~scores["covariate_id"].isin(common["covariate_id"]), [*_NAMES, "value"]] = np.nan
    # PNF is rounded up, so that a covariate above a usual cutoff stays above it.
    steps = np.ceil(scores["value"] / _PNF_STEP) * _PNF_STEP
    scores["value"] = steps.where(scores["criterion"] == "pnf", significant(scores["value"], 2))
    weights["importance"] = significant(weights["importance"], 2)
    # Sorted anew, or a row's place would tell what its values no longer do.
    return {
        "covariate_summary": common.sort_values(_NAMES),
        "importance": weights.sort_values(
            ["model", "importance", *_NAMES], ascending=[True, False, True, True]
        ),
        "selection_score": scores.sort_values(
            ["feature_set", "value", "selected", *_NAMES], ascending=False
        ),
    }


def shift_tables(view: View, rule: Rule) -> dict[str, pd.DataFrame]:
    covariates, risks = view["covariate_shift"], view["risk_shift"]
    scored = risks["entries"].max()
    if not rule.allows(scored):
        return {}
    is_many = rule.allows(scored / _SHIFT_FACTOR)
    others = scored - covariates["entries"]
    is_common = rule.allows(covariates["entries"]) & (rule.allows(others) | (others == 0))
    differences = covariates["standardised_difference"].round(1).where(is_common & is_many)
    risks = risks[~risks["model"].isin(rule.coarse) & is_many]
    return {
        "covariate_shift": covariates.assign(
            standardised_difference=differences, weight=significant(covariates["weight"], 2)
        ).sort_values(_NAMES),
        "risk_shift": risks.assign(
            mean_risk=significant(risks["mean_risk"], 2),
            stability_index=risks["stability_index"].round(2),
        ),
    }
