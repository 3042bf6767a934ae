"""A stored run as files that may leave the site."""

from pathlib import Path
from typing import Any

from omop_ensemble.errors import InputError
from omop_ensemble.reporting.sharing import write_export
from omop_ensemble.results.reading import read_result
from omop_ensemble.workflows.places import Places
from omop_ensemble.workflows.runs import stored_results


def export(
    out: str | Path, *, run: str | None = None, min_cell_count: int = 11, **options: Any
) -> Path:
    """Writes a run, by default the latest, to the folder `export` in `out`, and returns that.

    `options` are the fields of `Places`.
    """
    if min_cell_count < 2:
        raise InputError("--min-cell-count must be 2 or more. `report` shows exact counts.")
    with stored_results(Places(out=out, **options)) as store:
        result = read_result(store, run, patients=False)
    folder = Path(out).expanduser() / "export"
    write_export(result, folder, min_cell_count)
    return folder
