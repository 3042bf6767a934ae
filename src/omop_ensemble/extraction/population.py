"""The study population: the cohort with its time at risk and labels, less whom the study drops."""

import pyarrow as pa

from omop_ensemble.data import ENTRY, Population
from omop_ensemble.db.cdm import Cdm
from omop_ensemble.extraction.events import Events, blaming
from omop_ensemble.extraction.funnel import Funnel
from omop_ensemble.extraction.vocabulary import concept_names
from omop_ensemble.study.cohorts import Outcome, PopulationSettings

_DEMOGRAPHICS = ("gender", "race", "ethnicity")
_ROWS = pa.schema(
    [
        *ENTRY,
        ("age", pa.float64()),
        *((name, pa.int64()) for name in _DEMOGRAPHICS),
        ("label", pa.int8()),
        ("time_at_risk", pa.int64()),
        ("risk_end_date", pa.date32()),
        ("left_early", pa.bool_()),
    ]
)
_FOLLOW_UP_STEPS = {
    "keep": "observed for a day at risk",
    "drop": "observed for the time at risk",
    "drop_non_cases": "observed for the time at risk, or a case",
}


def label_entries(events: Events, funnel: Funnel, outcome: Outcome) -> None:
    with blaming(("outcome",)):
        funnel.label("population/labelled.sql", events=events, outcome=outcome)


def apply_history_rules(funnel: Funnel, settings: PopulationSettings) -> None:
    if settings.washout:
        name = f"observed for {settings.washout} days before"
        funnel.narrow(name, "population/washout.sql", settings=settings)
    if settings.prior_outcome == "drop":
        funnel.narrow("no prior outcome", "population/no_prior_outcome.sql", settings=settings)


def apply_follow_up_rules(funnel: Funnel, outcome: Outcome, settings: PopulationSettings) -> None:
    if outcome.hours:
        funnel.narrow("time of outcome recorded", "population/timed_outcomes.sql")
    name = _FOLLOW_UP_STEPS[settings.short_follow_up]
    funnel.narrow(name, "population/followed.sql", settings=settings)


def read_population(cdm: Cdm, table: str) -> Population:
    rows = cdm.db.read(cdm.render("population/rows.sql", entries=table), _ROWS)
    entries = rows.to_pandas(date_as_object=False)
    concepts = {name: rows[name].fill_null(0).to_pandas() for name in _DEMOGRAPHICS}
    names = concept_names(cdm, {i for column in concepts.values() for i in column.unique()})
    return Population(entries.assign(**{name: ids.map(names) for name, ids in concepts.items()}))
