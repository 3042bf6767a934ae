"""Where each domain of the study language lies in the CDM."""

from dataclasses import dataclass

from omop_ensemble.db.cdm import Cdm
from omop_ensemble.errors import CdmError


@dataclass(frozen=True)
class Domain:
    """A table and the names of its columns; None where it has no such column."""

    table: str
    concept: str
    start: str
    end: str | None = None
    datetime: str | None = None
    source: str | None = None
    duration: str | None = None  # in days; stands in for a missing end


def _recorded(table: str, prefix: str, start: str, end: str = "", duration: str = "") -> Domain:
    return Domain(
        table,
        f"{prefix}_concept_id",
        f"{start}_date",
        f"{end}_date" if end else None,
        f"{start}_datetime",
        f"{prefix}_source_concept_id",
        duration or None,
    )


def _era(kind: str) -> Domain:
    table = f"{kind}_era"
    return Domain(table, f"{kind}_concept_id", f"{table}_start_date", f"{table}_end_date")


DOMAINS = {
    "condition": _recorded("condition_occurrence", "condition", "condition_start", "condition_end"),
    "condition_era": _era("condition"),
    "drug": _recorded(
        "drug_exposure", "drug", "drug_exposure_start", "drug_exposure_end", "days_supply"
    ),
    "drug_era": _era("drug"),
    "procedure": _recorded("procedure_occurrence", "procedure", "procedure", "procedure_end"),
    "device": _recorded(
        "device_exposure", "device", "device_exposure_start", "device_exposure_end"
    ),
    "measurement": _recorded("measurement", "measurement", "measurement"),
    "observation": _recorded("observation", "observation", "observation"),
    "visit": _recorded("visit_occurrence", "visit", "visit_start", "visit_end"),
    "death": _recorded("death", "cause", "death"),
}
_ERA_SOURCES = {"drug_era": "drug_exposure", "condition_era": "condition_occurrence"}


def require_filled(cdm: Cdm, table: str) -> None:
    """Refuses an era table that was never built: it would read as if nobody had anything."""
    source = _ERA_SOURCES.get(table)
    if source and not cdm.has_rows(table) and cdm.has_rows(source):
        raise CdmError(
            f"The table {table} is missing or empty while {source} has rows. Have the eras "
            f"built, or use `{table.removesuffix('_era')}` in place of `{table}`."
        )
