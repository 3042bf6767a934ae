"""Turns any event pattern of a study into rows in the database."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import pyarrow as pa

from omop_ensemble.data import Integers, Step
from omop_ensemble.db.cdm import Cdm
from omop_ensemble.errors import CdmError, KeyPath, StudyError, StudyFaultsError, spelled
from omop_ensemble.extraction.concepts import ResolvedSet, resolve_again
from omop_ensemble.extraction.domains import DOMAINS, require_filled
from omop_ensemble.extraction.ready import ReadyCohort, build_ready_cohort
from omop_ensemble.study.concepts import ConceptSet
from omop_ensemble.study.events import Event, Window

_ALWAYS = ("person_id", "concept_id", "start_date")
_FILLER_RECORDS, _FILLER_SHARE = 10, 0.1  # more midnights than a clock would give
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
        self._concept_tables: dict[bytes, str] = {}
        self._timed: dict[str, str] = {}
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
            columns = [*_ALWAYS, "end_date", "value_as_number"]
            return self._with_true_times("the cohort's cohort_start_datetime", table, columns)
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
            columns = [*_ALWAYS, *["end_date"] * with_end, *extra]
            return self._with_true_times(f"{domain.table}.{domain.datetime}", records, columns)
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

    def concept_table(self, concepts: Integers) -> str:
        """Made once for all batches: Postgres keeps a lock for each table that we ever made."""
        key = concepts.tobytes()
        if key not in self._concept_tables:
            table = self._concept_tables[key] = f"oe_only_{len(self._concept_tables)}"
            self.cdm.db.upload_temp(table, pa.table({"concept_id": concepts}))
        return self._concept_tables[key]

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

    def _with_true_times(self, source: str, records: str, other_columns: list[str]) -> str:
        """The records, without a time wherever midnight only stands in for one."""
        if records not in self._timed:
            counting = self.cdm.render("cohorts/times_of_day.sql", records=records)
            [(total, timed, midnights)] = self.cdm.db.rows(counting)
            if total and timed == midnights:
                raise CdmError(
                    f"`hours` needs times of day, but in {source} these records' times are all "
                    "midnight or missing. Use `days`."
                )
            self._timed[records] = records
            if is_filler := midnights >= max(_FILLER_RECORDS, _FILLER_SHARE * timed):
                self._timed[records] = self.cdm.render(
                    "cohorts/midnight_unknown.sql", records=records, columns=other_columns
                )
            note = (
                f"Some records have no time in {source}, or midnight in place of one. In hours, "
                "they count only as outcomes whose whole day is at risk."
            )
            if (is_filler or timed < total) and note not in self.notes:
                self.notes.append(note)
        return self._timed[records]

    def has_rows(self, records: str) -> bool:
        return bool(self.cdm.db.rows(f"SELECT 1 FROM {records} r LIMIT 1"))


def _identity(event: Event) -> object:
    return event.table, event.id, event.atlas, event.sql
