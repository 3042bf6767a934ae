"""From covariates and labels to fitted base models and ensembles."""

from omop_ensemble.learn.grid import check_models
from omop_ensemble.learn.predictor import Predictor
from omop_ensemble.learn.split import split_population
from omop_ensemble.learn.tables import TABLES
from omop_ensemble.learn.training import Trained, train

__all__ = ["TABLES", "Predictor", "Trained", "check_models", "split_population", "train"]
