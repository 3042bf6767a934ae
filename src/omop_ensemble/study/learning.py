"""The study's sections on splitting, feature selection, models and ensembles."""

import re
from dataclasses import dataclass
from datetime import date
from math import prod
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, StrictInt, model_validator

from omop_ensemble.errors import suggest
from omop_ensemble.study.base import KeyFaultError, OneOrMore, Part, Share

AlgorithmName = Literal[
    "lasso",
    "ridge",
    "random_forest",
    "extra_trees",
    "adaboost",
    "xgboost",
    "lightgbm",
    "naive_bayes",
    "gaussian_naive_bayes",
    "logistic",
    "fda",
    "c50",
    "bagged_trees",
    "sparse_lda",
    "svm",
    "neural_net",
    "rusboost",
]
Resampling = Literal["none", "smote", "undersample", "class_weights"]
Choice = Literal["best", "one_standard_error"]
Stacker = Literal["logistic", "non_negative", "shrunk", "bayesian_logistic", "random_forest"]

MAX_CANDIDATES = 1000
DEFAULT_MODELS = ("lasso", "ridge", "xgboost", "extra_trees")
DEFAULT_ENSEMBLES = {"ensemble": {"combine": "stack", "using": "shrunk"}}


class SplitSettings(Part):
    test: Share = 0.2
    """The share of persons held out for testing."""
    by: Literal["random", "date"] = "random"
    """`date` tests on the latest entries."""
    test_from: date | None = None
    """With `by: date`, the first day of the test period, in place of `test`."""
    folds: Annotated[StrictInt, Field(ge=2, le=50)] = 5
    repeats: Annotated[StrictInt, Field(ge=1, le=20)] = 1
    """How many times the folds are drawn to compare the points of a grid."""
    seed: Annotated[StrictInt, Field(ge=0, lt=2**31)] = 1

    @model_validator(mode="after")
    def _check_date(self) -> Self:
        if self.test_from and self.by != "date":
            raise KeyFaultError("needs `by: date`.", "test_from")
        return self


class FeatureSet(Part):
    """Which covariates a model sees. It is worked out anew inside every fold."""

    min_frequency: Annotated[float, Field(ge=0, lt=1)] = 0.001
    """Drops covariates present in a smaller share of the training entries."""
    merge_below: Annotated[StrictInt, Field(ge=0)] = 20
    """Merges the levels of a categorical variable that have fewer training entries."""
    pnf_above: Annotated[float, Field(ge=0, lt=2)] | None = None
    chi_square_above: Annotated[float, Field(ge=0)] | None = None
    odds_ratio_above: Annotated[float, Field(ge=0)] | None = None
    information_gain_above: Annotated[float, Field(ge=0, lt=1)] | None = None
    """In bits."""

    @property
    def cutoffs(self) -> dict[str, float]:
        """The value that a covariate must exceed, for each score that has one."""
        keys = [key for key in type(self).model_fields if key.endswith("_above")]
        return {key.removesuffix("_above"): getattr(self, key) for key in self.given(*keys)}


class Training(Part):
    resample: Resampling = "none"
    choose: Choice = "best"


class ModelSettings(Part):
    algorithm: AlgorithmName | None = None
    """Needed only where the model's name is not an algorithm's."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Fixed values. With neither `params` nor `grid`, the algorithm's default grid is searched."""
    grid: dict[str, OneOrMore[Any]] = Field(default_factory=dict)
    """Values to search, in every combination."""
    resample: Resampling | None = None
    choose: Choice | None = None

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        for key in self.grid:
            if key in self.params:
                raise KeyFaultError("is also under `params`; keep one of them.", "grid", key)
        size = prod(map(len, self.grid.values()))
        if size > MAX_CANDIDATES:
            message = f"has {size:,} combinations; the limit is {MAX_CANDIDATES:,}."
            raise KeyFaultError(message, "grid")
        return self


class EnsembleSettings(Part):
    combine: Literal["mean", "weighted", "stack", "vote", "greedy"] = "mean"
    using: Stacker | None = None
    """The model that a stack fits; `logistic` if not given."""
    per: Literal["model", "feature_set"] | None = None
    """Makes one ensemble for each model, or for each feature set."""
    of: OneOrMore[str] | None = None
    without: OneOrMore[str] | None = None
    metric: Literal["auroc", "auprc"] = "auroc"
    """What `weighted`, `at_least` and `diverse` judge a member by, out of fold."""
    at_least: Share | None = None
    """Drops members whose `metric` is lower."""
    diverse: Annotated[StrictInt, Field(ge=2)] | None = None
    """Clusters the members into this many groups, and keeps the best of each."""
    by: Literal["hierarchical", "kmeans"] | None = None
    """The clustering for `diverse`; `hierarchical` if not given."""

    @model_validator(mode="after")
    def _check_companions(self) -> Self:
        if self.using and self.combine != "stack":
            raise KeyFaultError("needs `combine: stack`.", "using")
        if self.by and not self.diverse:
            raise KeyFaultError("needs `diverse`, the number of members to keep.", "by")
        return self


@dataclass(frozen=True)
class ModelPlan:
    """One model on one feature set. `family` is its key under `models`."""

    name: str
    family: str
    feature_set: str
    algorithm: str
    resample: Resampling
    choose: Choice

    def is_among(self, names: tuple[str, ...]) -> bool:
        return self.name in names or self.family in names


@dataclass(frozen=True)
class EnsemblePlan:
    """One ensemble, with the base models it may draw on. `family` is its key under `ensembles`."""

    name: str
    family: str
    candidates: tuple[ModelPlan, ...]


class Learning(Part):
    """The keys of a study that say what is fitted."""

    split: SplitSettings = SplitSettings()
    feature_sets: dict[str, FeatureSet] = Field(default={"all": FeatureSet()}, min_length=1)
    training: Training = Training()
    models: dict[str, ModelSettings] = Field(
        default={name: ModelSettings() for name in DEFAULT_MODELS}, min_length=1
    )
    ensembles: dict[str, EnsembleSettings] = Field(default_factory=dict)
    """A study that names neither models nor ensembles gets the default ensemble."""

    @property
    def base_models(self) -> list[ModelPlan]:
        return [
            ModelPlan(
                name=f"{family}.{feature_set}" if len(self.feature_sets) > 1 else family,
                family=family,
                feature_set=feature_set,
                algorithm=model.algorithm or family,
                resample=model.resample or self.training.resample,
                choose=model.choose or self.training.choose,
            )
            for family, model in self.models.items()
            for feature_set in self.feature_sets
        ]

    @property
    def ensemble_plans(self) -> list[EnsemblePlan]:
        return [plan for family in self.ensembles for plan in self._plans_of(family)]

    def _plans_of(self, family: str) -> list[EnsemblePlan]:
        settings = self.ensembles[family]
        groups: dict[str, list[ModelPlan]] = {}
        for model in self.base_models:
            wanted = settings.of is None or model.is_among(settings.of)
            if wanted and not model.is_among(settings.without or ()):
                group = model.family if settings.per == "model" else model.feature_set
                groups.setdefault(f"{family}.{group}" if settings.per else family, []).append(model)
        return [EnsemblePlan(name, family, tuple(models)) for name, models in groups.items()]

    @model_validator(mode="before")
    @classmethod
    def _add_default_ensemble(cls, given: Any) -> Any:
        if isinstance(given, dict) and not given.keys() & {"models", "ensembles"}:
            return given | {"ensembles": DEFAULT_ENSEMBLES}
        return given

    @model_validator(mode="after")
    def _check_models(self) -> Self:
        for section in ("feature_sets", "models", "ensembles"):
            for name in getattr(self, section):
                if not re.fullmatch(r"\w[\w -]{0,59}", name):
                    message = "a name has up to 60 letters, digits, spaces, '_' or '-'."
                    raise KeyFaultError(message, section, name)
        for name, model in self.models.items():
            if model.algorithm is None and name not in get_args(AlgorithmName):
                message = (
                    f"unknown algorithm. {suggest(name, get_args(AlgorithmName))} "
                    "A model with a name of your own needs `algorithm:`."
                )
                raise KeyFaultError(message, "models", name)
        for family in self.ensembles:
            self._check_members(family)
            self._check_size(family)
        return self

    def _check_members(self, family: str) -> None:
        if family in self.models:
            raise KeyFaultError("is also the name of a model; rename one.", "ensembles", family)
        known = dict.fromkeys([*self.models, *(model.name for model in self.base_models)])
        for key in ("of", "without"):
            for position, name in enumerate(getattr(self.ensembles[family], key) or ()):
                if name not in known:
                    message = f"the study has no model '{name}'. {suggest(name, known)}"
                    raise KeyFaultError(message, "ensembles", family, key, position)

    def _check_size(self, family: str) -> None:
        settings = self.ensembles[family]
        size = min((len(plan.candidates) for plan in self._plans_of(family)), default=0)
        if size < 2:
            more = "feature sets" if settings.per == "model" else "models"
            message = f"would combine {size} of the models, and needs two or more. Add {more}."
            raise KeyFaultError(message, "ensembles", family)
        if settings.diverse and settings.diverse > size:
            message = f"cannot keep {settings.diverse} members out of {size}."
            raise KeyFaultError(message, "ensembles", family, "diverse")
