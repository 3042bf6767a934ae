"""Patient-level prediction with ensembles, straight on an OMOP CDM database."""

from omop_ensemble.errors import InputError

# Lazy, so that `--help` and a fault in a study file need not wait for scikit-learn.
lazy from omop_ensemble.workflows.check import check
lazy from omop_ensemble.workflows.demo import demo
lazy from omop_ensemble.workflows.export import export
lazy from omop_ensemble.workflows.extract import extract
lazy from omop_ensemble.workflows.init import init
lazy from omop_ensemble.workflows.load import load, synth
lazy from omop_ensemble.workflows.models import combine
lazy from omop_ensemble.workflows.report import report
lazy from omop_ensemble.workflows.run import run
lazy from omop_ensemble.workflows.runs import runs
lazy from omop_ensemble.workflows.score import score
lazy from omop_ensemble.workflows.validate import validate

__all__ = [
    "InputError",
    "check",
    "combine",
    "demo",
    "export",
    "extract",
    "init",
    "load",
    "report",
    "run",
    "runs",
    "score",
    "synth",
    "validate",
]
