"""The audit, and what is needed to repeat the run."""

import pandas as pd

from omop_ensemble.reporting import words
from omop_ensemble.reporting.blocks import Findings, Listing, Section, Table, Text
from omop_ensemble.reporting.view import View


def audit(view: View) -> Section:
    rows = view["audit"].sort_values("position")[["topic", "level", "finding", "detail"]]
    title = "Leakage and other threats to validity"
    return Section.of("audit", "Audit", title, Findings(rows.fillna("")))


def run(view: View) -> Section:
    versions = (f"{row.package} {row.version}" for row in view["version"].itertuples())
    stages = (f"{row.stage} {row.seconds:.1f} s" for row in view["timing"].itertuples())
    facts = {
        "Run": view.run_id,
        "Status": view.run["status"],
        "Database": view.run["cdm"],
        "Started": f"{view.run['started_at']:%Y-%m-%d %H:%M} UTC",
        "Model file": next(iter(view["model_use"]["model_id"]), None),
        "Scored as of": next(
            (f"{day:%Y-%m-%d}" for day in view["model_use"]["as_of"].dropna()), None
        ),
        "Time taken": ", ".join(stages) or None,
        "Software": ", ".join(versions) or None,
    }
    table = pd.Series(facts).dropna().rename_axis("Item").reset_index(name="Value")
    text = view.run["study_text"]
    return Section.of(
        "run",
        "Run",
        "About this run",
        *(Text(f"Note: {note}") for note in view["note"]["note"]),
        Table("Provenance", table, text_columns=2),
        Listing("The study file", text) if pd.notna(text) else None,
        Text(_disclosure(view.minimum)) if view.minimum else None,
    )


def _disclosure(minimum: int) -> str:
    return (
        f"No count here stands for fewer than {minimum} patients, other than zero, and none can "
        "be worked out from the rest. Small groups are pooled or hidden, together with any "
        f"figure that would give them away; a dash ({words.MISSING}) marks what is hidden or "
        "undefined. Curves have only the points that are far enough apart, and other figures "
        "are rounded. Exports of overlapping cohorts, or with another minimum, can still be "
        "subtracted from this one."
    )
