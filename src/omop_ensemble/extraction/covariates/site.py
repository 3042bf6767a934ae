"""Which analyses this site's tables can serve."""

from omop_ensemble.db.cdm import Cdm
from omop_ensemble.errors import CdmError, spelled
from omop_ensemble.extraction.covariates.analysis import Analysis
from omop_ensemble.extraction.domains import DOMAINS, require_filled
from omop_ensemble.extraction.events import Events, blaming

ERA_GAP_DAYS = 30  # the CDM joins records into one era across gaps up to this long


def note(events: Events, analysis: Analysis, text: str) -> None:
    """Tells the user once for each group, or named covariate."""
    place = spelled(analysis.key if analysis.named else analysis.key[:2])
    line = f"{place.removesuffix('.preset')}: {text}"
    if line not in events.notes:
        events.notes.append(line)


def can_serve(events: Events, analysis: Analysis) -> bool:
    """A preset or a trained model passes over what the site lacks. Anything else must exist."""
    may_lack = analysis.from_preset or events.trained_with is not None
    with blaming(analysis.key):
        if analysis.named and analysis.domain is None:
            _refuse_ignored_values(events, analysis)
        lack = _lack(events.cdm, analysis, may_lack)
        if lack and not may_lack:
            raise CdmError(f"needs {lack}. Load it, or take this out of the study.")
    if lack:
        note(events, analysis, f"passed over what needs {lack}.")
        return False
    if analysis.domain and not events.cdm.has_rows(table := DOMAINS[analysis.domain].table):
        note(events, analysis, f"the table {table} is empty.")
        return False
    if _sees_across_gaps(analysis):
        note(
            events,
            analysis,
            f"a record up to {ERA_GAP_DAYS} days later can stretch an era back over a window this "
            f"short, so some {analysis.domain} covariates may be absent when you predict.",
        )
    return True


def _lack(cdm: Cdm, analysis: Analysis, may_lack: bool) -> str | None:
    if analysis.domain:
        table = DOMAINS[analysis.domain].table
        if may_lack and not cdm.has_table(table):
            return f"the table {table}, which the CDM lacks"
        require_filled(cdm, table)
        cdm.table(table, "person_id")
    for table in _lookup_tables(analysis):
        if not cdm.has_rows(table):
            return f"the table {table}, which is missing or empty"
    if (analysis.kind, analysis.subject) == ("scores", "dcsi") and not cdm.db.rows(
        f"{cdm.render('covariates/icd9_mappings.sql')} LIMIT 1"
    ):
        return "the vocabulary ICD9CM with its mappings to SNOMED (for DCSI), which the CDM lacks"
    return None


def _lookup_tables(analysis: Analysis) -> tuple[str, ...]:
    if analysis.kind == "concept_groups":
        return ("concept_ancestor", "concept")
    if analysis.kind == "scores":
        is_dcsi = analysis.subject == "dcsi"
        return ("concept_relationship", "concept") if is_dcsi else ("concept_ancestor",)
    return ("provider",) if analysis.summary == "provider_specialty" else ()


def _sees_across_gaps(analysis: Analysis) -> bool:
    if analysis.domain not in ("condition_era", "drug_era") or not analysis.window:
        return False
    first, last = analysis.window.overlaps or (None, None)
    return first is not None and last is not None and last - first < ERA_GAP_DAYS


def _refuse_ignored_values(events: Events, analysis: Analysis) -> None:
    assert analysis.named
    valued = f"SELECT 1 FROM {events.records(analysis.named)} r WHERE value_as_number IS NOT NULL"
    if analysis.named.value is None and events.cdm.db.rows(f"{valued} LIMIT 1"):
        raise CdmError(
            "its rows have values. Say which one an entry gets (`value: last`, first, min, max or "
            "mean), or write `value: present` to ignore them."
        )
