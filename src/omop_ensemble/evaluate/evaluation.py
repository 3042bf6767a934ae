"""From predictions and labels to the tables of the results schema."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from omop_ensemble.data import Covariates, Population, Predictions
from omop_ensemble.errors import DataError
from omop_ensemble.evaluate.calibration import calibration_bins, observed_in, smooth_curve
from omop_ensemble.evaluate.classification import agreement_rows, threshold_rows
from omop_ensemble.evaluate.comparisons import comparison_rows
from omop_ensemble.evaluate.curves import curve, net_benefit, risk_histogram
from omop_ensemble.evaluate.decisions import Decisions
from omop_ensemble.evaluate.metrics import Scored, metric_rows
from omop_ensemble.evaluate.sample import Sample
from omop_ensemble.evaluate.subgroups import demographic_levels, subgroups
from omop_ensemble.evaluate.tables import EVALUATION_TABLES, Row, frame
from omop_ensemble.evaluate.verdict import verdict
from omop_ensemble.study.evaluation import EvaluationSettings

Rows = dict[str, list[Row]]


def evaluate(
    predictions: Predictions,
    population: Population,
    covariates: Covariates | None,
    split: str,
    settings: EvaluationSettings,
    decisions: Decisions,
    seed: int,
) -> dict[str, pd.DataFrame]:
    """Every table of `EVALUATION_TABLES`. Subgroups are left out where `covariates` is None.

    The `cv` split made the decisions, so it cannot judge them: it gets overall metrics alone.
    """
    if not len(population):
        raise DataError(f"the {split} set has no entries to evaluate. Check the attrition.")
    held_out = split != "cv"
    decisions = decisions.keeping(predictions.names)
    sample = Sample.of(population.labels, population.subject_ids)
    scored = Scored.of(predictions, sample, settings.bootstrap if held_out else 0, seed)

    rows: Rows = {name: [] for name in EVALUATION_TABLES}
    rows["metric"] += metric_rows(scored, "all")
    rows["subgroup"].append(_size(sample) | {"subgroup": "all", "position": 0})
    rows["threshold_metric"] += threshold_rows(scored, decisions)
    if held_out:
        if covariates is not None:
            _add_subgroups(rows, scored, population, covariates, settings, seed)
        _add_plots(rows, scored)
        rows["calibration_demographic"] += _by_age_and_gender(scored, population)
        rows["comparison"] += comparison_rows(scored, decisions.recommended, settings, seed)
        rows["agreement"] += agreement_rows(scored, decisions)
        rows["verdict"].append(verdict(scored, decisions, split))
    return {name: frame(name, pd.DataFrame(of).assign(split=split)) for name, of in rows.items()}


def _size(sample: Sample) -> dict[str, object]:
    return {"entries": len(sample), "persons": sample.persons, "cases": sample.is_case.sum()}


def _add_subgroups(
    rows: Rows,
    scored: Scored,
    population: Population,
    covariates: Covariates,
    settings: EvaluationSettings,
    seed: int,
) -> None:
    models, values = scored.predictions.models, scored.predictions.values
    # A covariate that is listed both by name and by id counts once.
    for variable, levels in dict(subgroups(settings, population, covariates)).items():
        if not levels:
            absent = {"subgroup": variable, "reason": "these data lack the covariate"}
            rows["metric"] += [absent | {"model": m.name, "metric": "auroc"} for m in models]
        for level, inside in levels.items():
            name, sample = f"{variable}: {level}", scored.sample.take(inside)
            part = Scored.of(Predictions(models, values[inside]), sample, settings.bootstrap, seed)
            rows["metric"] += metric_rows(part, name)
            place = {"variable": variable, "level": level, "position": len(rows["subgroup"])}
            rows["subgroup"].append(_size(sample) | place | {"subgroup": name})


def _add_plots(rows: Rows, scored: Scored) -> None:
    for model in scored.predictions.models:
        ranking, risks = scored.rankings[model.name], scored.predictions.of(model.name)
        plots = {"curve": curve(ranking)}
        if model.is_risk:
            predicted, observed = smooth_curve(risks, scored.sample)
            plots |= {
                "net_benefit": net_benefit(ranking),
                "risk_histogram": risk_histogram(ranking),
                "calibration_bin": pd.DataFrame(calibration_bins(risks, scored.sample)),
                "calibration_curve": pd.DataFrame(
                    {"predicted": predicted, "observed": np.clip(observed, 0, 1)}
                ),
            }
        for name, points in plots.items():
            rows[name] += points.assign(model=model.name).to_dict("records")


def _by_age_and_gender(scored: Scored, population: Population) -> Iterator[Row]:
    genders = demographic_levels(population, "gender")
    ages = demographic_levels(population, "age_group")
    for gender, (position, age_group) in product(genders, enumerate(ages)):
        inside = genders[gender] & ages[age_group]
        if not inside.any():
            continue
        cell = {"gender": gender, "age_group": age_group, "position": position}
        observed = observed_in(inside, scored.sample)
        means = scored.predictions.values[inside].mean(axis=0)
        for model, predicted in zip(scored.predictions.models, means, strict=True):
            if model.is_risk:
                yield {**cell, **observed, "model": model.name, "predicted": predicted}
