"""A model away from its training data: at another site, or in scheduled scoring."""

import pandas as pd

from omop_ensemble.reporting import words
from omop_ensemble.reporting.blocks import Section, Table, Text
from omop_ensemble.reporting.charts import risks, shift
from omop_ensemble.reporting.view import View

MODERATE_DRIFT, LARGE_DRIFT = 0.1, 0.25  # the customary limits of the stability index
_MOST_LISTED = 15


def lacking_weight(view: View) -> float:
    """The share of the model's weight that lies on covariates which these data lack."""
    rows = view["covariate_shift"]
    total = rows["weight"].sum()
    return rows.loc[rows["is_lacking"], "weight"].sum() / total if total else 0.0


def section(view: View) -> Section | None:
    if view.run["kind"] == "run":
        return None
    label, title = "This site", "How this site differs from the model's own"
    if view.run["kind"] == "score":
        label, title = "Drift", "How these patients differ from those in training"
    return Section.of(
        "site", label, title, _coverage(view), _risks(view), shift.case_mix(view), _lacking(view)
    )


def _coverage(view: View) -> Text | None:
    rows = view["covariate_shift"]
    if rows.empty:
        return None
    if not (lacking := rows["is_lacking"].sum()):
        return Text(f"These data have all {len(rows):,} of the covariates that the models use.")
    return Text(
        f"These data lack {lacking:,} of the {len(rows):,} covariates that the models use. Those "
        f"carry {words.percent(lacking_weight(view))} of the recommended model's weight."
    )


def _risks(view: View) -> Table:
    rows = view["risk_shift"].dropna(subset="mean_risk")
    table = {
        "Model": rows["model"],
        "Mean risk in training": rows["training_mean_risk"].map(words.percent),
        "Mean risk here": rows["mean_risk"].map(words.percent),
        "Stability index": rows["stability_index"].map(lambda value: words.number(value, ".2f")),
    }
    caption = (
        "The index compares the spread of risks with that in training. By custom, under "
        f"{MODERATE_DRIFT} is stable and over {LARGE_DRIFT} is a large change; among few patients "
        "it is high by chance."
    )
    return Table("Predicted risks, then and now", pd.DataFrame(table), caption)


def _lacking(view: View) -> Table:
    rows = view["covariate_shift"]
    rows = rows[rows["is_lacking"]].nlargest(_MOST_LISTED, "weight")
    table = {"Covariate": rows["covariate_name"], "Weight": rows["weight"].map(words.percent)}
    caption = "Each is taken as absent, or as not measured, for every patient."
    return Table("The weightiest covariates that these data lack", pd.DataFrame(table), caption)


def recalibration(view: View) -> Section | None:
    measures = {
        "Mean risk": ("mean_risk", ".1%"),
        "Brier score": ("brier", "#.3g"),
        "Calibration in the large": ("calibration_in_the_large", ".2f"),
        "Calibration slope": ("calibration_slope", ".2f"),
    }
    rows = view["metric"]
    if not (rows["split"] == "recalibrated").any():
        return None
    table = pd.concat(
        pd.DataFrame(
            {
                "Measure": label,
                "As it came": words.intervals(view.metric(metric), form),
                "Recalibrated": words.intervals(view.metric(metric, "recalibrated"), form),
            }
        )
        for label, (metric, form) in measures.items()
    )
    caption = "Cross-fitted: no patient's own outcome helped to correct their risk."
    return Section.of(
        "recalibration",
        "Recalibration",
        "After recalibration to this site",
        risks.calibration(view, "recalibrated"),
        Table("Before and after", table, caption, models=list(table.index)),
    )
