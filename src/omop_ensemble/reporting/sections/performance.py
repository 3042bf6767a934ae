"""How the models did on patients that they had not seen."""

from collections.abc import Iterator

import pandas as pd

from omop_ensemble.reporting import words
from omop_ensemble.reporting.blocks import Section, Table, Text, ThresholdControl
from omop_ensemble.reporting.charts import discrimination as ranking
from omop_ensemble.reporting.charts import risks
from omop_ensemble.reporting.view import View

_AT_THRESHOLD = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "accuracy": "Accuracy",
}
_RARE = 0.02  # below this rate, whole percentages say too little
_METHODS = {"delong": "DeLong", "venkatraman": "Venkatraman", "bootstrap": "bootstrap"}


def discrimination(view: View) -> Section:
    overview = {
        "AUROC in training folds": view.metric("auroc", "cv")["value"].map(words.number),
        "AUROC (95% interval)": words.intervals(view.metric("auroc")),
        "AUPRC (95% interval)": words.intervals(view.metric("auprc")),
        "Average precision": view.metric("average_precision")["value"].map(words.number),
    }
    caption = f"On the {view.split_name}, unless said otherwise. The recommended model is in bold."
    return Section.of(
        "ranking",
        "Ranking",
        "How well the models rank patients",
        _constant_models(view),
        ranking.intervals(view, "auroc"),
        ranking.intervals(view, "auprc"),
        ranking.roc(view),
        ranking.precision_recall(view),
        *_grids(view),
        _by_model(view, "Discrimination of every model", overview, caption),
        _comparisons(view),
    )


def _constant_models(view: View) -> Text | None:
    names = view.models.index[view.models["is_constant"]]
    if names.empty:
        return None
    return Text(
        "Some models give every patient the same risk, so their AUROC is 0.5: "
        f"{words.listed(names)}. A model falls back on the base rate where it has no covariates, "
        "or where it did no better than chance in training."
    )


def _by_model(
    view: View, title: str, columns: dict[str, pd.Series[str]], caption: str, folded: bool = False
) -> Table:
    rows = pd.DataFrame(columns).reindex(view.models.index).fillna(words.MISSING)
    rows = rows.loc[:, (rows != words.MISSING).any()]
    rows = rows.reset_index(names="Model") if len(rows.columns) else rows
    return Table(title, rows, caption, folded=folded, strong=[view.recommended])


def _grids(view: View) -> Iterator[Table]:
    if view.models["feature_set"].nunique() < 2 or view.metric("auroc")["value"].isna().all():
        return
    names = view.result.model_grid()
    for metric in ("auroc", "auprc"):
        texts = words.intervals(view.metric(metric)).to_dict()
        grid = names.map(lambda name, texts=texts: texts.get(name, ""))
        caption = (
            "With 95% intervals. The last columns combine each row's feature sets, and the last "
            "rows combine the algorithms."
        )
        rows = grid.reset_index(names="Algorithm", allow_duplicates=True)
        yield Table(f"{metric.upper()} by algorithm and feature set", rows, caption)


def _comparisons(view: View) -> Table:
    rows = view.held_out("comparison").dropna(subset="p_value")
    table = {
        "Against": rows["reference"],
        "Measure": rows["metric"].map(str.upper),
        "Test": rows["method"].map(_METHODS),
        "Difference (95% interval)": words.intervals(rows, "+.3f", "difference"),
        "p": rows["p_value"].map(words.p_value),
        "p, corrected": rows["p_holm"].map(words.p_value),
    }
    return Table(
        "Paired tests of the picked model",
        pd.DataFrame(table),
        "The picked model less the other. Holm's correction allows for all the pairs tested. "
        "An ensemble is tested against its members, and the recommended model against all.",
        text_columns=3,
        folded=True,
        models=list(rows["model"]),
    )


def calibration(view: View) -> Section:
    columns = {
        "Mean risk": view.metric("mean_risk")["value"].map(words.percent),
        "Brier score": view.metric("brier")["value"].map(lambda v: words.number(v, "#.3g")),
        "Intercept": words.intervals(view.metric("calibration_intercept"), ".2f"),
        "Slope": words.intervals(view.metric("calibration_slope"), ".2f"),
        "Mean gap": view.metric("e_avg")["value"].map(words.percent),
    }
    rate = words.percent(view.metric("prevalence")["value"].max())
    caption = (
        f"The observed rate is {rate}. A lower Brier score is better. The ideal intercept is 0 and "
        "the ideal slope 1; below 1, risks are too extreme. The gap is from the smooth fit. "
        "Brackets hold 95% intervals."
    )
    return Section.of(
        "calibration",
        "Calibration",
        "Whether the risks mean what they say",
        risks.calibration(view),
        risks.distribution(view),
        *risks.calibration_by_age(view),
        _by_model(view, "Calibration of every model", columns, caption),
    )


def thresholds(view: View) -> Section:
    return Section.of(
        "threshold",
        "Threshold",
        "What acting on a threshold would do",
        ThresholdControl() if len(view.operating_points) else None,
        risks.decision_curve(view),
        *_threshold_tables(view),
    )


def _threshold_tables(view: View) -> Iterator[Table]:
    form = ".1%" if view.metric("prevalence")["value"].max() < _RARE else ".0%"
    for (_, rule), rows in view.held_out("threshold_metric").groupby(["position", "rule"]):
        columns = {
            "Threshold": rows.groupby("model")["threshold"].first().map(words.percent),
            "AUROC": view.metric("auroc")["value"].map(words.number),
        }
        for metric, label in _AT_THRESHOLD.items():
            estimates = rows[rows["metric"] == metric].set_index("model")
            columns[label] = words.intervals(estimates, form).str.replace("% to ", "\N{EN DASH}")
        caption = (
            "Fixed on training data before these patients were seen; 95% intervals in brackets. "
            "PPV is the share of flagged patients with the outcome, NPV that of the others without."
        )
        if view.minimum:
            caption += " A row is hidden where it would give away a small group."
        yield _by_model(view, f"Every model at {words.threshold_rule(rule)}", columns, caption)


def subgroups(view: View) -> Section | None:
    metrics = view.held_out("metric").query("subgroup != 'all'")
    if metrics.empty:
        return None
    sizes = view.held_out("subgroup").set_index("subgroup")
    rows = metrics[metrics["metric"] == "auroc"].join(
        sizes[["position", "entries", "cases"]], on="subgroup"
    )
    rows = rows.sort_values("position", kind="stable").set_index(["model", "subgroup"], drop=False)

    def column(metric: str) -> pd.Series[str]:
        estimates = metrics[metrics["metric"] == metric].set_index(["model", "subgroup"])
        return words.intervals(estimates.reindex(rows.index), ".2f")

    table = pd.DataFrame(
        {
            "Subgroup": rows["subgroup"].map(words.heading),
            "Entries": rows["entries"].map(words.count),
            "Cases": rows["cases"].map(words.count),
            "AUROC": column("auroc"),
            "Calibration in the large": column("calibration_in_the_large"),
            "Calibration slope": column("calibration_slope"),
            "Note": rows["reason"].fillna(""),
        }
    )
    caption = "With 95% intervals. Calibration in the large is below 0 where risks are too high."
    table = table.loc[:, ~table.isin(["", words.MISSING]).all()]
    small = Text("Small subgroups are left out, and the sizes of the others are withheld.")
    return Section.of(
        "subgroups",
        "Subgroups",
        "Whether it works for every group",
        small if view.minimum else None,
        ranking.subgroups(view),
        Table("The picked model by subgroup", table, caption, models=list(rows["model"])),
    )
