"""Commands that read the results schema."""

from typing import Annotated

import typer
lazy import pandas as pd

import omop_ensemble
from omop_ensemble.cli import options as o
lazy from omop_ensemble.cli.terminal import show_table
lazy from omop_ensemble.reporting.page import REPORT_FILE
lazy from omop_ensemble.reporting.words import number

commands = typer.Typer()

Cdm = Annotated[str | None, o.option("cdm", "The CDM, if it holds --results-schema.", "CDM")]
Run = Annotated[
    str | None, o.option("run", "A run's id, or its start or end; by default the latest.", "ID")
]


@commands.command()
def report(
    out: o.Out = o.DEFAULT_OUT,
    run: Run = None,
    cdm: Cdm = None,
    results: o.Results = None,
    results_schema: o.ResultsSchema = None,
) -> None:
    """Write a run's report, with exact counts, for use at the site."""
    result = omop_ensemble.report(**locals())
    print(f"Wrote {out / REPORT_FILE} for run {result.run_id}. It is not for sharing: use export.")


@commands.command()
def export(
    out: o.Out = o.DEFAULT_OUT,
    run: Run = None,
    cdm: Cdm = None,
    results: o.Results = None,
    results_schema: o.ResultsSchema = None,
    min_cell_count: Annotated[
        int, o.option("min-cell-count", "The fewest patients that a count may stand for.", "N")
    ] = 11,
) -> None:
    """Write a report, CSV tables and SVG figures that may leave the site."""
    folder = omop_ensemble.export(**locals())
    print(f"Wrote {folder}, with groups of fewer than {min_cell_count} patients hidden.")
    print("Share that folder only: the files beside it hold exact counts and patients' rows.")


@commands.command()
def runs(
    out: o.Out = o.DEFAULT_OUT,
    run: Annotated[
        list[str] | None,
        typer.Option(help="A run to compare; give it once for each.", metavar="ID"),
    ] = None,
    cdm: Cdm = None,
    results: o.Results = None,
    results_schema: o.ResultsSchema = None,
) -> None:
    """List the stored runs, or compare some of them."""
    table = omop_ensemble.runs(**locals())

    def cell(value: object) -> str:
        return number(value) if isinstance(value, float) or pd.isna(value) else str(value)

    if run:
        show_table("Runs compared", table.map(cell).reset_index(names=""))
    else:
        brief = ["run_id", "study", "kind", "status", "entries", "cases", "recommended", "auroc"]
        show_table("Runs, oldest first", table[brief].astype(object).map(cell))
