"""The look that all figures share, and shorthand for Vega-Lite.

A figure holds every model's data. The parameters `picked`, `shown` and `cut` say which model is
in focus, which are drawn beside it, and where the threshold stands; the page's controls set them.
"""

import json
from typing import Any

import pandas as pd

from omop_ensemble.reporting.blocks import Spec
from omop_ensemble.reporting.view import View

INK, GREY, PALE = "#1d2733", "#66717e", "#c5ccd4"
BLUE, ORANGE = "#1b5e9e", "#c9570f"
# Told apart with any common colour blindness.
COLOURS = [BLUE, ORANGE, "#00876c", "#b0609a", "#56b4e9", "#b38f00", INK, "#8c6d5a", "#8a94a0"]
ROW, BAR_ROW = 22, 31  # pixels
DASHED: Spec = {"color": GREY, "strokeDash": [4, 4], "clip": True}
ONCE: Spec = {"data": {"values": [{}]}}
PICKED: Spec = {"filter": "datum.model === picked"}
SHOWN: Spec = {"filter": "indexof(shown, datum.model) >= 0"}
BY_MODEL: Spec = {
    "field": "model",
    "type": "nominal",
    "scale": {"domain": {"expr": "shown"}, "range": COLOURS},
    "legend": {"columns": 2, "symbolType": "stroke", "symbolStrokeWidth": 3, "labelLimit": 150},
}
_CONFIG = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None},
    "axis": {
        "labelColor": GREY,
        "titleColor": INK,
        "labelFontSize": 11,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "gridColor": "#edf0f3",
        "domainColor": PALE,
        "tickColor": PALE,
    },
    "axisQuantitative": {"tickCount": 5},
    "legend": {
        "orient": "bottom",
        "title": None,
        "columnPadding": 24,
        "labelFontSize": 12,
        "labelColor": INK,
    },
    "text": {"color": INK, "fontSize": 12},
    "aria": False,  # a label on each of thousands of marks would drown a screen reader
}


def records(rows: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(rows.to_json(orient="records", double_precision=6))


def data(rows: pd.DataFrame) -> Spec:
    return {"values": records(rows)}


def settings(view: View, models: list[str]) -> list[Spec]:
    """The parameters that pick the first of these models, at its own first threshold."""
    points = view.operating_points
    own = points[points["model"] == models[0]].sort_values("position", kind="stable")
    cut = next((point["threshold"] for point in records(own.head(1))), -1)
    values = {"picked": models[0], "shown": models, "cut": cut}
    return [{"name": name, "value": value} for name, value in values.items()]


def chart(
    view: View, rows: pd.DataFrame, *layers: Spec, height: int = 280, one_model: bool = False
) -> Spec:
    return {
        "data": data(rows),
        "layer": list(layers),
        "height": height,
        "params": settings(view, view.contenders),
        "autosize": {"type": "fit-x", "contains": "padding", "resize": True},
        "config": _CONFIG,
        "usermeta": {"one_model": one_model},
    }


def layer(mark: str, style: Spec | None = None, *only: Spec, **encoding: Any) -> Spec:
    return {"mark": {"type": mark, **(style or {})}, "transform": list(only), "encoding": encoding}


def along(field: str, title: str | None, form: str = "", **scale: Any) -> Spec:
    """A quantitative axis. `form` is a d3 format."""
    axis = {"format": form} if form else {}
    return {"field": field, "type": "quantitative", "title": title, "axis": axis, "scale": scale}


def field(name: str, kind: str = "quantitative", **more: Any) -> Spec:
    return {"field": name, "type": kind, **more}


def keyed(name: str, colours: dict[str, str]) -> Spec:
    return field(name, "nominal", scale={"domain": [*colours], "range": [*colours.values()]})


def categories(name: str, order: list[str], **axis: Any) -> Spec:
    """Rows or columns of a chart, in this order."""
    style = {"ticks": False, "domain": False, "labelColor": INK, "labelFontSize": 12}
    return field(name, "nominal", title=None, scale={"domain": order}, axis=style | axis)


def tooltip(**forms: str) -> list[Spec]:
    """Fields with their d3 formats; an empty format is for text."""
    return [
        field(name, "quantitative" if form else "nominal", title=name.replace("_", " "))
        | ({"format": form} if form else {})
        for name, form in forms.items()
    ]


def guide(**ends: float) -> Spec:
    """One dashed line for reference."""
    places = {end: {"datum": at, "type": "quantitative"} for end, at in ends.items()}
    return layer("rule", DASHED, **places) | ONCE


def threshold_line() -> Spec:
    at_cut = {"calculate": "cut", "as": "cut"}
    return layer("rule", DASHED, at_cut, {"filter": "cut >= 0"}, x=field("cut")) | ONCE


def if_none(rows: pd.DataFrame, message: str) -> Spec:
    """Says why a figure is blank for the picked model."""
    style = {"text": message, "color": GREY, "x": {"expr": "width / 2"}, "y": 40}
    absent = {"filter": "indexof(datum.models, picked) < 0"}
    return layer("text", style, absent) | {
        "data": {"values": [{"models": [*rows["model"].unique()]}]}
    }


def why_none(view: View) -> str:
    return "Withheld or undefined for this model" if view.minimum else "This model gives no risks"
