"""Commands for the queue of jobs."""

import logging
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer
lazy import pandas as pd

from omop_ensemble.cli import options as o
from omop_ensemble.cli.models import AllowSql, Cohorts
from omop_ensemble.errors import InputError
lazy from omop_ensemble.cli.terminal import show_table
lazy from omop_ensemble.jobs.install import install as install_queue
lazy from omop_ensemble.jobs.registry import Registry, model_entry, study_entry
lazy from omop_ensemble.jobs.schema import QueueSchema, connect, open_queue
lazy from omop_ensemble.jobs.submitting import LISTED, latest_jobs
lazy from omop_ensemble.jobs.submitting import submit as submit_job
lazy from omop_ensemble.jobs.worker import Worker, log

commands = typer.Typer(help="Queue and execute jobs on Postgres.", no_args_is_help=True)

Cdm = Annotated[str | None, o.option("cdm", "The CDM, if its database holds the queue.", "URL")]
Results = Annotated[
    str | None,
    o.option("results", "The database of the queue and results, if not the CDM's.", "URL"),
]
ResultsSchema = Annotated[
    str, o.option("results-schema", "The results' schema; the queue is NAME_jobs.", "NAME")
]
Name = Annotated[str, typer.Argument(help="The name that jobs know it by.")]
_SCHEMA = "results"
_JOBS_LISTED = 30


@commands.command()
def install(
    submitter: Annotated[
        list[str] | None, o.option("submitter", "A role that may submit; once for each.", "ROLE")
    ] = None,
    cdm: Cdm = None,
    results: Results = None,
    results_schema: ResultsSchema = _SCHEMA,
) -> None:
    """Create the queue, or let more roles submit to it."""
    with connect(results or cdm) as db:
        schema = QueueSchema(db, results_schema)
        install_queue(schema, submitter or ())
    print(f"The queue {schema.name} is ready. Next: omop-ensemble jobs register")


@commands.command()
def register(
    kind: Annotated[Literal["study", "model"], typer.Argument(case_sensitive=False)],
    name: Name,
    path: Annotated[
        Path, typer.Argument(help="A study file, a model.zip or a PatientLevelPrediction folder.")
    ],
    cohorts: Cohorts = None,
    allow_sql: AllowSql = False,
    # Not read from the environment, where it would be meant for `load` or `synth`.
    replace: Annotated[bool, typer.Option("--replace", help="Give a used name anew.")] = False,
    cdm: Cdm = None,
    results: Results = None,
    results_schema: ResultsSchema = _SCHEMA,
) -> None:
    """Store a study or a model in the queue, under a name."""
    if kind == "study" and cohorts:
        raise InputError("--cohorts is for a model. A study names its own target and outcome.")
    with open_queue(results or cdm, results_schema) as schema:
        registry = Registry(schema)
        entry = study_entry(path) if kind == "study" else model_entry(path, cohorts, allow_sql)
        registry.register(name, entry, replace)
    print(f"Registered the {kind} {name.lower()}.")


@commands.command()
def submit(
    kind: Annotated[str, typer.Argument(help="run, score or validate.")],
    name: Name,
    as_of: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"], metavar="DATE", help="To score as of; by default, today."
        ),
    ] = None,
    only_new: Annotated[
        bool, typer.Option("--only-new", help="Skip entries scored before.")
    ] = False,
    recalibrate: Annotated[
        bool, typer.Option("--recalibrate", help="Also register a model fitted to this site.")
    ] = False,
    cdm: Cdm = None,
    results: Results = None,
    results_schema: ResultsSchema = _SCHEMA,
) -> None:
    """Add a job to the queue, and print its id."""
    with open_queue(results or cdm, results_schema) as schema:
        day = as_of.date() if as_of else None
        print(submit_job(schema, kind, name, day, only_new, recalibrate))


@commands.command("list")
def list_jobs(
    cdm: Cdm = None, results: Results = None, results_schema: ResultsSchema = _SCHEMA
) -> None:
    """Show the latest jobs."""

    def cell(value: object) -> str:
        return "" if value is None else format(value, ".1f" if isinstance(value, float) else "")

    with open_queue(results or cdm, results_schema) as schema:
        jobs = latest_jobs(schema, _JOBS_LISTED)
    rows = [[cell(value) for value in job[:-1]] for job in jobs]
    show_table("The latest jobs, oldest first", pd.DataFrame(rows, columns=list(LISTED)))
    for job_id, *_, error in jobs:
        if error:
            print(f"Job {job_id}: {error}")


@commands.command()
def fetch(
    name: Name,
    out: o.Out = o.DEFAULT_OUT,
    cdm: Cdm = None,
    results: Results = None,
    results_schema: ResultsSchema = _SCHEMA,
) -> None:
    """Write a registered model, such as one that a job trained, as a file."""
    with open_queue(results or cdm, results_schema) as schema:
        print(f"Wrote {Registry(schema).fetch(name, out)}.")


@commands.command()
def worker(
    cdm: o.Cdm,
    once: Annotated[bool, o.option("once", "Exit when no job is queued.")] = False,
    cdm_schema: o.CdmSchema = None,
    vocab_schema: o.VocabSchema = None,
    results: Results = None,
    results_schema: ResultsSchema = _SCHEMA,
    jobs: o.Jobs = None,
) -> None:
    """Execute jobs. With --once, the exit status is not 0 if one failed."""
    options = {name: value for name, value in locals().items() if name != "once"}
    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)
    if once:
        raise typer.Exit(Worker(**options).drain())
    Worker(**options).serve()
