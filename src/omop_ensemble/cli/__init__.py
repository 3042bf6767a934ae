"""The command line. Commands import their workflow only when they run, to start quickly."""

import re
import sys
import traceback
from importlib.metadata import version
from io import StringIO
from typing import Annotated

import typer

from omop_ensemble.cli import data, interruption, jobs, models, reports, studies
from omop_ensemble.errors import InputError, QueryError

# A URL typed in the wrong place is quoted back, perhaps as a path, which has lost one slash.
_SECRET = re.compile(r"(?<=:/)/?[^:/\s]*:.*(?=@)|(?<=password=)\S+|(?<=token=)\S+")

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
app.add_typer(jobs.commands, name="jobs")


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
    interrupted = interruption.watch_for_interruption()
    try:
        status = app(standalone_mode=False)
    except Exception as error:
        # Libraries turn an interruption into errors of their own.
        status = 1 if interrupted.is_set() else _explain(error)
    if interrupted.is_set():
        sys.exit(interruption.MESSAGE)
    sys.exit(status)


def _explain(error: Exception) -> int:
    """Prints what went wrong, and gives the exit status."""
    status = 2 if isinstance(error, InputError) else getattr(error, "exit_code", 1)
    text = StringIO()
    if isinstance(error, typer.TyperException) and hasattr(error, "show"):
        error.show(text)
    elif isinstance(error, OSError) and error.strerror:
        print(f"Error: {error.filename or 'Cannot go on'}: {error.strerror}.", file=text)
    elif isinstance(error, InputError | QueryError | OSError):
        print(f"Error: {error}", file=text)
    elif isinstance(error, MemoryError):
        print("Error: Out of memory. Try fewer --jobs, entries or covariates.", file=text)
    else:
        traceback.print_exception(error, file=text)
    sys.stderr.write(_SECRET.sub("***", text.getvalue()))
    return status
