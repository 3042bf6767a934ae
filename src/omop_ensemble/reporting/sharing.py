"""The folder that may leave the site: a report, its tables as CSV and its figures as SVG."""

import re
from pathlib import Path

import pandas as pd

from omop_ensemble.files import output_folder
from omop_ensemble.reporting.disclosure import shareable
from omop_ensemble.reporting.page import REPORT_FILE, page, write_text
from omop_ensemble.reporting.sections import figures, sections
from omop_ensemble.reporting.view import View
from omop_ensemble.results.result import Result

_FORMULA = re.compile(r"^(?=\s*[=+\-@]|[\t\r])")


def write_export(result: Result, folder: Path, minimum: int) -> None:
    view = shareable(View.of(result), minimum)
    parts = sections(view)
    files = {REPORT_FILE: page(view, parts)}
    files |= {f"tables/{name}.csv": _csv(rows) for name, rows in view.tables.items()}
    files |= {f"figures/{name}.svg": figure.svg() for name, figure in figures(parts).items()}
    # What an earlier export left could be subtracted from this one.
    for earlier in [*folder.glob("tables/*.csv"), *folder.glob("figures/*.svg")]:
        earlier.unlink()
    for name, text in files.items():
        output_folder((folder / name).parent)
        write_text(folder / name, text)


def _csv(rows: pd.DataFrame) -> str:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    texts = rows.select_dtypes(["str", "object"]).map(
        lambda cell: _FORMULA.sub("'", cell) if isinstance(cell, str) else cell
    )
    return rows.assign(**texts).to_csv(index=False)
