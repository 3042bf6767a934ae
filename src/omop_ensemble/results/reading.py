"""Reading runs back from the results schema."""

import pandas as pd

from omop_ensemble.errors import InputError, suggest
from omop_ensemble.results.result import Result
from omop_ensemble.results.schema import TABLES
from omop_ensemble.results.store import ABANDONED, Store

PATIENT_TABLES = frozenset(name for name, schema in TABLES.items() if "subject_id" in schema.names)
_RUNS_OFFERED = 10
# Stored rows have no order. They are sorted by these columns first, then by all the others.
_KEYS = ("step", "split", "model", "position", "bin", "threshold", "risk_from", "predicted")


def stored_runs(store: Store) -> pd.DataFrame:
    """The table `run`, oldest first. A killed run shows as failed before the next marks it so."""
    runs = store.select("run").sort_values(["started_at", "run_id"], ignore_index=True)
    if runs.empty:
        raise InputError(
            f"The schema {store.schema} of {store.db.label} holds no run. Give the --out, "
            "--results or --results-schema that the run was given."
        )
    runs.loc[runs["run_id"].isin(store.abandoned_runs()), ["status", "error"]] = "failed", ABANDONED
    return runs


def find_run(store: Store, wanted: str | None) -> str:
    """The id of the latest run, or of the one whose id starts or ends with `wanted`."""
    ids = list(stored_runs(store)["run_id"])
    if wanted is None:
        return ids[-1]
    found = [run for run in ids if run.startswith(wanted) or run.endswith(wanted)]
    if len(found) == 1:
        return found[0]
    fault = f"'{wanted}' fits {len(found)} runs." if found else f"There is no run '{wanted}'."
    offered = (found or ids)[-_RUNS_OFFERED:]
    raise InputError(f"{fault} {suggest('', offered)} `omop-ensemble runs` lists them all.")


def read_result(store: Store, run_id: str | None = None, *, patients: bool = True) -> Result:
    """Without `patients`, the tables that have a row for each patient are not read."""
    run_id = find_run(store, run_id)
    names = [name for name in TABLES if patients or name not in PATIENT_TABLES]
    return Result(run_id, {name: _in_order(store.select(name, run_id)) for name in names})


def _in_order(stored: pd.DataFrame) -> pd.DataFrame:
    rows = stored.drop(columns="run_id")
    keys = [key for key in _KEYS if key in rows]
    if "subject_id" in rows:
        keys = [*(key for key in keys if key in ("split", "model")), "subject_id"]
    elif "is_ensemble" in rows:
        keys = ["position"]
    return rows.sort_values(list(dict.fromkeys([*keys, *rows.columns])), ignore_index=True)
