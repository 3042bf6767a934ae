"""The options that commands share. Each also reads OMOP_ENSEMBLE_ and its name."""

from pathlib import Path
from typing import Annotated, Any

import typer

lazy from omop_ensemble.study.file import read_study


def option(name: str, help_text: str, metavar: str | None = None) -> Any:
    variable = "OMOP_ENSEMBLE_" + name.upper().replace("-", "_")
    return typer.Option(f"--{name}", envvar=variable, help=help_text, metavar=metavar)


Study = Annotated[Path, typer.Argument(help="The study file.")]
Cdm = Annotated[
    str,
    option(
        "cdm",
        "A Postgres or sc:// URL, a DuckDB file, or a folder or zip of CSV or Parquet.",
        "CDM",
    ),
]
Into = Annotated[str, option("into", "A Postgres URL or a DuckDB file.", "CDM")]
CdmSchema = Annotated[str | None, option("cdm-schema", "The CDM's schema.", "NAME")]
VocabSchema = Annotated[
    str | None, option("vocab-schema", "The vocabulary's schema, if not the CDM's.", "NAME")
]
Out = Annotated[Path, option("out", "The folder for what is written.", "DIR")]
Results = Annotated[
    str | None, option("results", "A database for the results, not DIR/results.duckdb.", "URL")
]
ResultsSchema = Annotated[
    str | None,
    option(
        "results-schema", "A schema for the results, in the CDM's database or --results.", "NAME"
    ),
]
Jobs = Annotated[int | None, option("jobs", "The most threads to use; by default, all cores.", "N")]
Engine = Annotated[
    str | None,
    option("engine", "spark: run the SQL on Spark, over a Parquet folder or a schema.", "NAME"),
]
Replace = Annotated[bool, option("replace", "Replace tables that are there already.")]

DEFAULT_OUT = Path("omop-ensemble-out")


def with_study_read(arguments: dict[str, Any]) -> dict[str, Any]:
    """A command's arguments, which its verb takes by the same names.

    The study is read here, so that a fault in it shows before any large library is imported.
    """
    return arguments | {"study": read_study(arguments["study"])}
