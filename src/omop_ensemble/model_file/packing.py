"""From a run's trained models to what may leave the site."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from omop_ensemble.data import Covariates, Predictions
from omop_ensemble.evaluate.decisions import Decisions
from omop_ensemble.evaluate.shift import Moments
from omop_ensemble.extraction.concepts import ResolvedSet
from omop_ensemble.learn.explanation import contributions, fidelity, linear_terms
from omop_ensemble.learn.features import columns_by_id
from omop_ensemble.learn.predictor import Predictor
from omop_ensemble.model_file.model import Origin, RiskProfile, TrainedModel, covariate_table
from omop_ensemble.study.file import StudyFile

MIN_ENTRIES = 11  # statistics of fewer come too near to a patient's own values


@dataclass(frozen=True)
class Seen:
    covariates: Covariates
    predictions: Predictions


def pack(
    study_file: StudyFile,
    concept_sets: Mapping[int, ResolvedSet],
    predictor: Predictor,
    decisions: Decisions,
    training: Seen,
    test: Seen,
    origin: Origin,
    *,
    keep_training_rows: bool,
) -> tuple[TrainedModel | None, list[str]]:
    """The model, unless every one is left out, and what the user should know of it."""
    trained, notes = [model.name for model in predictor.models], []
    if holders := predictor.keeping_training_rows:
        if keep_training_rows:
            notes.append(f"The model file holds patients' covariates, in {', '.join(holders)}.")
        else:
            predictor = predictor.without(holders)
            decisions = decisions.keeping(model.name for model in predictor.models)
            notes.append(_left_out(holders, trained, decisions))
    if not predictor.models:
        return None, notes

    best = decisions.recommended
    risks = training.predictions.of(best)
    terms = linear_terms(predictor, best, training.covariates, risks)
    covariates = _described(predictor.covariate_ids, training.covariates, terms)
    unseen = columns_by_id(test.covariates, predictor.covariate_ids)
    measured = {
        "risks": RiskProfile.of(risks),
        "explanation_fidelity": fidelity(unseen, covariates, test.predictions.of(best)),
    }
    concept_sets = {key: replace(found, notes=()) for key, found in concept_sets.items()}
    origin = origin.model_copy(update=measured)
    return TrainedModel(study_file, concept_sets, predictor, decisions, covariates, origin), notes


def _left_out(holders: list[str], trained: list[str], kept: Decisions) -> str:
    cause = f"{', '.join(holders)} would carry patients' covariates"
    remedy = "Give --keep-training-rows to keep them all."
    if not kept.models:
        return f"There is no model file, because {cause}. {remedy}"
    gone = ", ".join(name for name in trained if name not in kept.models)
    return (
        f"The model file leaves out {gone}, because {cause}. "
        f"Of the rest, it recommends {kept.recommended}. {remedy}"
    )


def _described(ids: np.ndarray, training: Covariates, terms: pd.DataFrame) -> pd.DataFrame:
    matrix = columns_by_id(training, ids)
    table = training.ref.set_index("covariate_id").loc[ids]
    table = table.join(
        [Moments.of(matrix).summary(table), terms.reindex(ids).fillna({"slope": 0, "offset": 0})]
    )
    # A count that everyone has weighs only as far as it is unusual.
    is_count = table["missing_means_zero"] & ~table["is_binary"]
    table["offset"] -= (table["slope"] * table["mean"]).where(is_count, 0)
    sizes = Moments.of(contributions(matrix, table)).summary(table.assign(missing_means_zero=True))
    table["weight"] = np.sqrt(sizes["variance"])
    table.loc[table["entries"] < MIN_ENTRIES, ["prevalence", "mean", "variance"]] = np.nan
    return covariate_table(table.rename_axis("covariate_id").reset_index())
