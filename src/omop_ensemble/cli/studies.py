"""Commands that take a study."""

from pathlib import Path
from typing import Annotated

import typer

import omop_ensemble
from omop_ensemble.cli import options as o
lazy from omop_ensemble.cli import terminal

commands = typer.Typer()


@commands.command()
def demo(
    name: Annotated[str, typer.Argument(help="opioid, transfusion or gibleed.")] = "opioid",
    out: o.Out = o.DEFAULT_OUT,
    jobs: o.Jobs = None,
) -> None:
    """Run a shipped study on synthetic data."""
    with terminal.watching() as watcher:
        result = omop_ensemble.demo(name, out, jobs=jobs, watcher=watcher)
    terminal.show_run(result, out)


@commands.command()
def init(
    template: Annotated[
        str, typer.Argument(help="starter, opioid, transfusion or gibleed.")
    ] = "starter",
    out: Annotated[Path, o.option("out", "The file to write.", "FILE")] = Path("study.yaml"),
) -> None:
    """Write a study file to edit."""
    path = omop_ensemble.init(template, out)
    print(f"Wrote {path}. Edit it, then: omop-ensemble check {path} --cdm YOUR_CDM")


@commands.command()
def check(
    study: o.Study,
    cdm: o.Cdm,
    cdm_schema: o.CdmSchema = None,
    vocab_schema: o.VocabSchema = None,
    engine: o.Engine = None,
    results: o.Results = None,
    results_schema: o.ResultsSchema = None,
    jobs: o.Jobs = None,
) -> None:
    """Say whether a study can run on a CDM. Writes nothing."""
    arguments = o.with_study_read(locals())
    terminal.show_preflight(omop_ensemble.check(**arguments))


@commands.command()
def extract(
    study: o.Study,
    cdm: o.Cdm,
    out: o.Out = o.DEFAULT_OUT,
    cdm_schema: o.CdmSchema = None,
    vocab_schema: o.VocabSchema = None,
    engine: o.Engine = None,
    jobs: o.Jobs = None,
) -> None:
    """Write a study's population and covariates as Parquet."""
    arguments = o.with_study_read(locals())
    with terminal.watching() as watcher:
        extraction = omop_ensemble.extract(**arguments, watcher=watcher)
    terminal.show_extraction(extraction, out)


@commands.command()
def run(
    study: o.Study,
    cdm: o.Cdm,
    out: o.Out = o.DEFAULT_OUT,
    keep_training_rows: Annotated[
        bool,
        o.option("keep-training-rows", "Keep an SVM, which holds patients' rows, in model.zip."),
    ] = False,
    reuse_extraction: Annotated[
        bool,
        o.option("reuse-extraction", "The data are unchanged: extract once, and keep it in DIR."),
    ] = False,
    cdm_schema: o.CdmSchema = None,
    vocab_schema: o.VocabSchema = None,
    engine: o.Engine = None,
    results: o.Results = None,
    results_schema: o.ResultsSchema = None,
    jobs: o.Jobs = None,
) -> None:
    """Train and evaluate a study's models and ensembles."""
    arguments = o.with_study_read(locals())
    with terminal.watching() as watcher:
        result = omop_ensemble.run(**arguments, watcher=watcher)
    terminal.show_run(result, out)
