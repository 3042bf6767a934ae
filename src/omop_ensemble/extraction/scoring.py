"""The entries to score as of a date. None needs an outcome, or any follow-up."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from math import ceil

import pyarrow as pa

from omop_ensemble.data import ENTRY, Population, Step
from omop_ensemble.db.cdm import Cdm
from omop_ensemble.errors import StudyError
from omop_ensemble.extraction.cohort import apply_rules, find_entries
from omop_ensemble.extraction.concepts import ResolvedSet
from omop_ensemble.extraction.covariates.plan import plan_analyses
from omop_ensemble.extraction.events import Events, blaming
from omop_ensemble.extraction.foresight import without_foresight
from omop_ensemble.extraction.population import apply_history_rules, label_entries, read_population
from omop_ensemble.extraction.selection import offer_to_covariates
from omop_ensemble.study.definition import Study


class EntriesToScore:
    def __init__(self, cdm: Cdm, study: Study, trained_with: Mapping[int, ResolvedSet]) -> None:
        with blaming(("target", "entry")):
            target, dropped = without_foresight(study.target)
        self.cdm, self.study = cdm, study.model_copy(update={"target": target})
        patterns = ((key, event) for key, event in self.study.events() if key != ("outcome",))
        self.events = Events(cdm, patterns, trained_with)
        if dropped:
            names = ", ".join(f"'{name}'" for name in dropped)
            self.events.notes.append(f"Rules about the future do not apply to scoring: {names}.")

        self._funnel = find_entries(self.events, target, needs_times=study.counts_hours)
        apply_rules(self.events, self._funnel, target)
        rules = target.include | target.exclude
        if open_rules := [f"'{name}'" for name, rule in rules.items() if rule.looks_ahead]:
            self.events.notes.append(
                f"These rules see only up to {cdm.as_of}, so a recent entry may meet them "
                f"otherwise later: {', '.join(open_rules)}."
            )
        self._is_labelled = self._label_if_possible()
        apply_history_rules(self._funnel, study.population)
        if last_day := _last_covariate_day(study):
            name = f"{last_day} days have passed, as the covariates need"
            self._funnel.narrow(name, "scoring/predictors_known.sql", last_day=last_day)

    @property
    def attrition(self) -> list[Step]:
        # Outcomes so far say little while the time at risk is running.
        return [Step(step.rule, step.entries, step.persons) for step in self._funnel.steps]

    def matured(self, at_most: int, after: date | None) -> Population | None:
        """The latest entries whose outcome is settled; None if the site cannot tell outcomes."""
        if not self._is_labelled:
            return None
        sql = self.cdm.render(
            "scoring/matured.sql",
            entries=self._funnel.table,
            settings=self.study.population,
            outcome=self.study.outcome,
            at_most=at_most,
            after=after,
        )
        return read_population(self.cdm, f"({sql})")

    def skip(self, scored: Iterable[pa.RecordBatch]) -> None:
        self.cdm.db.upload_temp("oe_scored", ENTRY.empty_table())
        for batch in scored:
            self.cdm.db.append("oe_scored", pa.table(batch))
        self.cdm.db.analyze("oe_scored")
        self._funnel.narrow("not scored before", "scoring/not_yet_scored.sql")

    def batches(self, size: int) -> Iterator[Population]:
        """While a batch is in hand, covariates are extracted for its entries."""
        self._funnel.rewrite("scoring/numbered.sql")
        for first in range(0, self.attrition[-1].entries, size):
            places = f"place BETWEEN {first} AND {first + size - 1}"
            offer_to_covariates(self.cdm, f"(SELECT * FROM {self._funnel.table} WHERE {places})")
            sql = "SELECT person_id, index_date FROM oe_population ORDER BY row_id"
            yield Population(self.cdm.db.read(sql, ENTRY).to_pandas(date_as_object=False))

    def offer_all(self) -> None:
        """For an engine that makes the batches itself."""
        offer_to_covariates(self.cdm, self._funnel.table, in_one_matrix=False)

    def _label_if_possible(self) -> bool:
        """Outcomes serve monitoring, so they may be lacking, unless a rule needs prior ones."""
        try:
            with blaming(("outcome",)):
                self.events.prepare(("outcome",), self.study.outcome)
            label_entries(self.events, self._funnel, self.study.outcome)
        except StudyError as error:
            if self.study.population.prior_outcome == "drop" or not self.cdm.db.is_usable():
                raise
            self.events.notes.append(f"Performance is not monitored, for want of outcomes. {error}")
            return False
        return True


def _last_covariate_day(study: Study) -> int:
    windows = (analysis.window for analysis in plan_analyses(study) if analysis.window)
    days = (ceil((w.span[1] or 0) / (24 if w.hours else 1)) for w in windows)
    return max([0, *days])
