"""The learners. A study's algorithm `name` is the `ALGORITHM` of the module `name` here."""

from importlib import import_module

from omop_ensemble.learn.algorithms.base import Algorithm


def algorithm_named(name: str) -> Algorithm:
    """Imports on demand, so that a study pays only for the libraries it uses."""
    return import_module(f"{__name__}.{name}").ALGORITHM
