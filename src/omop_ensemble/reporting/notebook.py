"""A result as a notebook shows it."""

from dataclasses import replace
from functools import cached_property

from omop_ensemble.errors import InputError, suggest
from omop_ensemble.reporting.blocks import Figure
from omop_ensemble.reporting.charts.base import settings
from omop_ensemble.reporting.page import summary_html
from omop_ensemble.reporting.sections import figures, sections
from omop_ensemble.reporting.view import View
from omop_ensemble.results.result import Result


class Reported(Result):
    """Displays its summary, and offers the report's figures."""

    @cached_property
    def plots(self) -> dict[str, Figure]:
        """The figures by name, for the recommended model."""
        return figures(sections(View.of(self)))

    def plot(self, name: str, *models: str) -> Figure:
        """A figure for these models. One that shows a single model takes the first."""
        if name not in self.plots:
            raise InputError(f"There is no plot '{name}'. {suggest(name, self.plots)}")
        known = list(self.models["model"])
        for model in models:
            if model not in known:
                raise InputError(f"There is no model '{model}'. {suggest(model, known)}")
        figure = self.plots[name]
        if not models:
            return figure
        return replace(figure, spec=figure.spec | {"params": settings(View.of(self), list(models))})

    def _repr_html_(self) -> str:
        return summary_html(View.of(self))
