"""The fitted models of a study: all that a model file needs, and no patient rows."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator

from omop_ensemble.data import Covariates, Floats, Integers, ModelInfo, Predictions
from omop_ensemble.learn.algorithms import algorithm_named
from omop_ensemble.learn.calibration import Calibration
from omop_ensemble.learn.features import Features
from omop_ensemble.learn.scaling import divided


@dataclass(frozen=True)
class BaseRate:
    """Stands in for a model that found nothing to go on."""

    info: ModelInfo
    risk: float


@dataclass(frozen=True)
class BaseModel:
    info: ModelInfo
    features: Features
    divisors: NDArray[np.float32]
    estimator: BaseEstimator
    calibration: Calibration | None

    @property
    def coefficients(self) -> Floats | None:
        """A linear model's weight per unit of each feature, before any calibration."""
        weights = getattr(self.estimator, "coef_", None)
        return None if weights is None else np.ravel(weights) / self.divisors

    @property
    def covariate_ids(self) -> Integers:
        weights = self.coefficients
        used = self.features if weights is None else self.features.keep(weights != 0)
        return np.concatenate([used.plain, used.flagged, *used.merged])

    def risks(self, features: csr_array) -> Floats:
        raw = self.estimator.predict_proba(divided(features, self.divisors))[:, 1]
        return self.calibration.apply(raw) if self.calibration else raw


@dataclass(frozen=True)
class Ensemble:
    info: ModelInfo
    combiner: BaseEstimator
    calibration: Calibration | None

    def risks(self, base: Predictions) -> Floats:
        members = np.column_stack([base.of(name) for name in self.info.members])
        raw = self.combiner.predict_proba(members)[:, 1]
        return self.calibration.apply(raw) if self.calibration else raw


@dataclass(frozen=True)
class Predictor:
    base: tuple[BaseModel | BaseRate, ...]
    ensembles: tuple[Ensemble, ...]

    @property
    def models(self) -> tuple[ModelInfo, ...]:
        return (*(model.info for model in self.base), *(model.info for model in self.ensembles))

    @property
    def fitted(self) -> list[BaseModel]:
        return [model for model in self.base if isinstance(model, BaseModel)]

    @property
    def covariate_ids(self) -> Integers:
        """The covariates that can move a prediction, in order."""
        used = [model.covariate_ids for model in self.fitted]
        return np.unique(np.concatenate([np.empty(0, np.int64), *used]))

    @property
    def keeping_training_rows(self) -> list[str]:
        """The models, such as an SVM, whose fitted form holds patients' covariates."""
        infos = (model.info for model in self.fitted)
        return [info.name for info in infos if algorithm_named(info.algorithm).keeps_training_rows]

    def without(self, names: Collection[str]) -> Self:
        """Drops these models, and the ensembles that need one of them."""
        dropped = set(names)
        return replace(
            self,
            base=tuple(model for model in self.base if model.info.name not in dropped),
            ensembles=tuple(
                model
                for model in self.ensembles
                if dropped.isdisjoint((model.info.name, *model.info.members))
            ),
        )

    def predict(self, covariates: Covariates) -> Predictions:
        """Columns are matched by covariate id. One that is lacking is absent in every row."""
        rows = covariates.matrix.shape[0]
        values = np.empty((rows, len(self.models)))
        base = Predictions(self.models[: len(self.base)], values[:, : len(self.base)])
        matrices: dict[str | None, csr_array] = {}
        for column, model in enumerate(self.base if rows else ()):
            if isinstance(model, BaseRate):
                values[:, column] = model.risk
                continue
            if model.info.feature_set not in matrices:
                matrices[model.info.feature_set] = model.features.matrix(covariates)
            values[:, column] = model.risks(matrices[model.info.feature_set])
        for column, ensemble in enumerate(self.ensembles if rows else (), len(self.base)):
            values[:, column] = ensemble.risks(base)
        return Predictions(self.models, values)
