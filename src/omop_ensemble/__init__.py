"""Patient-level prediction with ensembles, straight on an OMOP CDM database."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from omop_ensemble.errors import InputError

if TYPE_CHECKING:
    from omop_ensemble.workflows.check import check
    from omop_ensemble.workflows.demo import demo
    from omop_ensemble.workflows.export import export
    from omop_ensemble.workflows.extract import extract
    from omop_ensemble.workflows.init import init
    from omop_ensemble.workflows.load import load, synth
    from omop_ensemble.workflows.models import combine
    from omop_ensemble.workflows.report import report
    from omop_ensemble.workflows.run import run
    from omop_ensemble.workflows.runs import runs
    from omop_ensemble.workflows.score import score
    from omop_ensemble.workflows.validate import validate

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

_WORKFLOW_OF = {
    "synth": "load",
    "combine": "models",
}  # any other verb is in the module of its own name


def __getattr__(verb: str) -> Any:
    # On demand, so that `--help` and a fault in a study file need not wait for scikit-learn.
    if verb not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {verb!r}")
    return getattr(import_module(f"{__name__}.workflows.{_WORKFLOW_OF.get(verb, verb)}"), verb)
