"""Ready cohorts: a table of the site's, ATLAS's JSON, or SQL."""

from dataclasses import dataclass, replace

import pyarrow as pa

from omop_ensemble.data import Step
from omop_ensemble.db.base import StoredTable
from omop_ensemble.db.cdm import Cdm
from omop_ensemble.errors import CdmError, first_few
from omop_ensemble.study.events import Event
lazy from omop_ensemble.extraction.ohdsi.cohorts import generated_cohort

_COLUMNS = {
    "cohort_definition_id": pa.int64(),
    "subject_id": pa.int64(),
    "cohort_start_date": pa.date32(),
    "cohort_end_date": pa.date32(),
    "cohort_start_datetime": pa.timestamp("us"),
    "value_as_number": pa.float64(),
}
_OTHER_NAMES = {"person_id": "subject_id", "value": "value_as_number"}


@dataclass(frozen=True)
class ReadyCohort:
    table: str
    steps: tuple[Step, ...] = ()
    notes: tuple[str, ...] = ()


def build_ready_cohort(cdm: Cdm, event: Event, table: str) -> ReadyCohort:
    """Copies the cohort into the temporary table `table`."""
    if event.table:
        _copy_site_cohort(cdm, event.table, event.id, table)
        return ReadyCohort(table)

    with generated_cohort(cdm, event) as generated:
        _copy(cdm, generated.table, "The SQL's result", None, table)
    return ReadyCohort(table, generated.steps, generated.notes)


def _copy_site_cohort(cdm: Cdm, name: str, cohort_id: int | None, table: str) -> None:
    stored = cdm.find_table(name)
    held: list[int] = []
    if "cohort_definition_id" in stored.columns:
        source = cdm.typed(stored, {"cohort_definition_id": pa.int64()})
        rows = cdm.db.rows(f"SELECT DISTINCT cohort_definition_id FROM {source} c ORDER BY 1")
        held = [number for (number,) in rows]
    listing = first_few(held, 20)
    if cohort_id is None and len(held) > 1:
        raise CdmError(f"The table {name} holds several cohorts ({listing}). Pick one with `id`.")
    if cohort_id is not None and cohort_id not in held:
        raise CdmError(
            f"The table {name} has no row with cohort_definition_id {cohort_id}. "
            f"It holds {listing or 'no cohort'}."
        )
    _copy(cdm, stored, f"The table {name}", cohort_id, table)


def _copy(cdm: Cdm, stored: StoredTable, what: str, cohort_id: int | None, table: str) -> None:
    columns = dict(stored.columns)
    for other, name in _OTHER_NAMES.items():
        if other in columns:
            columns.setdefault(name, columns[other])
    for name in ("subject_id", "cohort_start_date"):
        if name not in columns:
            raise CdmError(f"{what} lacks the column {name}. It has: {', '.join(stored.columns)}.")
    columns.setdefault("cohort_start_datetime", columns["cohort_start_date"])
    source = cdm.typed(replace(stored, columns=columns), _COLUMNS)
    cdm.db.create_temp(table, cdm.render("cohorts/ready.sql", table=source, cohort_id=cohort_id))
