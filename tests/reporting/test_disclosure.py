"""No count from 1 to 10 can be read in an export, or worked out from it."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

import omop_ensemble
from omop_ensemble.reporting.disclosure import ALLOWED, shareable
from omop_ensemble.reporting.disclosure.cells import Rule
from omop_ensemble.reporting.disclosure.sizes import size_tables
from omop_ensemble.reporting.sharing import write_export
from omop_ensemble.reporting.view import View
from omop_ensemble.results.result import Result
from tests.reporting import reader, sites
from tests.reporting.sites import HISTORY, MODELS, ONE_MODEL, hospital, run_on
from tests.support.cdm import store


def csv_tables(folder):
    return {path.stem: pd.read_csv(path) for path in folder.glob("tables/*.csv")}


def contents(folder):
    """Every file's text, less the run's id and times, and the numbering of clip paths."""
    varying = r"\d{8}-\d{6}-\w{6}|\d{4}-\d\d-\d\d( [\d:.]+)?|clip\d+"
    paths = sorted(folder.rglob("*.*"))
    return {str(p.relative_to(folder)): re.sub(varying, "", p.read_text()) for p in paths}


def differing(one, other):
    one, other = contents(one), contents(other)
    return [name for name in one | other if one.get(name) != other.get(name)]


def ranking_alike(result, split):
    groups = {}
    for model, rows in result.predictions.query("split == @split").groupby("model"):
        groups.setdefault(rankdata(rows["risk"]).tobytes(), []).append(model)
    return list(groups.values())


def worked_out(tables, result, split="test"):
    found = {
        "reading": reader.by_reading(tables),
        "attrition": reader.by_attrition(tables),
        "cuts": reader.by_cuts(tables, split, ranking_alike(result, split)),
        "totals": reader.by_totals(tables, result.tables, split),
    }
    return {route: counts for route, counts in found.items() if counts}


def shared_tables(result, minimum=11):
    tables = shareable(View.of(result), minimum).tables
    return {
        name: rows.astype({c: float for c in reader.COUNTS if c in rows})
        for name, rows in tables.items()
    }


def test_the_reader_defeats_the_mere_hiding_of_small_cells(studied):
    def without_small_rows(rows):
        return rows[[not reader.by_reading({"": rows[n : n + 1]}) for n in range(len(rows))]]

    result, names = studied[0], ("attrition", "cohort_summary", "subgroup")
    masked = {name: without_small_rows(result.tables[name]) for name in names}
    masked["curve"] = result.tables["curve"].query("true_positives > 10 and false_positives > 10")
    assert worked_out(masked, result).keys() == {"attrition", "cuts", "totals"}


def test_the_reader_gets_nothing_from_the_export(studied):
    result, folder = studied
    assert worked_out(csv_tables(folder / "export"), result) == {}


def test_the_export_is_still_worth_having(studied):
    result, folder = studied
    tables = csv_tables(folder / "export")
    assert tables["attrition"].iloc[-1]["cases"] == result.attrition.iloc[-1]["cases"]
    assert tables["curve"].query("model == 'lasso.all'").shape[0] > 4
    assert tables["calibration_demographic"]["age_group"].nunique() > 2
    aurocs = tables["metric"].query("split == 'test' and subgroup == 'all' and metric == 'auroc'")
    assert aurocs.set_index("model")["value"]["mean"] == round(
        result.metric("auroc")["value"]["mean"], 3
    )
    risks = result.predictions.query("split == 'test' and model == 'mean'").sort_values("risk")
    for row in tables["curve"].query("model == 'mean'").itertuples():
        assert (
            risks["label"].tail(row.true_positives + row.false_positives).sum()
            == row.true_positives
        )
    bins = tables["calibration_bin"].query("model == 'mean'")
    bands = risks.groupby(np.repeat(bins["bin"].to_numpy(), bins["entries"]))
    assert list(bins["cases"]) == list(bands["label"].sum())
    assert list(bins["predicted"]) == pytest.approx(list(bands["risk"].mean()), rel=0.006)


@pytest.mark.parametrize(
    ("size", "base", "seed"),
    [(150, -2.0, 1), (260, -2.4, 2), (400, -2.4, 3), (700, -3.5, 4), (600, 0.0, 5), (3000, -2, 6)],
)
def test_nor_from_cohorts_of_other_sizes_and_rates(size, base, seed, tmp_path):
    # The set 'none' selects nothing, so its ensemble with 'all' ranks as 'all' does.
    sets = "feature_sets: {all: {}, none: {min_frequency: 0.9}}\nensembles: {pair: {}}\n"
    result = run_on(hospital(size, seed, base=base, rare=seed), tmp_path, HISTORY, ONE_MODEL, sets)
    assert worked_out(shared_tables(result), result) == {}


@given(st.lists(st.tuples(*[st.integers(0, 14)] * 3), min_size=1, max_size=8))
def test_nor_from_any_attrition(studied, losses):
    """The first loss is between the cohort and its splits, as a split by date leaves one."""
    result = studied[0]
    cases, non_cases, repeats = np.cumsum(losses, axis=0)[::-1].T
    last = result.attrition.iloc[-1]
    steps = {
        "step": range(len(losses)),
        "rule": "a rule",
        "entries": last["entries"] + cases + non_cases + repeats,
        "persons": last["persons"] + cases + non_cases,
        "cases": last["cases"] + cases,
    }
    view = View.of(Result(result.run_id, {**result.tables, "attrition": pd.DataFrame(steps)}))
    tables = size_tables(view, Rule.for_run(view, 11))
    assert reader.by_reading(tables) + reader.by_attrition(tables) == []


def test_nor_from_a_validation(studied, tmp_path):
    cdm = store(tmp_path / "cdm.duckdb", hospital(900, seed=7))
    result = omop_ensemble.validate(studied[1] / "model.zip", cdm)
    tables = shared_tables(result)
    assert len(tables["calibration_demographic"])
    assert worked_out(tables, result, "external") == {}


def test_the_pages_embedded_counts_are_those_of_the_tables(studied):
    folder = studied[1] / "export"
    embedded = re.search(r'id="data">(.*?)</script>', (folder / "report.html").read_text())
    data, tables = json.loads(embedded[1]), csv_tables(folder)
    cuts = tables["curve"].assign(
        flagged=lambda rows: rows["true_positives"] + rows["false_positives"]
    )
    for name in ("roc", "precision_recall"):
        points = pd.DataFrame(data["charts"][name]["data"]["values"]).query("flagged > 0")
        assert len(points.merge(cuts, on=["model", "flagged"])) == len(points) > 0
    points = pd.DataFrame(data["points"]).assign(split="test")
    both = tables | {"net_benefit": pd.concat([tables["net_benefit"], points])}
    assert reader.by_cuts(both, "test", ranking_alike(studied[0], "test")) == []


def test_a_cell_of_three_and_one_of_seven_give_the_same_export(studied, tmp_path):
    """Whatever a reader does with the files, it cannot tell the two hospitals apart."""
    seven = run_on(hospital(rare=7), tmp_path)
    for result, rare in ((studied[0], 3), (seven, 7)):
        assert (
            result.tables["cohort_summary"].query("level == 'Rarest race'")["entries"].item()
            == rare
        )
        assert -rare in list(result.attrition["entries"].diff())
    assert differing(studied[1] / "export", omop_ensemble.export(tmp_path)) == []


def test_rarities_go_unnamed(studied):
    exported = "".join(contents(studied[1] / "export").values())
    stored = "".join(rows.to_csv() for rows in studied[0].tables.values())
    for name in (
        sites.NAMES[sites.RARE_CODE],
        "Rarest race",
        "95-99",
        str(sites.FIRST_PERSON)[:6],
        "cdm.duckdb",
    ):
        assert name in stored
        assert name not in exported


def test_text_and_tables_outside_the_allowed_list_never_leave(studied, tmp_path):
    tables = {"table_of_a_later_release": pd.DataFrame({"patients": [3]})}
    for name, rows in studied[0].tables.items():
        free = {"error", "note", "reason", "detail", "sentence", "cdm", "stage"} & set(rows)
        tables[name] = rows.assign(**dict.fromkeys([*free, "later_column"], "3 patients have it"))
    tables["note"] = pd.DataFrame({"step": [1], "note": ["3 patients have it"]})
    tables["run"]["study_text"] += "# 3 patients have it\n"
    write_export(Result(studied[0].run_id, tables), tmp_path, 11)
    assert differing(studied[1] / "export", tmp_path) == []
    assert not any({"subject_id", "cohort_start_date"} & set(v.split()) for v in ALLOWED.values())


def test_the_metrics_of_a_one_covariate_model_do_not_give_its_counts(tmp_path):
    only = f"{{condition: {{ids: {sites.LEAK}, descendants: false}}, days: [-9, -1]}}"
    covariates = f"covariates: {{one: {{define: {{marker: {only}}}}}}}\n"
    result = run_on(hospital(400, leak=0.95), tmp_path, covariates, ONE_MODEL)
    row = result.tables["threshold_metric"].query("split == 'test' and position == 0").iloc[0]
    assert reader.small([row["false_negatives"]])
    totals = (
        row["true_positives"] + row["false_negatives"],
        row["false_positives"] + row["true_negatives"],
    )
    assert reader.by_metrics(result.tables, "lasso", *totals) == {row["true_positives"]}
    tables = shared_tables(result)
    assert len(reader.by_metrics(tables, "lasso", *totals)) > 3
    assert worked_out(tables, result) == {}


def test_many_entries_of_few_persons_are_a_small_cell(tmp_path):
    cdm = hospital(rare=3, visits=20)
    outcomes = cdm["condition_occurrence"].to_pylist()
    person, again = sites.FIRST_PERSON + 1499, [sites.day(100 * n + 5) for n in range(1, 20)]
    outcomes += [
        dict(zip(outcomes[0], (person, sites.OUTCOME, date), strict=True)) for date in again
    ]
    cdm["condition_occurrence"] = cdm["condition_occurrence"].from_pylist(outcomes)
    result = run_on(cdm, tmp_path, HISTORY, MODELS)
    race = result.tables["cohort_summary"].query("level == 'Rarest race'").iloc[0]
    assert min(race["cases"], race["non_cases"]) > 11
    levels = shared_tables(result)["cohort_summary"]
    assert "Rarest race" not in set(levels["level"])
    assert levels[["cases", "non_cases"]].min(axis=None) > 60


def test_a_model_of_age_alone_withholds_calibration_by_age(tmp_path):
    ages = "covariates: {basics: {person: [age]}}\nmodels: {logistic: {}}\n"
    assert "calibration_demographic" not in shared_tables(run_on(hospital(), tmp_path, ages))


def test_a_higher_minimum_replaces_the_earlier_export(studied, tmp_path):
    write_export(studied[0], tmp_path, 11)
    assert (tmp_path / "figures/roc.svg").exists()
    write_export(studied[0], tmp_path, 300)
    assert not (tmp_path / "figures/roc.svg").exists()
    assert not (tmp_path / "tables/curve.csv").exists()
    counts = pd.concat(
        rows.reindex(columns=reader.COUNTS) for rows in csv_tables(tmp_path).values()
    )
    assert counts.min(axis=None) >= 300


def test_names_stay_text_in_csv_and_svg(studied):
    folder = studied[1] / "export"
    tables = csv_tables(folder)
    cells = [
        cell
        for rows in tables.values()
        for cell in rows.to_numpy().ravel()
        if isinstance(cell, str)
    ]
    assert not [cell for cell in cells if cell[0] in "=+-@"]
    for text in (f"'{sites.FORMULA}", "'@first <i>rule</i>", "'=1+1", sites.SCRIPT, sites.AWKWARD):
        assert any(cell.startswith(text) for cell in cells)
    drawings = {path.stem: ElementTree.parse(path) for path in folder.glob("figures/*.svg")}
    tags = {part.tag.split("}")[1] for tree in drawings.values() for part in tree.iter()}
    assert not tags & {"script", "img", "image", "a", "foreignObject"}
    assert sites.SCRIPT in "".join(drawings["importance"].getroot().itertext())
