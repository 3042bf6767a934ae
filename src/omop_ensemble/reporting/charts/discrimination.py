"""How well the models rank patients, overall and in subgroups."""

import pandas as pd

from omop_ensemble.reporting import words
from omop_ensemble.reporting.blocks import Figure, Spec
from omop_ensemble.reporting.charts import base as c
from omop_ensemble.reporting.view import View

_KINDS = {"Single model": c.BLUE, "Ensemble": c.ORANGE}


def intervals(view: View, metric: str) -> Figure | None:
    rows = view.metric(metric).dropna(subset="value").sort_values("value", ascending=False)
    if rows.empty:
        return None
    kinds = view.models["is_ensemble"].map(dict(enumerate(_KINDS)).get)
    rows = rows.assign(kind=kinds).reset_index()
    weight = {"expr": "datum.value === picked ? 'bold' : 'normal'"}
    y = c.categories(
        "model", list(rows["model"]), labelFontWeight=weight, labelLimit=160, labelPadding=8
    )
    colour = c.keyed("kind", _KINDS)
    layers = _estimates(metric.upper(), y, colour)
    spec = c.chart(view, rows, *layers, height=c.ROW * len(rows))
    caption = {
        "auroc": "The chance that a patient with the outcome ranks above one without; 0.5 is a "
        "coin toss.",
        "auprc": "The area under the precision-recall curve; guessing gives the outcome's rate.",
    }[metric]
    title = f"{metric.upper()} of every model"
    return Figure(metric, title, f"{caption} Lines are 95% intervals.", spec)


def _estimates(title: str, y: Spec, colour: Spec, *only: Spec, **more: Spec) -> list[Spec]:
    tip = c.tooltip(model="", value=".3f", ci_low=".3f", ci_high=".3f")
    shared = {"y": y, "color": colour, **more}
    low, value = (c.along(end, title, zero=False) for end in ("ci_low", "value"))
    return [
        c.layer("rule", {"strokeWidth": 1.5}, *only, x=low, x2={"field": "ci_high"}, **shared),
        c.layer("circle", {"size": 55, "opacity": 1}, *only, x=value, tooltip=tip, **shared),
    ]


def roc(view: View) -> Figure | None:
    points = _rates(view, view.held_out("curve"))
    if points.empty:
        return None
    origins = points[["model"]].drop_duplicates().assign(sensitivity=0, false_alarms=0, flagged=0)
    x = c.along("false_alarms", "Non-cases flagged (1 - specificity)", "%", domain=[0, 1])
    y = c.along("sensitivity", "Cases found (sensitivity)", "%", domain=[0, 1])
    spec = _curves(view, pd.concat([origins, points]), x, y, c.guide(x=0, y=0, x2=1, y2=1))
    caption = "Nearer the top left is better; the diagonal is chance. The dot is the threshold."
    return Figure("roc", "ROC curves", caption, spec)


def precision_recall(view: View) -> Figure | None:
    points, size = _rates(view, view.held_out("curve")), view.size(view.split)
    if points.empty or size is None:
        return None
    x = c.along("sensitivity", "Cases found (recall)", "%", domain=[0, 1])
    y = c.along("ppv", "Flagged who are cases (precision)", "%", domain=[0, 1])
    spec = _curves(view, points, x, y, c.guide(y=size["cases"] / size["entries"]))
    caption = "Higher is better; the dashed line is the outcome's rate. The dot is the threshold."
    return Figure("precision_recall", "Precision-recall curves", caption, spec)


def _rates(view: View, points: pd.DataFrame) -> pd.DataFrame:
    size = view.size(view.split)
    if size is None or not 0 < size["cases"] < size["entries"]:
        return points.iloc[:0]
    found, false = points["true_positives"], points["false_positives"]
    return points[["model", "threshold"]].assign(
        flagged=found + false,
        sensitivity=found / size["cases"],
        false_alarms=false / (size["entries"] - size["cases"]),
        ppv=found / (found + false),
    )


def _curves(view: View, points: pd.DataFrame, x: Spec, y: Spec, guide: Spec) -> Spec:
    drawn = ["model", x["field"], y["field"]]
    line = c.layer("line", {"strokeWidth": 2}, c.SHOWN, x=x, y=y, color=c.BY_MODEL)
    line["encoding"]["order"] = c.field("flagged")
    at_cut = {"filter": "datum.threshold === cut"}
    dot = c.layer("circle", {"size": 90, "color": c.INK, "opacity": 1}, c.PICKED, at_cut, x=x, y=y)
    dot["data"] = c.data(_rates(view, view.operating_points)[[*drawn, "threshold"]])
    return c.chart(view, points[[*drawn, "flagged"]], guide, line, dot, height=300)


def subgroups(view: View) -> Figure | None:
    rows = view.held_out("metric").query("metric == 'auroc'").dropna(subset="ci_low")
    known = view.held_out("subgroup").sort_values("position")["subgroup"]
    order = [name for name in known if name in set(rows["subgroup"])]
    if len(order) < 2:
        return None
    rows = rows[["model", "subgroup", "value", "ci_low", "ci_high"]]
    rows = rows.assign(subgroup=rows["subgroup"].map(words.heading))
    y = c.categories("subgroup", [*map(words.heading, order)], labelLimit=150, labelPadding=8)
    overall = c.layer(
        "rule",
        c.DASHED,
        c.PICKED,
        {"filter": "datum.subgroup === 'All'"},
        x=c.along("value", "AUROC", zero=False),
    )
    layers = _estimates("AUROC", y, {"value": c.BLUE}, c.PICKED)
    spec = c.chart(view, rows, overall, *layers, height=c.ROW * len(order), one_model=True)
    caption = (
        "Lines are 95% intervals; the dashed line is the AUROC of all patients. Small groups "
        "vary widely by chance, and those too small for an interval are not drawn."
    )
    return Figure("subgroups", "AUROC by subgroup", caption, spec, wide=True)
