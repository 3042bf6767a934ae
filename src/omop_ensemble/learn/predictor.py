"""The fitted models of a study: all that a model file needs, and no patient rows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator

from omop_ensemble.data import Covariates, Floats, Integers, ModelInfo, Predictions
from omop_ensemble.learn.algorithms import algorithm_named
from omop_ensemble.learn.calibration import Calibration
from omop_ensemble.learn.features import Features
from omop_ensemble.learn.parallel import run_all
from omop_ensemble.learn.scaling import divided

Curves = tuple[Calibration, ...]


def _through(curves: Curves, risks: Floats) -> Floats:
    for curve in curves:
        risks = curve.apply(risks)
    return risks


@dataclass(frozen=True)
class BaseRate:
    """Stands in for a model that found nothing to go on."""

    info: ModelInfo
    risk: float

    def risks(self, features: object) -> float:
        return self.risk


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
    # Across sites, each member comes as its own site had recalibrated it.
    member_curves: tuple[Curves, ...] = ()

    def risks(self, base: Predictions) -> Floats:
        curves = self.member_curves or ((),) * len(self.info.members)
        pairs = zip(self.info.members, curves, strict=True)
        members = np.column_stack([_through(own, base.of(name)) for name, own in pairs])
        raw = self.combiner.predict_proba(members)[:, 1]
        return self.calibration.apply(raw) if self.calibration else raw


@dataclass(frozen=True)
class Predictor:
    base: tuple[BaseModel | BaseRate, ...]
    ensembles: tuple[Ensemble, ...]  # each after its members, which may be ensembles too
    # By model name, a curve for each recalibration. Ensembles take their members without them.
    adjustments: Mapping[str, Curves] = field(default_factory=dict)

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

    def needed_for(self, names: Collection[str]) -> Self:
        """These models, with the members that they draw on."""
        needed = set(names)
        for ensemble in reversed(self.ensembles):
            if ensemble.info.name in needed:
                needed.update(ensemble.info.members)
        return self.without([model.name for model in self.models if model.name not in needed])

    def recalibrated(self, curves: Mapping[str, Calibration]) -> Self:
        longer = {name: (*self.adjustments.get(name, ()), new) for name, new in curves.items()}
        return replace(self, adjustments={**self.adjustments, **longer})

    def prefixed(self, prefix: str) -> Self:
        """With names that stay apart from those of another site's models."""

        def renamed(model: Any) -> Any:
            info = replace(
                model.info,
                name=prefix + model.info.name,
                family=prefix + model.info.family,
                feature_set=model.info.feature_set and prefix + model.info.feature_set,
                members=tuple(prefix + member for member in model.info.members),
            )
            return replace(model, info=info)

        return type(self)(
            tuple(map(renamed, self.base)),
            tuple(map(renamed, self.ensembles)),
            {prefix + name: curves for name, curves in self.adjustments.items()},
        )

    def predict(self, covariates: Covariates, jobs: int = 1) -> Predictions:
        """Columns are matched by covariate id. One that is lacking is absent in every row."""
        rows = covariates.matrix.shape[0]
        found = Predictions(self.models, np.empty((rows, len(self.models))))
        if not rows:
            return found
        features = {model.info.feature_set: model.features for model in self.fitted}
        matrices = {name: each.matrix(covariates) for name, each in features.items()}
        tasks = (partial(model.risks, matrices.get(model.info.feature_set)) for model in self.base)
        risks: Any  # of a base rate, one number
        for column, risks in enumerate(run_all(tasks, jobs)):
            found.values[:, column] = risks
        for column, ensemble in enumerate(self.ensembles, len(self.base)):
            found.values[:, column] = ensemble.risks(found)
        for column, name in enumerate(found.names):
            found.values[:, column] = _through(self.adjustments.get(name, ()), found.of(name))
        return found
