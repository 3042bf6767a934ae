"""The command line. Commands import their workflow only when they run, to start quickly."""

import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from omop_ensemble.cli import data, models, reports, studies
from omop_ensemble.errors import InputError, QueryError

app = typer.Typer(
    help="Patient-level prediction with ensembles, straight on an OMOP CDM database.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they can show local variables: passwords, patient rows
)
app.add_typer(studies.commands)
app.add_typer(models.commands)
app.add_typer(reports.commands)
app.add_typer(data.commands)


def _show_version(asked: bool) -> None:
    if asked:
        print(version("omop-ensemble"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None: ...


def main() -> None:
    """Exits with 0 when done, 2 when the input is at fault, and 1 otherwise."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # tidy up as for Ctrl-C
    try:
        app()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except (QueryError, OSError) as error:
        sys.exit(f"Error: {error}")
    except SystemExit as stop:
        sys.exit("Interrupted." if stop.code == 128 + signal.SIGINT else stop.code)
