"""What the models use, and how alike they are."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from omop_ensemble.reporting import words
from omop_ensemble.reporting.blocks import Figure, Spec
from omop_ensemble.reporting.charts import base as c
from omop_ensemble.reporting.view import View

MOST_COVARIATES = 15
_DIRECTIONS = {"More with the outcome": c.ORANGE, "Less": c.BLUE, "Not known": c.PALE}
_SELECTED = {"Selected": c.BLUE, "Left out": c.PALE}
_BINS = 40
_MAP_COLOURS = ["#f4f6f8", c.BLUE]


def criterion_name(criterion: str) -> str:
    return "PNF" if criterion == "pnf" else words.spaced(criterion)


def importance(view: View) -> Figure | None:
    own = view["importance"]
    if own.empty:
        return None
    members = view["ensemble_member"]
    members = members[members["member"].isin(own["model"])]
    weights = members["weight"].abs().fillna(1)
    members = members.assign(weight=weights / weights.groupby(members["model"]).transform("sum"))
    shared = members.merge(own.rename(columns={"model": "member"}), on="member")
    shared["importance"] *= shared["weight"]
    rows = pd.concat([own, shared]).fillna({"covariate_id": -1})
    rows = rows.groupby(["model", "covariate_id", "covariate_name"], as_index=False)[
        "importance"
    ].sum()
    rows = rows[rows["importance"] > 0].sort_values("importance", ascending=False, kind="stable")
    rows = rows.groupby("model").head(MOST_COVARIATES)
    # By name, since a was-measured flag shares its id with the measurement.
    summary = view["covariate_summary"].reindex(columns=["covariate_name", "direction"])
    signs = summary.drop_duplicates("covariate_name").set_index("covariate_name")["direction"]
    more, less, unknown = _DIRECTIONS
    rows = rows.drop(columns="covariate_id").assign(
        rank=rows.groupby("model").cumcount(),
        direction=rows["covariate_name"].map(signs).map({1: more, -1: less}).fillna(unknown),
    )
    x = c.along("importance", "Share of the model's importance", "~%")
    bars = named_bars(rows, x, _DIRECTIONS, c.PICKED)
    blank = c.if_none(rows, "No covariates to show for this model")
    spec = c.chart(
        view, rows, *bars, blank, height=c.BAR_ROW * int(rows["rank"].max() + 1), one_model=True
    )
    caption = (
        "For an ensemble, the weighted mean over the members that rank their covariates. Colour "
        "compares patients with and without the outcome, one covariate at a time. It does not "
        "show a cause."
    )
    if view.minimum:
        caption += " Covariates that few patients have are left out."
    return Figure("importance", "The covariates that weigh most", caption, spec, wide=True)


def named_bars(rows: pd.DataFrame, x: Spec, colours: dict[str, str], *only: Spec) -> list[Spec]:
    """Bars by rank and direction. Each name stands above its bar, where a long one has room."""
    key = {name: colour for name, colour in colours.items() if name in set(rows["direction"])}
    y = c.field("rank", "ordinal", axis=None, scale={"domain": list(range(rows["rank"].max() + 1))})
    tip = c.tooltip(covariate_name="", **{x["field"]: x["axis"]["format"]})
    x = x | {"axis": x["axis"] | {"grid": False}}
    colour = c.keyed("direction", key)
    label = {"align": "left", "x": 0, "dy": -7, "limit": {"expr": "width"}}
    return [
        c.layer("bar", {"height": 8, "yOffset": 6}, *only, x=x, y=y, color=colour, tooltip=tip),
        c.layer("text", label, *only, y=y, text={"field": "covariate_name"}, tooltip=tip),
    ]


def selections(view: View) -> Iterator[Figure]:
    groups = view["selection_score"].groupby(["feature_set", "criterion"])
    for number, ((name, criterion), scores) in enumerate(groups, start=1):
        cutoff = view.plan.feature_sets[name].cutoffs[criterion]
        finite = scores[np.isfinite(scores["value"].astype(float))]
        if finite.empty:
            continue
        end = 2 if criterion == "pnf" else max(2 * cutoff, finite["value"].quantile(0.98), 1e-6)
        width = end / _BINS
        # Closed on the right, as a covariate must lie strictly above the cutoff.
        starts = (np.ceil((finite["value"] / width).round(9)) - 1).clip(0, _BINS - 1) * width
        states = finite["selected"].map(dict(zip((True, False), _SELECTED, strict=True)))
        rows = finite.assign(start=starts, state=states).value_counts(["start", "state"])
        rows = rows.reset_index(name="covariates").assign(
            end=lambda row, width=width: row["start"] + width
        )
        bars = c.layer(
            "bar",
            x=c.along("start", words.heading(criterion_name(criterion)), domain=[0, end])
            | {"bin": "binned"},
            x2={"field": "end"},
            y=c.along("covariates", "Covariates", ",d"),
            color=c.keyed("state", _SELECTED),
            tooltip=c.tooltip(covariates=",d", state=""),
        )
        caption = (
            f"{scores['selected'].sum():,} of {len(scores):,} covariates were selected, with a "
            f"cutoff of {cutoff:g}. Selection saw training rows only, and was redone in each fold."
        )
        if criterion == "pnf":
            caption += " At 1, cases have it as often as others; at 2, only cases do."
        if view.minimum:
            caption += " Covariates that few patients have are not drawn."
        title = f"Selection by {criterion_name(criterion)} for the set '{name}'"
        spec = c.chart(view, rows, bars, c.guide(x=cutoff), height=200)
        yield Figure(f"selection_{number}", title, caption, spec, wide=True)


def agreement(view: View) -> Iterator[Figure]:
    maps = {
        "correlation": (
            "Where the models agree",
            "The rank correlation of their risks. An ensemble gains little from members near 1.",
        ),
        "shared_errors": (
            "Where they err together",
            "Of the patients that either gets wrong at its threshold, the share that both do.",
        ),
    }
    for measure, (title, caption) in maps.items():
        rows = view.held_out("agreement")[["model", "other", measure]].dropna()
        if rows.empty:
            continue
        base = [name for name in view.models.index if name in {*rows["model"], *rows["other"]}]
        x = c.categories("model", base[:-1], labelAngle=-90, labelLimit=130, labelFontSize=11)
        y = c.categories("other", base[1:], labelLimit=130, labelFontSize=11)
        scale = {"domain": [0, 1], "range": _MAP_COLOURS, "clamp": True, "interpolate": "rgb"}
        ink = {"condition": {"test": f"datum.{measure} > 0.65", "value": "white"}, "value": c.INK}
        digits = {"calculate": f"replace(format(datum.{measure}, '.2f'), '0.', '.')", "as": "text"}
        fits = {"filter": f"width / {len(base) - 1} > 18"}
        tip = c.tooltip(model="", other="", **{measure: ".2f"})
        spec = c.chart(
            view,
            rows,
            c.layer(
                "rect",
                {"stroke": "white"},
                x=x,
                y=y,
                tooltip=tip,
                color=c.field(measure, scale=scale, legend=None),
            ),
            c.layer(
                "text", {"fontSize": 10}, digits, fits, x=x, y=y, text={"field": "text"}, color=ink
            ),
            height=28 * (len(base) - 1),
        )
        yield Figure(measure, title, caption, spec)
