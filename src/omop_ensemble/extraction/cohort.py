"""The target cohort: entry events, then each rule in turn."""

from omop_ensemble.extraction.events import Events, blaming
from omop_ensemble.extraction.funnel import Funnel
from omop_ensemble.study.cohorts import Target
from omop_ensemble.study.events import Window

_ANY_TIME = Window(hours=(None, None))


def find_entries(events: Events, target: Target, *, needs_times: bool) -> Funnel:
    """`needs_times` says that some window of the study is in hours from the entry."""
    funnel = Funnel(events.cdm, events.steps_within(target.entry))
    with blaming(("target", "entry")):
        window = _ANY_TIME if needs_times else None
        records = events.records(target.entry, window=window, with_end=True)
    funnel.narrow("entry events", "cohorts/entries.sql", records=records)
    funnel.narrow("known person, in an observation period", "cohorts/observed_entries.sql")
    if needs_times:
        funnel.narrow("time of entry recorded", "cohorts/timed_entries.sql")
    if target.keep == "first":
        funnel.narrow("first entry", "cohorts/first_entries.sql")
    return funnel


def apply_rules(events: Events, funnel: Funnel, target: Target) -> None:
    for section, rules in (("include", target.include), ("exclude", target.exclude)):
        excludes = section == "exclude"
        for name, rule in rules.items():
            with blaming(("target", section, name)):
                funnel.narrow(name, "cohorts/rule.sql", events=events, rule=rule, excludes=excludes)
    if target.keep == "first_eligible":
        funnel.narrow("first eligible entry", "cohorts/first_entries.sql")
