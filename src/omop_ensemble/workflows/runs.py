"""The runs in a results schema, side by side."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from omop_ensemble.db.connect import local_path, open_database
from omop_ensemble.errors import InputError
from omop_ensemble.results.listing import compared, listed
from omop_ensemble.results.reading import find_run
from omop_ensemble.results.store import Store
from omop_ensemble.workflows.places import Places


def runs(
    out: str | Path | None = None, *, run: str | list[str] | None = None, **options: Any
) -> pd.DataFrame:
    """A row for each run; or, with `run`, a column for each of those runs.

    `options` are the fields of `Places`.
    """
    with stored_results(Places(out=out, **options)) as store:
        if not run:
            return listed(store)
        wanted = [run] if isinstance(run, str) else run
        return compared(store, list(dict.fromkeys(find_run(store, name) for name in wanted)))


@contextmanager
def stored_results(places: Places) -> Iterator[Store]:
    """For reading only: it creates nothing, and SELECT is right enough."""
    address = places.results_address
    if address is None:
        raise InputError("Say where the results are, with --out, --results or --results-schema.")
    if (path := local_path(address)) and not path.exists():
        raise InputError(
            f"There is no file {path}. Give the --out, --results or --results-schema that the "
            "run was given."
        )
    with open_database(address) as db:
        yield Store(db, places.results_schema or "results")
