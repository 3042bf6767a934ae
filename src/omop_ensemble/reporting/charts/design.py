"""The prediction's timeline, and the flow from all entries to the cohort."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from omop_ensemble.evaluate.audit_design import record_windows
from omop_ensemble.reporting import words
from omop_ensemble.reporting.blocks import Figure, Spec
from omop_ensemble.reporting.charts import base as c
from omop_ensemble.reporting.view import View
from omop_ensemble.study.cohorts import Rule
from omop_ensemble.study.events import Window

_ROLES = {"Eligibility": c.PALE, "Covariates": c.BLUE, "Time at risk": c.ORANGE}
_EXCLUDING = "excluding "
_BOX, _GAP = 42, 26  # pixels


def timeline(view: View) -> Figure:
    rows = pd.DataFrame(_spans(view)).astype({"first": float, "last": float})
    ends = [0, *rows["first"].dropna(), *rows["last"].dropna()]
    margin = max(1, 0.08 * (max(ends) - min(ends)))
    earliest, latest = min(ends) - margin, max(ends) + margin
    rows = rows.fillna({"first": earliest, "last": latest}).reset_index(names="row")
    y = c.field("row", "ordinal", axis=None)
    x = c.along("first", "Days from entry", ",d", domain=[earliest, latest], nice=False)
    x["axis"] |= {"tickMinStep": 1, "grid": False}
    colour = c.keyed("role", _ROLES)
    bar = {"strokeWidth": 7, "strokeCap": "round", "yOffset": 8, "y2Offset": 8}
    track = {"color": "#e4e8ec", "x": 0, "x2": {"expr": "width"}, "yOffset": 8, "y2Offset": 8}
    day_0 = {"color": c.INK, "orient": "vertical", "size": 14, "thickness": 1, "yOffset": 8}
    label = {"align": "left", "x": 0, "dy": -7, "limit": {"expr": "width"}}
    spec = c.chart(
        view,
        rows,
        c.layer("rule", track, y=y),
        c.layer("tick", day_0, x={"datum": 0, "type": "quantitative"}, y=y),
        c.layer("rule", bar, x=x, x2={"field": "last"}, y=y, color=colour),
        c.layer("text", label, y=y, text={"field": "label"}),
        height=38 * len(rows),
    )
    caption = "The tick is day 0, when a patient enters. A bar that reaches the edge has no limit."
    return Figure("timeline", "The prediction's timeline", caption, spec)


def _spans(view: View) -> Iterator[dict[str, Any]]:
    def span(role: str, name: str, window: Window, said: str = "") -> dict[str, Any]:
        per_day = 24 if window.hours else 1
        first, last = (None if end is None else end / per_day for end in window.span)
        label = f"{words.heading(name)}: {said or words.window(window)}"
        return {"role": role, "label": label, "first": first, "last": last}

    # Scoring drops the rules about the future.
    study, applied = view.plan, set(view["attrition"]["rule"])
    for prefix, rules in (("", study.target.include), (_EXCLUDING, study.target.exclude)):
        for name, rule in rules.items():
            if name in applied:
                yield from (span("Eligibility", prefix + name, part) for part in _windows(rule))
    by_window: dict[Window, list[str]] = {}
    for name, window in record_windows(study):
        plain = Window(hours=window.hours) if window.hours else Window(days=window.span)
        by_window.setdefault(plain, []).append(name)
    for window, names in by_window.items():
        name = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"
        yield span("Covariates", name if len(names) > 2 else words.listed(names), window)
    for preset in filter(None, (group.preset for group in study.covariates.values())):
        last = min(0, study.outcome.first_day_at_risk - 1)
        yield span("Covariates", f"{preset} covariates", Window(days=(-365, last)))
    anchored = "end" in (study.outcome.start_anchor, study.outcome.end_anchor)
    yield span("Time at risk", "outcome", study.outcome, words.time_at_risk(view) * anchored)


def _windows(rule: Rule) -> Iterator[Window]:
    if rule.has_window:
        yield rule
    elif rule.observed:
        yield Window(days=rule.observed)
    for alternative in rule.any_of or ():
        yield from _windows(alternative)


def attrition(view: View) -> Figure | None:
    steps = view["attrition"]
    if steps.empty:
        return None
    rows, rules, before = [], [], None
    for step in steps.itertuples():
        rules.append(
            words.heading(_EXCLUDING * (step.rule in view.plan.target.exclude) + step.rule)
        )
        if pd.isna(step.entries):
            continue  # in an export, it shares a box with the next rule
        left = f"{words.count(step.entries)} entries"
        if pd.notna(step.persons) and step.persons != step.entries:
            left += f" of {words.count(step.persons)} persons"
        if pd.notna(step.cases):
            left += f", {words.count(step.cases)} cases"
        lost = "" if before is None else f"{words.count(before - step.entries)} excluded"
        rows.append({"rules": rules, "left": left, "lost": lost})
        rules, before = [], step.entries
    if rules:
        rows.append({"rules": rules, "left": "hidden", "lost": ""})
    boxes = pd.DataFrame(rows)
    heights = _BOX + 15 * (boxes["rules"].map(len) - 1)
    boxes["bottom"] = (heights + _GAP).cumsum() - _GAP
    boxes["top"] = boxes["bottom"] - heights

    def at(edge: str) -> Spec:
        return c.field(edge, scale=None)

    box = {"x": 0, "x2": {"expr": "width"}, "fill": "#f4f6f8", "stroke": c.PALE, "cornerRadius": 3}
    text = {"align": "left", "x": 10, "limit": {"expr": "width - 20"}}
    rule = text | {"fontWeight": "bold", "baseline": "top", "dy": 7, "lineHeight": 15}
    arrow = text | {"dy": -_GAP / 2, "color": c.GREY, "x": 24}
    arrows = {"calculate": "datum.top ? '↓  ' + datum.lost : ''", "as": "arrow"}
    spec = c.chart(
        view,
        boxes,
        c.layer("rect", box, y=at("top"), y2={"field": "bottom"}),
        c.layer("text", rule, y=at("top"), text={"field": "rules"}),
        c.layer("text", text | {"dy": -12}, y=at("bottom"), text={"field": "left"}),
        c.layer("text", arrow, arrows, y=at("top"), text={"field": "arrow"}),
        height=int(boxes["bottom"].max()),
    )
    caption = (
        "Each box holds what is left after its rule. An entry is one patient on one date; a "
        "case is an entry with the outcome."
    )
    if view.minimum:
        caption += " A rule that excludes few shares a box with its neighbour."
    return Figure("attrition", "From all entries to the cohort", caption, spec)
