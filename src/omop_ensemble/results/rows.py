"""The stages' values as rows of the results schema."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from omop_ensemble.data import ModelInfo, Population, Predictions, Step
from omop_ensemble.results.schema import TABLES

Tables = Mapping[str, pd.DataFrame]


def frame(name: str, rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=TABLES[name].names)


def joined(*parts: Tables) -> dict[str, pd.DataFrame]:
    """Stacks the tables of one name."""
    names = dict.fromkeys(name for part in parts for name in part)
    return {
        name: pd.concat([part[name] for part in parts if name in part], ignore_index=True)
        for name in names
    }


def attrition_rows(steps: Iterable[Step]) -> Tables:
    rows = ({"step": number, **asdict(step)} for number, step in enumerate(steps, start=1))
    return {"attrition": frame("attrition", rows).astype({"cases": "Int64"})}


def model_rows(models: Iterable[ModelInfo], recommended: str) -> Tables:
    rows = (
        asdict(model)
        | {
            "model": model.name,
            "is_ensemble": model.is_ensemble,
            "recommended": model.name == recommended,
            "position": position,
            "params": json.dumps(dict(model.params)),
        }
        for position, model in enumerate(models)
    )
    return {"model": frame("model", rows)}


def prediction_rows(predictions: Predictions, population: Population, split: str) -> Tables:
    entries = population.entries.reindex(columns=["subject_id", "cohort_start_date", "label"])
    model, entry = np.divmod(np.arange(predictions.values.size), max(len(entries), 1))
    rows = entries.iloc[entry].assign(
        model=pd.array(predictions.names, "str").take(model),
        split=split,
        risk=predictions.values.ravel(order="F"),
    )
    return {"prediction": rows[TABLES["prediction"].names].reset_index(drop=True)}


def explanation_rows(reasons: pd.DataFrame, population: Population, model: str) -> Tables:
    """`reasons` is indexed by the population's row numbers."""
    return {"explanation": reasons.join(population.entries).assign(model=model)}


def concept_name_rows(names: Mapping[int, str]) -> Tables:
    rows = ({"concept_id": concept, "concept_name": name} for concept, name in names.items())
    return {"concept_name": frame("concept_name", rows)}


def model_use_rows(
    model_id: str, cdm_id: str, as_of: date | None = None, fidelity: float | None = None
) -> Tables:
    row = {"model_id": model_id, "cdm_id": cdm_id, "as_of": as_of, "explanation_fidelity": fidelity}
    return {"model_use": frame("model_use", [row])}


def timing_rows(seconds: Mapping[str, float]) -> Tables:
    stages = enumerate(seconds.items(), start=1)
    rows = ({"step": step, "stage": stage, "seconds": took} for step, (stage, took) in stages)
    return {"timing": frame("timing", rows)}


def note_rows(notes: Iterable[str]) -> Tables:
    numbered = enumerate(dict.fromkeys(notes), start=1)
    return {"note": frame("note", ({"step": step, "note": note} for step, note in numbered))}
