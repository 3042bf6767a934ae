"""Everything that cuts a model's ranking: thresholds, curves, histograms and calibration.

Two cuts of one ranking enclose a group of patients, whichever tables they stand in. So each
ranking gets one set of cuts that are far apart, and all of its tables are built from those.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from omop_ensemble.evaluate.calibration import observed_in
from omop_ensemble.evaluate.sample import Sample
from omop_ensemble.reporting.disclosure.cells import Chain, Rule, significant
from omop_ensemble.reporting.view import View

_FLAGGED = ["true_positives", "false_positives"]
_CONFUSION = [*_FLAGGED, "false_negatives", "true_negatives"]


def band_tables(view: View, rule: Rule) -> dict[str, pd.DataFrame]:
    size = view.size(view.split)
    if size is None or not rule.judged:
        return {}
    everyone = size["cases"], size["entries"] - size["cases"]
    cuts = _admitted(view, rule, everyone)
    frozen = view.held_out("threshold_metric")
    shown = pd.MultiIndex.from_frame(frozen[["model", "rule"]]).isin(
        pd.MultiIndex.from_frame(cuts[["model", "rule"]].dropna())
    )
    frozen.loc[~shown, [*_CONFUSION, "value", "ci_low", "ci_high"]] = np.nan
    frozen["threshold"] = significant(frozen["threshold"], 3)
    grid = _net_benefit(cuts[~cuts["model"].isin(rule.coarse)], everyone)
    bins = view.held_out("calibration_bin").loc[lambda rows: ~rows["model"].isin(rule.coarse)]
    edges = cuts.query("source == 'bin'")
    return {
        "threshold_metric": frozen,
        "net_benefit": grid.assign(split=view.split),
        "curve": _curves(view, cuts, everyone).assign(split=view.split),
        "risk_histogram": _histograms(grid, everyone).assign(split=view.split),
        "calibration_bin": _bins(bins, edges, rule).assign(split=view.split),
    }


def _admitted(view: View, rule: Rule, everyone: tuple[int, int]) -> pd.DataFrame:
    """The cuts that may be shown. The study's own go first, then coarse ones, then fine ones."""
    grid = view.held_out("net_benefit")
    grid = grid.assign(source="grid", turn=np.where((grid["threshold"] * 1000).round() % 50, 4, 2))
    bins = view.held_out("calibration_bin").sort_values("bin", ascending=False)
    edges = bins[["model", "bin"]].assign(
        true_positives=bins.groupby("model")["cases"].cumsum(),
        false_positives=(bins["entries"] - bins["cases"]).groupby(bins["model"]).cumsum(),
        source="bin",
        turn=np.where(bins["bin"] % 2, 1, 3),
    )
    others = pd.concat([edges, grid])
    flagged = others[_FLAGGED].sum(axis=1)
    # A cut that flags no one, or everyone, would only give away the most extreme risk.
    others = others[(flagged > 0) & (flagged < sum(everyone)) & ~others["model"].isin(rule.coarse)]
    cuts = pd.concat([view.frozen_thresholds.assign(source="frozen", turn=0), others])
    cuts = cuts.sort_values("turn", kind="stable")

    rankings = _rankings(view)
    chains = {n: Chain(rule.entries, (0, 0), everyone, zeros=False) for n in rankings.unique()}
    rows = cuts[["model", *_FLAGGED]].itertuples(index=False)
    return cuts.loc[[chains[rankings[model]].admits(counts) for model, *counts in rows]]


def _rankings(view: View) -> pd.Series[int]:
    """A number for each model, shared by those that rank patients alike."""
    numbers: dict[frozenset[Any], int] = {}
    by_model = {
        model: numbers.setdefault(frozenset(points[_FLAGGED].itertuples(index=False)), len(numbers))
        for model, points in view.held_out("curve").groupby("model")
    }
    return pd.Series(by_model, name="ranking").rename_axis("model")


def _curves(view: View, cuts: pd.DataFrame, everyone: tuple[int, int]) -> pd.DataFrame:
    """Models that rank alike get the same points, lest they seem to differ."""
    rankings = _rankings(view)
    alike = cuts.join(rankings, on="model")[["ranking", *_FLAGGED]].merge(rankings.reset_index())
    ends = alike[["model"]].assign(**dict(zip(_FLAGGED, everyone, strict=True)))
    points = pd.concat([cuts, alike, ends]).drop_duplicates(["model", *_FLAGGED])
    points = points[points[_FLAGGED].sum(axis=1) > 0].sort_values(["model", *_FLAGGED])
    found, false_alarms = (points[column] for column in _FLAGGED)
    return points.assign(
        sensitivity=found / everyone[0],
        specificity=1 - false_alarms / everyone[1],
        ppv=found / (found + false_alarms),
    )


def _net_benefit(cuts: pd.DataFrame, everyone: tuple[int, int]) -> pd.DataFrame:
    points = cuts[["model", *_FLAGGED]].assign(threshold=significant(cuts["threshold"], 3))
    divides = points[_FLAGGED].sum(axis=1).between(0, sum(everyone), "neither")
    points = points[divides & points["threshold"].between(0, 1, "neither")]
    points = points.drop_duplicates(["model", "threshold"]).sort_values(["model", "threshold"])
    harm = points["threshold"] / (1 - points["threshold"])
    found, false_alarms = (points[column] for column in _FLAGGED)
    return points.assign(net_benefit=(found - harm * false_alarms) / sum(everyone))


def _histograms(grid: pd.DataFrame, everyone: tuple[int, int]) -> pd.DataFrame:
    rows = []
    for model, cuts in grid.groupby("model"):
        edges = [(0, *everyone), *cuts[["threshold", *_FLAGGED]].itertuples(index=False), (1, 0, 0)]
        rows += [
            (model, low[0], high[0], low[1] - high[1], low[2] - high[2])
            for low, high in pairwise(edges)
        ]
    return pd.DataFrame(rows, columns=["model", "risk_from", "risk_to", "cases", "non_cases"])


def _bins(bins: pd.DataFrame, edges: pd.DataFrame, rule: Rule) -> pd.DataFrame:
    """A bin whose lower edge was not admitted joins the one below."""
    admitted = set(edges[["model", "bin"]].itertuples(index=False, name=None))
    bins = bins.sort_values("bin")
    starts = pd.Series(
        [key in admitted for key in zip(bins["model"], bins["bin"], strict=True)], bins.index, int
    )
    pooled = bins.groupby(["model", starts.groupby(bins["model"]).cumsum() + 1])
    return pd.DataFrame(
        {"model": model, "bin": number} | observed(parts, rule) for (model, number), parts in pooled
    )


def observed(parts: pd.DataFrame, rule: Rule) -> dict[str, Any]:
    """Several groups of calibration as one."""
    entries, cases = parts["entries"].sum(), parts["cases"].sum()
    rows = np.arange(entries)
    group = observed_in(rows >= 0, Sample.of(rows < cases, rows))
    # That interval takes each entry for a person, and would be too narrow where they repeat.
    interval = {} if rule.entries == rule.persons else {"ci_low": None, "ci_high": None}
    predicted = np.average(parts["predicted"], weights=parts["entries"])
    return {**group, **interval, "predicted": predicted}
