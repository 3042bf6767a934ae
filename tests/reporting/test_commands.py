"""`report`, `export` and `runs` on a results schema, and a result in a notebook."""

import re

import pandas as pd
import pytest
from typer.testing import CliRunner

import omop_ensemble
from omop_ensemble import InputError
from omop_ensemble.cli import app
from omop_ensemble.db.connect import open_database
from omop_ensemble.results.reading import PATIENT_TABLES
from omop_ensemble.results.schema import TABLES
from omop_ensemble.results.store import Store
from tests.reporting import sites
from tests.reporting.sites import HISTORY, ONE_MODEL, hospital, run_on


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture(scope="module")
def three_runs(new_address, tmp_path_factory):
    """Two studies of one hospital and then a failure, in the schema `shared`."""
    folder, tables = tmp_path_factory.mktemp("runs"), hospital(600)
    where = {"results": new_address(), "results_schema": "shared"}
    first = run_on(tables, folder, HISTORY, ONE_MODEL, **where)
    second = run_on(tables, folder, HISTORY, "models: {naive_bayes: {}}\n", **where)
    with pytest.raises(InputError):
        run_on(tables, folder, HISTORY, "models: {lasso: {params: {depth: 1}}}\n", **where)
    return first, second, where, folder


def test_runs_are_listed_and_compared(three_runs):
    first, second, where, _ = three_runs
    listed = omop_ensemble.runs(**where)
    assert list(listed["status"]) == ["succeeded", "succeeded", "failed"]
    assert list(listed["recommended"][:2]) == ["lasso", "naive_bayes"]
    assert listed["auroc"][0] == first.metric("auroc")["value"].item()
    assert listed["entries"][1] == 560

    compared = omop_ensemble.runs(run=[first.run_id, second.run_id[-6:]], **where)
    assert compared.loc["auroc of naive_bayes", second.run_id] == listed["auroc"][1]
    assert [row for row in compared.index if "study:" in row] == ["study: models"]

    options = ("--results", where["results"], "--results-schema", "shared")
    assert re.search(
        rf"{first.run_id}.*succeeded.*{listed['auroc'][0]:.3f}", command("runs", *options)
    )
    assert "naive_bayes" in command("runs", *options, "--run", first.run_id, "--run", second.run_id)


def test_the_report_comes_from_the_aggregate_tables_in_any_order(three_runs, tmp_path):
    _, second, where, folder = three_runs
    with open_database(where["results"], writable=True) as db, db.transaction():
        store = Store(db, "shared")
        for name in TABLES:
            rows = store.select(name, second.run_id)
            db.execute(f"DELETE FROM {store.table(name)} WHERE run_id = '{second.run_id}'")
            if name not in PATIENT_TABLES:
                store.insert(second.run_id, name, rows.sample(frac=1, random_state=0))
    options = ("--results", where["results"], "--results-schema", "shared", "--out", tmp_path)
    assert "not for sharing" in command("report", *options, "--run", second.run_id)
    assert (tmp_path / "report.html").read_bytes() == (folder / "report.html").read_bytes()

    command("report", *options)
    assert "This run failed." in (tmp_path / "report.html").read_text()
    command("export", *options, "--run", second.run_id, "--min-cell-count", 20)
    assert "fewer than 20 patients" in (tmp_path / "export/report.html").read_text()


def test_a_run_that_is_not_there(three_runs):
    first, _, where, _ = three_runs
    with pytest.raises(InputError, match=f"There is no run 'x'.*{first.run_id}"):
        omop_ensemble.report(run="x", **where)
    with pytest.raises(InputError, match="fits 3 runs"):
        omop_ensemble.report(run="2", **where)
    with pytest.raises(InputError, match=r"schema other .* holds no run"):
        omop_ensemble.runs(results=where["results"], results_schema="other")


def test_a_wrong_place_is_refused_and_nothing_is_made(tmp_path):
    for verb in (omop_ensemble.report, omop_ensemble.export, omop_ensemble.runs):
        with pytest.raises(InputError, match=r"There is no file .*results\.duckdb"):
            verb(tmp_path / "mistyped")
    with pytest.raises(InputError, match="Say where the results are"):
        omop_ensemble.runs()
    with pytest.raises(InputError, match="must be 2 or more"):
        omop_ensemble.export(tmp_path, min_cell_count=0)
    assert not list(tmp_path.iterdir())


def test_a_result_shows_itself_in_a_notebook(studied, tmp_path):
    result = studied[0]
    assert "who will have a diagnosis of Wound infection 1 to 30 days later" in result._repr_html_()
    assert isinstance(result.predictions, pd.DataFrame)
    assert sites.AWKWARD[:12] in result.plots["importance"]._repr_svg_()
    result.plot("roc", "vote", "naive_bayes.all").save(tmp_path / "roc.svg")
    legend = re.findall(r">([\w.]+)</text>", (tmp_path / "roc.svg").read_text())
    assert legend == ["vote", "naive_bayes.all"]
    with pytest.raises(InputError, match="Did you mean 'calibration'"):
        result.plot("calibraton")
    with pytest.raises(InputError, match="no model 'forest'"):
        result.plot("roc", "forest")
