"""From a study to its population: concepts, then the cohort, then the population rules."""

from dataclasses import dataclass

from omop_ensemble.data import Population, Step
from omop_ensemble.db.cdm import Cdm
from omop_ensemble.extract.cohort import build_cohort
from omop_ensemble.extract.events import Events
from omop_ensemble.extract.population import build_population
from omop_ensemble.study.definition import Study


@dataclass(frozen=True)
class Selection:
    """A population, whose entries also stand in the temporary table oe_population."""

    events: Events
    population: Population
    attrition: tuple[Step, ...]


def select_population(cdm: Cdm, study: Study) -> Selection:
    events = Events(cdm, study.events())
    funnel = build_cohort(events, study.target, needs_times=study.counts_hours)
    population = build_population(events, funnel, study.outcome, study.population)
    unlabelled = cdm.render("population/unlabelled.sql", entries=funnel.table)
    cdm.db.create_temp("oe_population", unlabelled)
    return Selection(events, population, tuple(funnel.steps))
