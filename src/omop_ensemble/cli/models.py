"""Commands that take a trained model."""

from pathlib import Path
from typing import Annotated

import typer

import omop_ensemble
from omop_ensemble.cli import options as o
lazy from omop_ensemble.cli import terminal

commands = typer.Typer()

Model = Annotated[
    Path, typer.Argument(help="A model.zip, or the folder of a PatientLevelPrediction lasso.")
]
Cohorts = Annotated[
    Path | None, o.option("cohorts", "A file with this site's own target or outcome.", "FILE")
]
AllowSql = Annotated[bool, o.option("allow-sql", "Run the SQL that the model file carries.")]


@commands.command()
def score(
    model: Model,
    cdm: o.Cdm,
    out: o.Out = o.DEFAULT_OUT,
    as_of: Annotated[
        str | None, o.option("as-of", "Use nothing after this day; by default, today.", "DATE")
    ] = None,
    only_new: Annotated[bool, o.option("only-new", "Skip entries scored before.")] = False,
    all_models: Annotated[
        bool, o.option("all-models", "Not only the recommended model and the best ensemble.")
    ] = False,
    cohorts: Cohorts = None,
    allow_sql: AllowSql = False,
    cdm_schema: o.CdmSchema = None,
    vocab_schema: o.VocabSchema = None,
    engine: o.Engine = None,
    results: o.Results = None,
    results_schema: o.ResultsSchema = None,
    jobs: o.Jobs = None,
) -> None:
    """Give risks to patients whose outcome is not known yet."""
    arguments = dict(locals())
    with terminal.watching() as watcher:
        result = omop_ensemble.score(**arguments, return_rows=False, watcher=watcher)
    terminal.show_scoring(result, out)


@commands.command()
def validate(
    model: Model,
    cdm: o.Cdm,
    out: o.Out = o.DEFAULT_OUT,
    recalibrate: Annotated[
        bool, o.option("recalibrate", "Also write a model with its risks fitted to this site.")
    ] = False,
    cohorts: Cohorts = None,
    allow_sql: AllowSql = False,
    cdm_schema: o.CdmSchema = None,
    vocab_schema: o.VocabSchema = None,
    engine: o.Engine = None,
    results: o.Results = None,
    results_schema: o.ResultsSchema = None,
    jobs: o.Jobs = None,
) -> None:
    """Evaluate a trained model on another CDM."""
    arguments = dict(locals())
    with terminal.watching() as watcher:
        result = omop_ensemble.validate(**arguments, watcher=watcher)
    terminal.show_validation(result, out)


@commands.command()
def combine(
    models: Annotated[list[Path], typer.Argument(help="Two or more models of one study.")],
    out: o.Out = o.DEFAULT_OUT,
) -> None:
    """Make one ensemble of several sites' models."""
    print(f"Wrote {omop_ensemble.combine(models, out)}. Validate it before you rely on it.")
