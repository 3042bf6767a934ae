"""Metrics, calibration and comparisons, from predictions and labels alone."""

from omop_ensemble.evaluate.decisions import Decisions, decide
from omop_ensemble.evaluate.description import describe
from omop_ensemble.evaluate.evaluation import evaluate
from omop_ensemble.evaluate.subgroups import check_subgroups
from omop_ensemble.evaluate.tables import TABLES

__all__ = ["TABLES", "Decisions", "check_subgroups", "decide", "describe", "evaluate"]
