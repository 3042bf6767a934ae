"""From a study to its population: concepts, then the cohort, then the population rules."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

from omop_ensemble.data import Population, Step
from omop_ensemble.db.cdm import Cdm
from omop_ensemble.errors import DataError
from omop_ensemble.extraction.cohort import apply_rules, find_entries
from omop_ensemble.extraction.concepts import ResolvedSet
from omop_ensemble.extraction.events import Events
from omop_ensemble.extraction.population import (
    apply_follow_up_rules,
    apply_history_rules,
    label_entries,
    read_population,
)
from omop_ensemble.extraction.room import require_room
from omop_ensemble.study.definition import Study


@dataclass(frozen=True)
class Selection:
    """A population, whose entries also stand in the temporary table oe_population."""

    events: Events
    population: Population
    attrition: tuple[Step, ...]
    table: str  # the entries with their labels

    def require_entries(self) -> None:
        if not len(self.population):
            raise DataError(f"The population is empty. {self._losses()}")

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Adds to a complaint of too few patients where they were lost."""
        try:
            yield
        except DataError as error:
            raise DataError(f"{error} {self._losses()}") from None

    def _losses(self) -> str:
        counted = "cases" if len(self.population) else "entries"
        counts = [(getattr(step, counted), step.rule) for step in self.attrition]
        counts = [(count, rule) for count, rule in counts if count is not None]
        lost = [(before - after, rule) for (before, _), (after, rule) in pairwise(counts)]
        most, rule = max(lost, default=(0, ""))
        if most:
            cause = f"The rule '{rule}' lost the most {counted}: {most:,} of {counts[0][0]:,}."
        elif counted == "cases":
            cause = "No rule lost a case: check the outcome's concepts and window."
        else:
            cause = "No record matches `target.entry`."
        lines = (
            f"  {step.rule}: {step.entries:,} entries"
            + ("" if step.cases is None else f", {step.cases:,} with the outcome")
            for step in self.attrition
        )
        return "\n".join([cause, *lines])


def select_population(
    cdm: Cdm,
    study: Study,
    trained_with: Mapping[int, ResolvedSet] | None = None,
    only: Collection[int] | None = None,
) -> Selection:
    """Refuses a population whose covariates, or those in `only`, would not fit in memory."""
    events = Events(cdm, study.events(), trained_with)
    funnel = find_entries(events, study.target, needs_times=study.counts_hours)
    label_entries(events, funnel, study.outcome)  # early, to count the cases that each rule loses
    apply_rules(events, funnel, study.target)
    apply_history_rules(funnel, study.population)
    apply_follow_up_rules(funnel, study.outcome, study.population)
    if persons := study.population.sample:
        name = f"random sample of at most {persons:,} persons"
        funnel.narrow(name, "population/sample.sql", persons=persons, seed=study.split.seed)
    offer_to_covariates(cdm, funnel.table)
    require_room(events, study, funnel.steps[-1].entries, only)
    population = read_population(cdm, funnel.table)
    return Selection(events, population, tuple(funnel.steps), funnel.table)


def offer_to_covariates(cdm: Cdm, entries: str, *, in_one_matrix: bool = True) -> None:
    """Makes these entries, without their labels, the rows of the next covariate matrix."""
    cdm.db.drop_temp("oe_population")
    sql = cdm.render("population/unlabelled.sql", entries=entries, in_one_matrix=in_one_matrix)
    cdm.db.create_temp("oe_population", sql)


def offer_sample(selection: Selection, at_most: int) -> int:
    """Offers an even sample of the entries, for estimates. Returns its size."""
    cdm, size = selection.events.cdm, len(selection.population)
    every = ceil(size / at_most)
    offer_to_covariates(cdm, cdm.render("population/every.sql", entries=selection.table, n=every))
    return size // every
