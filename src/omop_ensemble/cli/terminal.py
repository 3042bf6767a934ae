"""What the commands print. Progress goes to standard error, results to standard output."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from omop_ensemble.reporting.words import count, intervals, number
from omop_ensemble.workflows.stages import Watcher
lazy from omop_ensemble.ingest import Loaded
lazy from omop_ensemble.results.result import Result
lazy from omop_ensemble.workflows.check import Preflight
lazy from omop_ensemble.workflows.extract import Extraction

_LOG_WIDTH = 120


def _console(stderr: bool = False) -> Console:
    # Without markup, since names are the user's text.
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _LOG_WIDTH
    return console


class _ProgressBar(Watcher):
    def __init__(self, bar: Progress) -> None:
        self.bar = bar

    def started(self, stage: str) -> None:
        self.task = self.bar.add_task(stage, total=None, detail="")

    def advanced(self, done: int, total: int, detail: str = "") -> None:
        self.bar.update(self.task, completed=done, total=total, detail=f"{done}/{total} {detail}")

    def finished(self, stage: str, seconds: float) -> None:
        self.bar.remove_task(self.task)
        self.bar.console.print(f"{stage:<12}{seconds:7.1f} s")


@contextmanager
def watching() -> Iterator[Watcher]:
    columns = (
        TextColumn("{task.description:<12}"),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[detail]}", markup=False),
    )
    with Progress(*columns, console=_console(stderr=True), transient=True) as bar:
        yield _ProgressBar(bar)


def show_run(result: Result, out: Path) -> None:
    _show_attrition(result.attrition)
    _show_models(result, "test")
    if result.models["feature_set"].nunique() > 1:
        for metric in ("auroc", "auprc"):
            values = intervals(result.metric(metric)).to_dict()
            grid = result.model_grid().map(lambda name, values=values: values.get(name, ""))
            show_table(f"Test {metric.upper()} by feature set", grid.reset_index(names=""))
    _show_thresholds(result, "test")
    _show_ending(result, out, result.verdict)


def show_validation(result: Result, out: Path) -> None:
    _show_attrition(result.attrition)
    _show_models(result, "external")
    if (result.metrics["split"] == "recalibrated").any():
        _show_models(result, "recalibrated")
    _show_thresholds(result, "external")
    _show_shift(result)
    _show_ending(result, out, result.verdict)


def show_scoring(result: Result, out: Path) -> None:
    _show_attrition(result.attrition.drop(columns="cases"))
    _show_shift(result)
    if len(result.tables.get("metric", ())):
        _show_models(result, "monitor")
    scored = result.attrition["entries"].iloc[-1]
    _show_ending(
        result, out, f"Scored {scored:,} entries. Recommended model: {result.recommended}."
    )


def _show_shift(result: Result) -> None:
    covariates = result.tables["covariate_shift"].dropna(subset="standardised_difference")
    most = covariates.sort_values("standardised_difference", key=abs, ascending=False).head(5)
    if len(most):
        means = most[["training_mean", "mean", "standardised_difference"]]
        shown = most[["covariate_name"]].join(means.map(number))
        shown.columns = pd.Index(["covariate", "mean in training", "mean here", "std. difference"])
        show_table("Largest shifts in case mix", shown)
    for shift in result.tables["risk_shift"].dropna().itertuples():
        _say(
            f"Mean risk is {shift.mean_risk:.3f}, against {shift.training_mean_risk:.3f} in "
            f"training. The stability index is {shift.stability_index:.3f}."
        )


def _show_ending(result: Result, out: Path, conclusion: str) -> None:
    noted = result.models[result.models["note"].fillna("") != ""]
    _show_notes([*result.notes, *(f"{m.model}: {m.note}" for m in noted.itertuples())])
    _say(f"Run {result.run_id} is stored. Files are in {out}.")
    _say(conclusion)


def show_extraction(extraction: Extraction, out: Path) -> None:
    _show_attrition(extraction.attrition)
    _show_notes(extraction.notes)
    entries, covariates = extraction.matrix.shape
    _say(
        f"Wrote {entries:,} entries ({extraction.population['label'].sum():,} with the outcome), "
        f"{covariates:,} covariates and {extraction.matrix.nnz:,} values to {out}."
    )


def show_preflight(preflight: Preflight) -> None:
    _show_attrition(preflight.attrition)
    for topic, finding in preflight.findings.items():
        _say(f"{topic}: {finding}")
    _show_notes(preflight.notes)
    _say("The study can run.")


def show_loaded(loaded: Loaded) -> None:
    filled = [(table, f"{rows:,}") for table, rows in loaded.rows.items() if rows]
    show_table("Loaded", pd.DataFrame(filled, columns=["table", "rows"]))
    _show_notes(loaded.notes)


def _show_attrition(attrition: pd.DataFrame) -> None:
    counts = attrition.filter(["entries", "persons", "cases"]).map(count)
    show_table("Attrition", attrition[["rule"]].join(counts))


def _show_models(result: Result, split: str) -> None:
    def column(metric: str, of: str = split, spec: str = ".3f") -> pd.Series:
        return result.metric(metric, of)["value"].map(lambda value: number(value, spec))

    figures = {
        **({"CV AUROC": column("auroc", "cv")} if split == "test" else {}),
        f"{split} AUROC (95% CI)": intervals(result.metric("auroc", split)),
        "AUPRC": column("auprc"),
        "Brier": column("brier"),
        "slope": column("calibration_slope", spec=".2f"),
    }
    ensembles = result.models["is_ensemble"].sum()
    base_models = len(result.models) - ensembles
    title = f"{_counted(base_models, 'base model')} and {_counted(ensembles, 'ensemble')}"
    show_table(title, pd.DataFrame(figures).reset_index())


def _show_thresholds(result: Result, split: str) -> None:
    """For every model where the study compares threshold rules; else for the recommended one."""
    rows = result.tables["threshold_metric"].query("split == @split").sort_values("position")
    models = result.models["model"] if rows["rule"].nunique() > 1 else [result.recommended]
    for rule, group in rows.groupby("rule", sort=False):
        table = group.pivot(index="model", columns="metric", values="value")
        table = table[["sensitivity", "specificity", "ppv", "npv", "accuracy"]]
        table.insert(0, "threshold", group.groupby("model")["threshold"].first())
        shown = table.reindex(models).map(number)
        show_table(f"{split.title()} set at the threshold '{rule}'", shown.reset_index())


def _counted(how_many: int, thing: str) -> str:
    return f"{how_many} {thing}" if how_many == 1 else f"{how_many} {thing}s"


def show_table(title: str, rows: pd.DataFrame) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for place, name in enumerate(rows.columns):
        table.add_column(name, justify="right" if place else "left", overflow="fold")
    for row in rows.itertuples(index=False):
        table.add_row(*row)
    _console().print(title, style="bold")
    _console().print(table)


def _show_notes(notes: Iterable[str]) -> None:
    for note in dict.fromkeys(notes):
        _say(f"Note: {note}")


def _say(text: str) -> None:
    _console().print(text, soft_wrap=True)
