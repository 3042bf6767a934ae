"""Several runs in one table."""

import json

import pandas as pd

from omop_ensemble.results.reading import stored_runs
from omop_ensemble.results.store import Store
from omop_ensemble.study.outline import read_outline

_METRICS = ["auroc", "auprc", "brier", "calibration_slope"]


def listed(store: Store) -> pd.DataFrame:
    """Each run with its cohort, and its recommended model's figures on held-out patients."""
    runs = stored_runs(store).set_index("run_id")
    cohorts = store.select("attrition").sort_values("step").drop_duplicates("run_id", keep="last")
    models = store.select("model").query("recommended")[["run_id", "model"]]
    metrics = _held_out(store).merge(models).pivot(index="run_id", columns="metric", values="value")
    parts = [
        cohorts.set_index("run_id")[["entries", "cases"]].astype("Int64"),
        models.set_index("run_id")["model"].rename("recommended"),
        metrics.reindex(columns=_METRICS),
        store.select("verdict").groupby("run_id")["finding"].first().rename("ensemble"),
        runs["error"],
    ]
    rows = runs[["study", "kind", "status", "started_at", "cdm"]]
    return pd.concat([rows, *(part.reindex(runs.index) for part in parts)], axis=1).reset_index()


def compared(store: Store, run_ids: list[str]) -> pd.DataFrame:
    """A column for each run: its row of `listed`, every model's AUROC, and settings that differ."""
    overview = listed(store).set_index("run_id").loc[run_ids].T
    aurocs = _held_out(store).query("metric == 'auroc'")
    aurocs = aurocs[aurocs["run_id"].isin(run_ids)].pivot(
        index="model", columns="run_id", values="value"
    )
    texts = stored_runs(store).set_index("run_id")["study_text"]
    settings = pd.DataFrame({run: _settings(texts[run]) for run in run_ids})
    differing = settings[settings.nunique(axis=1, dropna=False) > 1]
    parts = [
        overview,
        aurocs.add_prefix("auroc of ", axis=0),
        differing.add_prefix("study: ", axis=0),
    ]
    return pd.concat(parts)[run_ids].dropna(how="all")


def _held_out(store: Store) -> pd.DataFrame:
    return store.select("metric").query("split != 'cv' and subgroup == 'all'")


def _settings(study_text: str) -> dict[str, str]:
    """Each section of a study file on one line, without its comments."""
    sections = read_outline(study_text).content
    return {key: json.dumps(value, default=str) for key, value in sections.items()}
