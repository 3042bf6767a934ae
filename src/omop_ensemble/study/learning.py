"""The study's sections on splitting, feature selection, models and ensembles."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictInt, model_validator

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
Count = Annotated[StrictInt, Field(ge=1)]


class SplitSettings(Part):
    test: Share = 0.2
    """The share of persons held out for testing."""
    by: Literal["random", "date"] = "random"
    """`date` tests on the latest entries."""
    test_from: date | None = None
    """With `by: date`, the first day of the test period, in place of `test`."""
    folds: Annotated[StrictInt, Field(ge=2, le=50)] = 5
    repeats: Annotated[StrictInt, Field(ge=1, le=20)] = 1
    seed: Annotated[StrictInt, Field(ge=0, lt=2**31)] = 1

    @model_validator(mode="after")
    def _check_date(self) -> Self:
        if self.test_from and self.by != "date":
            raise KeyFaultError("needs `by: date`.", "test_from")
        return self


class FeatureSet(Part):
    min_frequency: Annotated[float, Field(ge=0, lt=1)] = 0.001
    pnf_above: Annotated[float, Field(ge=0, le=2)] | None = None
    chi_square_above: Annotated[float, Field(ge=0)] | None = None
    odds_ratio_above: Annotated[float, Field(ge=0)] | None = None
    information_gain_above: Annotated[float, Field(ge=0)] | None = None


class Training(Part):
    resample: Resampling = "none"
    choose: Choice = "best"


class ModelSettings(Part):
    algorithm: AlgorithmName | None = None
    """Needed only where the model's name is not an algorithm's."""
    params: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, OneOrMore[Any]] = Field(default_factory=dict)
    resample: Resampling | None = None
    choose: Choice | None = None


class EnsembleSettings(Part):
    combine: Literal["mean", "weighted", "stack", "vote"] = "mean"
    per: Literal["model", "feature_set"] | None = None
    of: OneOrMore[str] | None = None
    without: OneOrMore[str] | None = None
    using: Literal["logistic", "random_forest", "bayesian_logistic"] | None = None
    diverse: Count | None = None
    by: Literal["hierarchical", "kmeans"] | None = None


class Learning(Part):
    """The keys of a study that say what is fitted."""

    split: SplitSettings = SplitSettings()
    feature_sets: dict[str, FeatureSet] = Field(default={"all": FeatureSet()}, min_length=1)
    training: Training = Training()
    models: dict[str, ModelSettings] = Field(default={"lasso": ModelSettings()}, min_length=1)
    ensembles: dict[str, EnsembleSettings] = Field(default_factory=dict)
