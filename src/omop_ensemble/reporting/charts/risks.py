"""What the predicted risks mean, and what acting on them would do."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from omop_ensemble.reporting import words
from omop_ensemble.reporting.blocks import Figure
from omop_ensemble.reporting.charts import base as c
from omop_ensemble.reporting.view import View

_GROUP = ["model", "entries", "cases", "predicted", "observed", "ci_low", "ci_high"]
_GROUP_TIP = c.tooltip(entries=",d", cases=",d", predicted=".1%", observed=".1%")
_DOT = {"size": 50, "color": c.BLUE, "opacity": 1}
_OUTCOMES = {"With the outcome": c.ORANGE, "Without": c.BLUE}


def calibration(view: View, split: str | None = None) -> Figure | None:
    bins = view.held_out("calibration_bin", split)[_GROUP]
    if bins.empty:
        return None
    # Both axes end together, a little past the picked model's last group.
    ends = bins.groupby("model")[["predicted", "ci_high"]].max().max(axis=1)
    bins = bins.assign(end=bins["model"].map((1.1 * ends).clip(upper=1)))
    smooth = view.held_out("calibration_curve", split)[["model", "predicted", "observed"]]
    end = bins.groupby("model")["end"].first().reindex(smooth["model"]).to_numpy()
    smooth = smooth[(smooth["predicted"] <= end) & (smooth["observed"] <= end)]
    x, y = c.along("predicted", "Predicted risk", "~%"), c.along("observed", "Observed", "~%")
    diagonal = c.layer(
        "rule",
        c.DASHED,
        c.PICKED,
        {"aggregate": [{"op": "max", "field": "end", "as": "end"}]},
        x=x | {"field": "end"},
        y=y | {"field": "end"},
        x2={"datum": 0},
        y2={"datum": 0},
    )
    spec = c.chart(
        view,
        bins,
        diagonal,
        c.layer("line", {"color": c.ORANGE}, c.PICKED, x=x, y=y) | {"data": c.data(smooth)},
        c.layer(
            "rule",
            {"color": c.BLUE},
            c.PICKED,
            x=x,
            y=y | {"field": "ci_low"},
            y2={"field": "ci_high"},
        ),
        c.layer("circle", _DOT, c.PICKED, x=x, y=y, tooltip=_GROUP_TIP),
        c.if_none(bins, c.why_none(view)),
        one_model=True,
    )
    name = f"calibration_{split}" if split else "calibration"
    groups = "bands of risk" if view.minimum else "tenths of risk, and the line a smooth fit"
    caption = f"Dots with 95% intervals are {groups}. On the diagonal, risks mean what they say."
    return Figure(name, words.heading(name), caption, spec)


def calibration_by_age(view: View) -> Iterator[Figure]:
    cells = view.held_out("calibration_demographic").sort_values("position", kind="stable")
    ages = list(cells["age_group"].unique())
    x = c.categories("age_group", ages, labelAngle=-45, labelFontSize=11) | {"title": "Age"}
    y = c.along("observed", "Risk", "~%")
    key = {"domain": ["Observed", "Predicted"], "range": [c.BLUE, c.ORANGE]}
    observed, predicted = ({"datum": name, "scale": key} for name in key["domain"])
    # An unseen point gives every gender the same axis.
    tops = cells.groupby("model")[["predicted", "observed", "ci_high"]].max().max(axis=1)
    top = c.layer("point", {"opacity": 0}, c.PICKED, y=y)
    top["data"] = c.data(tops.reset_index(name="observed"))
    for number, (gender, rows) in enumerate(cells.groupby("gender"), start=1):
        spec = c.chart(
            view,
            rows[[*_GROUP, "age_group"]],
            top,
            c.layer(
                "rule",
                {"color": c.PALE, "strokeWidth": 2},
                c.PICKED,
                x=x,
                y=y | {"field": "ci_low"},
                y2={"field": "ci_high"},
            ),
            c.layer(
                "line",
                {"point": {"size": 15}},
                c.PICKED,
                x=x,
                y=y | {"field": "predicted"},
                color=predicted,
            ),
            c.layer("circle", _DOT, c.PICKED, x=x, y=y, color=observed, tooltip=_GROUP_TIP),
            c.if_none(rows, c.why_none(view)),
            height=220,
            one_model=True,
        )
        caption = "The observed risk with its 95% interval, and the mean predicted risk."
        title = f"Calibration by age: {str(gender).lower()}"
        yield Figure(f"calibration_by_age_{number}", title, caption, spec)


def decision_curve(view: View) -> Figure | None:
    rows, size = view.held_out("net_benefit"), view.size(view.split)
    if rows.empty or size is None or not size["cases"]:
        return None
    rate = size["cases"] / size["entries"]
    frozen = view.frozen_thresholds.query("model == @view.recommended")["threshold"].dropna()
    last = min(1, max(4 * rate, 0.01, *frozen))
    rows = rows[rows["threshold"] <= last].sort_values("threshold")
    x = c.along("threshold", "Risk at which one would act", "~%", domain=[0, last], nice=False)
    y = c.along("net_benefit", "Net cases found per patient", domain=[-rate / 5, rate])
    everyone = c.layer("line", {"color": c.PALE, "clip": True}, x=x, y=y)
    cuts = np.linspace(0, min(last, 0.99), 50)
    treated = pd.DataFrame({"threshold": cuts, "net_benefit": (rate - cuts) / (1 - cuts)})
    spec = c.chart(
        view,
        rows[["model", "threshold", "net_benefit"]],
        c.layer("rule", {"color": c.GREY}, y={"datum": 0}) | c.ONCE,
        everyone | {"data": c.data(treated)},
        c.layer(
            "line", {"clip": True, "point": bool(view.minimum)}, c.SHOWN, x=x, y=y, color=c.BY_MODEL
        ),
        c.threshold_line(),
    )
    caption = (
        "A model helps at thresholds where its net benefit lies above both acting on everyone "
        "(the pale line) and on no one (zero). The dashed line is the threshold."
    )
    return Figure("decision_curve", "Decision curves", caption, spec)


def distribution(view: View) -> Figure | None:
    bins = view.held_out("risk_histogram")
    if bins.empty:
        return None
    bins = bins[bins["cases"] + bins["non_cases"] > 0]
    widths = 100 * (bins["risk_to"] - bins["risk_from"])
    rows = pd.concat(
        bins[["model", "risk_from", "risk_to"]].assign(
            outcome=outcome,
            density=bins[counts] / bins.groupby("model")[counts].transform("sum") / widths,
        )
        for outcome, counts in zip(_OUTCOMES, ("cases", "non_cases"), strict=True)
    )
    bars = c.layer(
        "rect",
        {"opacity": 0.55},
        c.PICKED,
        x=c.along("risk_from", "Predicted risk", "~%", zero=True),
        x2={"field": "risk_to"},
        y=c.along("density", "Share per percentage point of risk", "~%"),
        y2={"datum": 0},
        color=c.keyed("outcome", _OUTCOMES),
    )
    spec = c.chart(
        view,
        rows[rows["density"] > 0],
        bars,
        c.threshold_line(),
        c.if_none(bins, c.why_none(view)),
        one_model=True,
    )
    caption = (
        "Each group adds up to 100%. The less they overlap, the better. Patients to the right of "
        "the dashed threshold are flagged."
    )
    return Figure("risk_distribution", "Risks by outcome", caption, spec)
