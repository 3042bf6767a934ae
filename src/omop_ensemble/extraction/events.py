"""Turns any event pattern of a study into rows in the database."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import pyarrow as pa

from omop_ensemble.data import Step
from omop_ensemble.db.cdm import Cdm
from omop_ensemble.errors import CdmError, KeyPath, StudyError, StudyFaultsError, spelled
from omop_ensemble.extraction.concepts import ResolvedSet, resolve_again
from omop_ensemble.extraction.domains import DOMAINS, require_filled
from omop_ensemble.extraction.ready import ReadyCohort, build_ready_cohort
from omop_ensemble.study.concepts import ConceptSet
from omop_ensemble.study.events import Event, Window

_CONCEPT_ROWS = pa.schema([("set_id", pa.int64()), ("concept_id", pa.int64())])


@contextmanager
def blaming(key: KeyPath) -> Iterator[None]:
    """Ties a lack in the CDM to the part of the study that ran into it."""
    try:
        yield
    except CdmError as error:
        raise StudyError(str(error), key) from None


class Events:
    """Resolves concept sets and builds ready cohorts, each once, and serves their records."""

    def __init__(
        self,
        cdm: Cdm,
        patterns: Iterable[tuple[KeyPath, Event]],
        trained_with: Mapping[int, ResolvedSet] | None = None,
    ) -> None:
        """`trained_with` has a trained model's concept sets. Such a model takes a site as it
        finds it: what its covariates lack there is reported, not refused."""
        self.cdm = cdm
        self.trained_with = trained_with
        self.notes: list[str] = []  # what the user should know about this extraction
        self.concept_sets: dict[int, ResolvedSet] = {}
        self._ready: dict[object, ReadyCohort] = {}
        self._timed: set[str] = set()
        cdm.db.check_temp_allowed()
        cdm.db.upload_temp("oe_concept", _CONCEPT_ROWS.empty_table())
        faults: dict[str, StudyError] = {}
        for key, event in patterns:
            try:
                if event.is_event and not self._may_lack(key, event):
                    self.prepare(key, event)
            except CdmError as error:
                faults.setdefault(str(error), StudyError(str(error), key))
                if not (event.domain and cdm.db.is_usable()):
                    break
        if faults:
            raise StudyFaultsError(list(faults.values()))

    def records(
        self, event: Event, *extra: str, window: Window | None = None, with_end: bool = False
    ) -> str:
        """A subquery of person_id, concept_id, start_date and start_datetime.

        It also has end_date if `with_end` or the window needs it, and the `extra` columns of the
        domain's table. start_datetime is NULL unless the window is in hours. A ready cohort always
        has end_date and value_as_number.
        """
        if event.domain:
            set_id = event.concept_set.set_id if event.concept_set else None
            return self.domain_records(
                event.domain, *extra, set_id=set_id, window=window, with_end=with_end
            )
        table = self._ready[_identity(event)].table
        if window and window.hours:
            self._require_times("the cohort (cohort_start_datetime)", table)
        return table

    def domain_records(
        self,
        name: str,
        *extra: str,
        set_id: int | None = None,
        window: Window | None = None,
        with_end: bool = False,
    ) -> str:
        """As `records`, for a whole domain."""
        domain = DOMAINS[name]
        require_filled(self.cdm, domain.table)
        with_time = bool(window and window.hours)
        with_end = with_end or bool(window and window.overlaps)
        by_source = bool(set_id and domain.source and self.concept_sets[set_id].by_source)
        if with_time and not domain.datetime:
            raise CdmError(f"`hours` needs times of day, which {domain.table} never has.")
        optional = [
            *((domain.end, domain.duration) if with_end else ()),
            domain.datetime if with_time else None,
            domain.source if by_source else None,
        ]
        table = self.cdm.table(
            domain.table,
            "person_id",
            domain.concept,
            domain.start,
            *extra,
            optional=[column for column in optional if column],
        )
        records = self.cdm.render(
            "cohorts/records.sql",
            domain=domain,
            table=table,
            extra=extra,
            set_id=set_id,
            by_source=by_source,
            with_end=with_end,
            with_time=with_time,
        )
        if with_time:
            self._require_times(f"{domain.table}.{domain.datetime}", records)
        return records

    def add_concept_set(self, key: KeyPath, concept_set: ConceptSet) -> ResolvedSet:
        """Makes sure that the set's concepts stand in the temporary table oe_concept."""
        if concept_set.set_id not in self.concept_sets:
            earlier = (self.trained_with or {}).get(concept_set.set_id)
            resolved = resolve_again(self.cdm, concept_set, earlier)
            self.concept_sets[concept_set.set_id] = resolved
            rows = [[concept_set.set_id] * len(resolved.ids), sorted(resolved.ids)]
            self.cdm.db.append("oe_concept", pa.table(rows, schema=_CONCEPT_ROWS))
            self.cdm.db.analyze("oe_concept")
            self.notes += [f"{spelled(key)}: {note}" for note in resolved.notes]
        return self.concept_sets[concept_set.set_id]

    def steps_within(self, event: Event) -> tuple[Step, ...]:
        """The attrition inside a ready cohort, where its definition shows any."""
        return () if event.domain else self._ready[_identity(event)].steps

    def _may_lack(self, key: KeyPath, event: Event) -> bool:
        is_lacking = event.domain and not self.cdm.has_table(DOMAINS[event.domain].table)
        return bool(is_lacking and key[0] == "covariates" and self.trained_with is not None)

    def prepare(self, key: KeyPath, event: Event) -> None:
        if not event.domain:
            if _identity(event) not in self._ready:
                table = f"oe_ready_{len(self._ready)}"
                ready = self._ready[_identity(event)] = build_ready_cohort(self.cdm, event, table)
                self.notes += [f"{spelled(key)}: {note}" for note in ready.notes]
            return
        self.domain_records(event.domain)  # a missing table is the plainer fault, so it comes first
        if event.concept_set is None or event.concept_set.set_id in self.concept_sets:
            return
        resolved = self.add_concept_set(key, event.concept_set)
        # Vocabularies are often cut down, so an id that it lacks may still be in use.
        if not resolved.is_known and not self.has_rows(self.records(event)):
            cause = resolved.notes[0].removesuffix(".")
            raise CdmError(f"The concept set resolves to nothing: {cause}, and no record uses it.")

    def _require_times(self, source: str, records: str) -> None:
        if records in self._timed:
            return
        timed = self.cdm.db.rows(self.cdm.render("cohorts/times_of_day.sql", records=records))
        if not timed and self.has_rows(records):
            raise CdmError(
                f"`hours` needs times of day, but in {source} these records' times are all "
                "midnight or missing. Use `days`."
            )
        if self.has_rows(f"(SELECT 1 FROM {records} t WHERE start_datetime IS NULL)"):
            self.notes.append(f"Some records lack {source}; no window in hours counts them.")
        self._timed.add(records)

    def has_rows(self, records: str) -> bool:
        return bool(self.cdm.db.rows(f"SELECT 1 FROM {records} r LIMIT 1"))


def _identity(event: Event) -> object:
    return event.table, event.id, event.atlas, event.sql
