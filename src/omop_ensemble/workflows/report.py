"""A stored run as a report for the site."""

from pathlib import Path
from typing import Any

from omop_ensemble.files import output_folder
from omop_ensemble.reporting.notebook import Reported
from omop_ensemble.reporting.page import REPORT_FILE, write_report
from omop_ensemble.results.reading import PATIENT_TABLES, read_result
from omop_ensemble.results.rows import Tables
from omop_ensemble.results.store import Store
from omop_ensemble.workflows.places import Places
from omop_ensemble.workflows.runs import stored_results


def report(out: str | Path | None = None, *, run: str | None = None, **options: Any) -> Reported:
    """Reads a run, by default the latest, and with `out` writes its report there.

    `options` are the fields of `Places`. The result has no table of patients.
    """
    with stored_results(Places(out=out, **options)) as store:
        return reported(store, run, out, {})


def reported(store: Store, run_id: str | None, out: str | Path | None, held: Tables) -> Reported:
    """The report is made from what was stored. Patients' rows come from `held`, if it has them."""
    stored = read_result(store, run_id, patients=False)
    if out:
        write_report(stored, output_folder(out) / REPORT_FILE)
    patients = {name: rows for name, rows in held.items() if name in PATIENT_TABLES}
    return Reported(stored.run_id, {**stored.tables, **patients})
