"""Fitting a model's risks to another site, leaving the order of patients as it is."""

from dataclasses import replace

import numpy as np

from omop_ensemble.data import Population, Predictions
from omop_ensemble.errors import DataError
from omop_ensemble.learn.calibration import recalibrate
from omop_ensemble.learn.split import folds_by_person
from omop_ensemble.model_file.model import RiskProfile, TrainedModel, learnt_until


def recalibrated(
    model: TrainedModel,
    predictions: Predictions,
    population: Population,
    model_id: str,
    cdm_id: str,
) -> tuple[TrainedModel, Predictions]:
    """The new model, and cross-fitted risks: none comes from a curve that saw its own label."""
    labels, best = population.labels, model.decisions.recommended
    folds = folds_by_person(population, model.study_file.study.split)
    curves, values = {}, predictions.values.copy()
    for column, info in enumerate(predictions.models):
        if info.is_risk:
            curves[info.name], values[:, column] = recalibrate(values[:, column], labels, folds)
    if curves[best].slope == 0 and np.ptp(predictions.of(best)):
        raise DataError(
            f"Here the outcome is no likelier where {best} gives a higher risk, and no "
            "recalibration can mend that. Validate without --recalibrate to see the figures."
        )
    origin = {
        "model_id": model_id,
        "risks": RiskProfile.of(curves[best].apply(predictions.of(best))),
        "learnt_until": model.origin.learnt_until | learnt_until(cdm_id, population),
    }
    new = replace(
        model,
        predictor=model.predictor.recalibrated(curves),
        decisions=model.decisions.moved({n: c.apply for n, c in curves.items()}, labels.mean()),
        origin=model.origin.model_copy(update=origin),
    )
    return new, Predictions(predictions.models, values)
