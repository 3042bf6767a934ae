"""Commands that fill a database."""

from pathlib import Path
from typing import Annotated, Any

import typer

import omop_ensemble
from omop_ensemble.cli import options as o
lazy from omop_ensemble.cli import terminal

commands = typer.Typer()


@commands.command()
def load(
    source: Annotated[Path, typer.Argument(help="A folder or zip of CSV or Parquet files.")],
    into: o.Into,
    cdm_schema: o.CdmSchema = None,
    vocab_schema: o.VocabSchema = None,
    replace: o.Replace = False,
    jobs: o.Jobs = None,
) -> None:
    """Load a CDM or a vocabulary from files into a database."""
    _fill("load", locals())


@commands.command()
def synth(
    into: o.Into,
    scenario: Annotated[str, typer.Argument(help="opioid or transfusion.")] = "opioid",
    persons: Annotated[int | None, o.option("persons", "By default, as in the demo.", "N")] = None,
    seed: Annotated[int, o.option("seed", "The same seed gives the same data.", "S")] = 1,
    cdm_schema: o.CdmSchema = None,
    vocab_schema: o.VocabSchema = None,
    replace: o.Replace = False,
    jobs: o.Jobs = None,
) -> None:
    """Write a synthetic CDM into a database."""
    _fill("synth", locals())


def _fill(verb: str, arguments: dict[str, Any]) -> None:
    with terminal.watching() as watcher:
        loaded = getattr(omop_ensemble, verb)(**arguments, watcher=watcher)
    terminal.show_loaded(loaded)
