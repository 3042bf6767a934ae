"""Covariates of a small CDM, as plain values."""

from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from omop_ensemble.extraction.covariates import check_covariates, extract_covariates
from tests.support.cdm import day, people, selected, study_from


def cohort(*entries):
    """People with entries, each a person or (person, day)."""
    entries = [entry if isinstance(entry, tuple) else (entry, 0) for entry in entries]
    persons = [person for person, _ in entries]
    rows = {"subject_id": persons, "cohort_start_date": [day(offset) for _, offset in entries]}
    return people(*set(persons)) | {"cohort": pa.table(rows)}


def study_with(covariates, at_risk="days: [1, 30]"):
    section = f"covariates: {' '.join(covariates.split())}" if covariates else ""
    return study_from(f"""
        name: covariates
        target: {{entry: {{table: cohort}}, keep: every}}
        outcome: {{table: cohort, {at_risk}}}
        population: {{prior_outcome: keep}}
        {section}
    """)


@dataclass
class Extracted:
    cells: dict  # by covariate id, the stored value of each row
    ref: pd.DataFrame
    notes: str

    @property
    def by_name(self):
        return {self.ref.covariate_name[key]: column for key, column in self.cells.items()}


def _ours(notes):
    return [note for note in notes if note.startswith("covariates")]


def extracted(address, covariates, only=None, **study):
    """Also holds `check_covariates` to the notes of the extraction."""
    file = study_with(covariates, **study)
    with selected(address, file) as selection:
        events = selection.events
        before = list(events.notes)
        found = extract_covariates(events, file.study, len(selection.population), only)
        notes, events.notes = events.notes, before
        if only is None:
            check_covariates(events, file.study)
            assert _ours(events.notes) == _ours(notes)
    assert found.ref.covariate_id.is_monotonic_increasing
    assert found.ref.covariate_id.is_unique
    assert found.matrix.has_canonical_format
    assert found.matrix.dtype == "float32"
    cells = {key: {} for key in found.ref.covariate_id}
    stored = found.matrix.tocoo()
    keys = found.ref.covariate_id.to_numpy()[stored.col]
    for key, row, value in zip(keys, stored.row.tolist(), stored.data.tolist(), strict=True):
        cells[key][row] = round(value, 3)
    return Extracted(cells, found.ref.set_index("covariate_id"), "\n".join(notes))
