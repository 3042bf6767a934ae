"""Looking into what a workflow left behind, without the product's own readers."""

import shutil

import duckdb

ENTRY = ["model", "subject_id", "cohort_start_date"]


def stored(out, sql):
    with duckdb.connect(out / "results.duckdb", read_only=True) as db:
        db.execute("USE results.results")
        return db.sql(sql).fetchall()


def risks(result, split=None):
    rows = result.predictions
    rows = rows[rows["split"] == split] if split else rows
    return rows.set_index(ENTRY)["risk"].sort_index()


def altered(cdm, folder, *statements):
    """A copy of a DuckDB file, changed by the statements."""
    copy = shutil.copy(cdm, folder / "altered.duckdb")
    with duckdb.connect(copy) as db:
        for statement in statements:
            db.execute(statement)
    return copy
