"""Numbers and a study's settings, as a reader would say them."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from omop_ensemble.reporting.view import View
from omop_ensemble.study.events import Event, Window

MISSING = "\N{EN DASH}"
_MOST_NAMED = 3
_EVENTS = {
    "condition": "a diagnosis of {}",
    "condition_era": "an episode of {}",
    "drug": "exposure to {}",
    "drug_era": "a course of {}",
    "procedure": "{}",
    "device": "a device ({})",
    "measurement": "a measurement of {}",
    "observation": "a record of {}",
    "visit": "a visit ({})",
    "death": "a death from {}",
}
_ALGORITHMS = {
    "lasso": "lasso logistic regression",
    "ridge": "ridge logistic regression",
    "logistic": "logistic regression",
    "adaboost": "AdaBoost",
    "xgboost": "gradient boosting (XGBoost)",
    "lightgbm": "gradient boosting (LightGBM)",
    "naive_bayes": "naive Bayes",
    "gaussian_naive_bayes": "Gaussian naive Bayes",
    "fda": "flexible discriminant analysis",
    "c50": "C5.0",
    "sparse_lda": "sparse linear discriminant analysis",
    "svm": "support vector machine",
    "neural_net": "neural network",
    "rusboost": "RUSBoost",
    "weighted": "weighted mean",
    "vote": "majority vote",
    "greedy": "greedy selection",
}


def number(value: Any, spec: str = ".3f") -> str:
    # The option z keeps a tiny negative number from showing as -0.00.
    return MISSING if pd.isna(value) else format(value, re.sub(r"(?=#?\.)", "z", spec, count=1))


def count(value: Any) -> str:
    return MISSING if pd.isna(value) else f"{value:,.0f}"


def percent(value: Any) -> str:
    return number(value, ".2%" if pd.notna(value) and 0 < value < 0.01 else ".1%")


def share(part: Any, whole: Any) -> str:
    if pd.isna(part) or pd.isna(whole) or not whole:
        return count(part)
    return f"{count(part)} ({percent(part / whole)})"


def p_value(value: Any) -> str:
    return "<0.001" if pd.notna(value) and value < 0.001 else number(value)


def interval(row: Any, spec: str = ".3f", value: str = "value") -> str:
    """A row's value with its ci_low and ci_high."""
    text = number(row[value], spec)
    if pd.isna(row["ci_low"]) or pd.isna(row[value]):
        return text
    return f"{text} ({number(row['ci_low'], spec)} to {number(row['ci_high'], spec)})"


def intervals(rows: pd.DataFrame, spec: str = ".3f", value: str = "value") -> pd.Series[str]:
    texts = [interval(row, spec, value) for row in rows.to_dict("records")]
    return pd.Series(texts, rows.index, dtype="str")


def listed(items: Iterable[object], last: str = "and") -> str:
    *first, final = [str(item) for item in items] or ["none"]
    return f"{', '.join(first)} {last} {final}" if first else final


def spaced(name: str) -> str:
    return name.replace("_", " ")


def heading(name: str) -> str:
    return spaced(name[:1].upper() + name[1:])


def algorithm(name: str) -> str:
    return _ALGORITHMS.get(name, spaced(name))


def model_kind(view: View, name: str) -> str:
    model = view.models.loc[name]
    if model["is_ensemble"]:
        return f"ensemble: {algorithm(model['algorithm'])} of {len(view.members(name))} models"
    return algorithm(model["algorithm"])


def event(view: View, pattern: Event) -> str:
    if not pattern.domain:
        if pattern.table:
            which = "" if pattern.id is None else f"{pattern.id} "
            return f"an entry in cohort {which}of {pattern.table}"
        source = pattern.atlas or pattern.sql
        return f"an entry in the cohort of {source.name if source else ''}"
    concepts = pattern.concept_set
    if concepts is None:
        return "died" if pattern.domain == "death" else f"any {spaced(pattern.domain)} record"
    named = (name for name, other in view.plan.concepts.items() if other == concepts)
    if name := next(named, None):
        return _EVENTS[pattern.domain].format(spaced(name))
    known = view["concept_name"].set_index("concept_id")["concept_name"].to_dict()
    included = [item.concept for item in concepts.items if not item.excluded]
    names = [known.get(concept, f"concept {concept}") for concept in included[:_MOST_NAMED]]
    if more := len(included) - len(names):
        names.append(f"{more:,} more")
    return _EVENTS[pattern.domain].format(listed(names, "or"))


def window(span: Window) -> str:
    unit = "hour" if span.hours else "day"
    first, last = span.span
    if first is None:
        return "at any time" if last is None else f"up to {unit} {last}"
    if last is None:
        return f"from {unit} {first} on"
    return f"{unit} {first}" if first == last else f"{unit}s {first} to {last}"


def time_at_risk(view: View) -> str:
    outcome = view.plan.outcome
    unit, (first, last) = "hours" if outcome.hours else "days", outcome.span
    if "end" in (outcome.start_anchor, outcome.end_anchor):
        until = "onwards" if last is None else f"to {last} days after its {outcome.end_anchor}"
        return f"from {first} days after the entry's {outcome.start_anchor} {until}"
    if last is None:
        return f"{first} or more {unit} later" if first else "from then on"
    if first == 0 and unit == "days" and last <= 1:
        return "that day or the next" if last else "that day"
    return f"{first} to {last} {unit} later" if first else f"within {last} {unit}"


def question(view: View) -> str:
    entry, outcome = event(view, view.plan.target.entry), event(view, view.plan.outcome)
    return f"Among patients with {entry}, who will have {outcome} {time_at_risk(view)}?"


def threshold_rule(rule: str) -> str:
    kind, _, value = rule.partition(" ")
    return {
        "closest_to_perfect": "the threshold closest to perfect",
        "youden": "Youden's threshold",
        "risk": f"a risk of {value}",
        "sensitivity": f"the threshold for a sensitivity of {value}",
        "balanced": f"{value} on the class-balanced scale",
    }[kind]
