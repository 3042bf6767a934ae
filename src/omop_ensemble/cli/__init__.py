"""The command line. Commands import their workflow only when they run, to start quickly."""

import atexit
import gc
import re
import sys
import traceback
from importlib.metadata import version
from io import StringIO, TextIOWrapper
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
    if isinstance(sys.stdout, TextIOWrapper):  # a name may not fit the terminal's code page
        sys.stdout.reconfigure(errors="replace")
    atexit.register(gc.freeze)  # collecting garbage at exit takes a quarter of a short command
    interrupted = interruption.watch_for_interruption()
    try:
        status = app(standalone_mode=False)
    except Exception as error:
        if not interrupted.is_set():  # libraries turn an interruption into errors of their own
            status, text = _explained(error)
            print(_SECRET.sub("***", text), file=sys.stderr)
    if interrupted.is_set():
        sys.exit(interruption.MESSAGE)
    sys.exit(status)


def _explained(error: Exception) -> tuple[int, str]:
    """The exit status, and what to print."""
    match error:
        case typer.TyperException() if hasattr(error, "show"):
            error.show(usage := StringIO())
            return 2, usage.getvalue().rstrip()
        case InputError():
            return 2, f"Error: {error}"
        case RuntimeError() if "home directory" in str(error):  # from Path.expanduser
            return 2, "Error: A path starts with ~ and a name that no user has. Did you mean ~/?"
        case OSError() if error.strerror:
            return 1, f"Error: {error.filename or 'Cannot go on'}: {error.strerror}."
        case QueryError() | OSError() | ImportError():
            return 1, f"Error: {error}"
        case MemoryError():
            return 1, "Error: Out of memory. Try fewer --jobs, entries or covariates."
    return 1, (
        f"Traceback (most recent call last):\n{''.join(traceback.format_tb(error.__traceback__))}"
        f"{type(error).__name__}: a fault in omop-ensemble. Its message could quote a patient's "
        "data, so it is left out. The same call from Python shows it."
    )
