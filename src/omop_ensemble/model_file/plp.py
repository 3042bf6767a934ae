"""A lasso model in the folder that PatientLevelPrediction's `savePlpModel` writes."""

import hashlib
import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from omop_ensemble.data import ModelInfo
from omop_ensemble.errors import InputError
from omop_ensemble.evaluate.decisions import Decisions
from omop_ensemble.extraction.covariates.ids import analysis_id
from omop_ensemble.extraction.covariates.plan import plan_analyses
from omop_ensemble.learn.features import Features
from omop_ensemble.learn.predictor import BaseModel, Predictor
from omop_ensemble.model_file.model import Origin, TrainedModel, covariate_table
from omop_ensemble.model_file.plp_design import study_of
from omop_ensemble.study.file import StudyFile, parse_study
from omop_ensemble.study.linked import read_text

NAME = "lasso"
_SETTINGS = ("attributes", "model", "modelDesign", "preprocessing", "trainDetails")
_INTERCEPT = "(Intercept)"
_COLUMNS = {
    "covariateId": "covariate_id",
    "covariateName": "covariate_name",
    "analysisId": "analysis_id",
    "conceptId": "concept_id",
    "covariateValue": "beta",
}


def read_plp_model(folder: Path) -> TrainedModel:
    if not (folder / "modelDesign.json").exists():
        raise InputError(
            f"{folder} is neither a model file nor a PatientLevelPrediction model's folder, "
            "which has modelDesign.json."
        )
    texts = {name: read_text(folder / f"{name}.json") for name in _SETTINGS}
    importance = read_text(folder / "covariateImportance.csv")
    digest = hashlib.sha256("".join([*texts.values(), importance]).encode()).hexdigest()
    try:
        settings = {name: json.loads(text) for name, text in texts.items()}
        described = pd.read_csv(io.StringIO(importance), dtype={"covariateId": str})
        origin = Origin(model_id=f"plp-{digest[:16]}", explanation_fidelity=1, needs_cohorts=True)
        return _model(settings, described, origin)
    except InputError as error:
        raise InputError(f"Cannot use the model {folder}: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{folder} is not as PatientLevelPrediction saves a model: {error!r:.200}"
        ) from None


def _model(settings: dict[str, Any], described: pd.DataFrame, origin: Origin) -> TrainedModel:
    kind = settings["attributes"]["predictionFunction"], settings["model"].get("modelType")
    if kind != ("predictCyclops", "logistic"):
        raise InputError(f"only lasso logistic regression is read, and this uses {kind[0]}.")
    text = json.dumps(study_of(settings["modelDesign"]), indent=1)
    study_file = parse_study(text, "its design", read=lambda name: "")

    fitted = settings["model"]["coefficients"]
    betas = dict(zip(fitted["covariateIds"], fitted["betas"], strict=True))
    intercept = betas.pop(_INTERCEPT)
    table = _weighed(pd.Series(betas, dtype=float), described)
    _refuse_unknown_analyses(table, study_file)
    ids = table["covariate_id"].to_numpy(np.int64)

    tidying = settings["preprocessing"].get("tidyCovariates") or {}
    factors = tidying.get("normFactors") or {"covariateId": [], "maxValue": []}
    largest = pd.Series(factors["maxValue"], np.array(factors["covariateId"], np.int64), float)
    divisors = largest[ids].to_numpy() if len(largest) else np.ones(len(ids))

    estimator = LogisticRegression()
    estimator.coef_, estimator.intercept_ = table[["beta"]].to_numpy().T, np.array([intercept])
    estimator.classes_ = np.array([0, 1])
    features = Features.as_stored(ids)  # a missing value is 0, as PatientLevelPrediction has it
    info = ModelInfo(NAME, "lasso", "all", NAME)
    lasso = BaseModel(info, features, divisors.astype(np.float32), estimator, None)

    attrition = settings["trainDetails"]["attrition"]
    prevalence = attrition["outcomes"][-1] / attrition["targetCount"][-1]
    terms = {"slope": table["beta"] / divisors, "offset": 0.0, "weight": table["beta"].abs()}
    covariates = covariate_table(table.assign(**terms, missing_means_zero=True))
    decisions = Decisions.untried([info], NAME, prevalence)
    return TrainedModel(study_file, {}, Predictor((lasso,), ()), decisions, covariates, origin)


def _weighed(betas: pd.Series, described: pd.DataFrame) -> pd.DataFrame:
    """The covariates with a coefficient. The JSON rounds them, so they are taken from the CSV."""
    table = described[described["covariateId"] != _INTERCEPT].rename(columns=_COLUMNS)
    table.index = pd.Index([int(float(number)) for number in table["covariate_id"]], "int64")
    betas.index = pd.Index([int(float(number)) for number in betas.index], "int64")
    exact = table["beta"].reindex(betas.index, fill_value=0)
    if (exact - betas).abs().max() > 1e-3 or table["beta"].drop(betas.index, errors="ignore").any():
        raise InputError("model.json and covariateImportance.csv have different coefficients.")
    if not exact.any():
        raise InputError("all of its coefficients are 0.")
    return table.assign(covariate_id=table.index)[table["beta"] != 0].sort_index()


def _refuse_unknown_analyses(table: pd.DataFrame, study_file: StudyFile) -> None:
    with study_file.locating():
        known = {analysis_id(analysis) for analysis in plan_analyses(study_file.study)}
    for row in table.itertuples():
        if row.covariate_id % 1000 not in known:
            raise InputError(
                f"its covariate '{row.covariate_name}' is of analysis {row.covariate_id % 1000}, "
                "which its covariate settings do not give in a form that can be extracted."
            )
