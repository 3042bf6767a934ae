"""The report in a real browser."""

import re

import pytest

import omop_ensemble
from omop_ensemble.results.reading import read_result
from omop_ensemble.workflows.places import Places
from omop_ensemble.workflows.runs import stored_results
from tests.reporting import sites
from tests.reporting.conftest import settle
from tests.reporting.sites import HISTORY, MODELS, hospital, run_on
from tests.support.cdm import store

FIGURES = {
    *("timeline", "attrition", "auroc", "auprc", "roc", "precision_recall", "calibration"),
    *("risk_distribution", "calibration_by_age_1", "calibration_by_age_2", "decision_curve"),
    *("subgroups", "importance", "correlation", "shared_errors"),
}
IN_DEMO = {
    "opioid": ["AUROC by algorithm and feature set", "AUPRC by algorithm", "Selection by PNF"],
    "transfusion": ["the threshold closest to perfect", "0.5 on the class-balanced scale"],
    "gibleed": ["exposure to celecoxib", "1,767"],
}


def drawn(page):
    charts = page.locator("[data-chart]:has(svg path)")
    return set(charts.evaluate_all("all => all.map(chart => chart.dataset.chart)"))


def picture(page, name):
    settle(page)
    return page.inner_html(f"[data-chart={name}]")


def shown_counts(page):
    settle(page)
    cells = ("found", "false-alarms", "missed", "cleared")
    return [int(page.inner_text(f"#{cell}").replace(",", "")) for cell in cells]


def counted(result, model, threshold):
    rows = result.predictions.query("split == 'test' and model == @model")
    flagged, is_case = rows["risk"] >= threshold, rows["label"] == 1
    return [(a & b).sum() for a in (flagged, ~flagged) for b in (is_case, ~is_case)]


@pytest.mark.xdist_group("demos")
@pytest.mark.parametrize("name", IN_DEMO)
def test_each_demo_opens_offline_and_answers_its_controls(name, opened, request):
    _, out = request.getfixturevalue(f"{name}_demo")
    with stored_results(Places(out=out)) as results:
        result = read_result(results)
    other = next(model for model in result.models["model"] if model != result.recommended)
    assert (out / "report.html").stat().st_size < 5e6
    with opened(out / "report.html") as page:
        assert drawn(page) >= FIGURES
        assert all(text in page.inner_text("body") for text in IN_DEMO[name])
        assert result.recommended in page.inner_text("#summary")
        assert f"{result.attrition['persons'].iloc[-1]:,}" in page.inner_text("#summary")
        assert page.locator("#summary").bounding_box()["height"] < 760

        before = picture(page, "calibration")
        page.select_option("#picked", other)
        assert picture(page, "calibration") != before
        assert other in picture(page, "roc")
        frozen = result.tables["threshold_metric"].query("model == @other and position == 0")
        assert shown_counts(page) == counted(result, other, frozen["threshold"].iloc[0])

        before = [picture(page, name) for name in ("roc", "decision_curve", "risk_distribution")]
        page.press("#cut", "End")
        page.press("#cut", "ArrowLeft")
        counts = shown_counts(page)
        threshold = float(page.inner_text("#cut-value").rstrip("%")) / 100
        assert counts == counted(result, other, threshold)
        for figure, old in zip(("roc", "decision_curve", "risk_distribution"), before, strict=True):
            assert picture(page, figure) != old
    with opened(omop_ensemble.export(out) / "report.html") as page:
        assert drawn(page) >= {"timeline", "attrition", "auroc", "roc"}
        page.select_option("#picked", other)


def test_every_model_can_be_picked_and_compared(studied, opened):
    result, folder = studied
    with opened(folder / "report.html") as page:
        page.click("#compare summary")
        for box in page.locator("#compare input").all():
            box.uncheck()
        assert "naive_bayes.relevant" not in picture(page, "roc")
        page.check("#compare [value='naive_bayes.relevant']")
        assert "naive_bayes.relevant" in picture(page, "roc")
        for model in result.models["model"]:
            page.select_option("#picked", model)
            rows = page.locator("#subgroups tbody tr:visible")
            assert set(rows.evaluate_all("all => all.map(row => row.dataset.model)")) == {model}
        assert "gives no risks" in picture(page, "calibration")
        assert "no threshold" in page.inner_text("#cut-words")


@pytest.mark.parametrize("path", ["report.html", "export/report.html"])
def test_names_stay_text(studied, opened, path):
    with opened(studied[1] / path) as page:
        labels = page.locator("[data-chart=importance] text").all_text_contents()
        for name in (sites.SCRIPT, sites.FORMULA, sites.AWKWARD):
            assert any(label.startswith(name[:50]) for label in labels)
        page.locator("[data-chart=importance] text", has_text="window.hacked").hover(force=True)
        assert sites.SCRIPT in page.inner_text("#vg-tooltip-element")
        assert "=1+1 <b>study</b>" in page.inner_text("#summary")
        assert "@first <i>rule</i>" in page.text_content("#tripod")
        assert page.evaluate("window.hacked") is None
        assert page.locator("img, i").count() == 0


def test_it_fits_a_phone_and_prints_whole(studied, opened):
    with opened(studied[1] / "report.html", width=360) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.set_viewport_size({"width": 1200, "height": 800})
        page.wait_for_selector("[data-chart=importance] svg[width^='9']")
        page.set_viewport_size({"width": 690, "height": 800})  # A4 within its margins
        page.emulate_media(media="print")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.locator("#tripod table").is_visible()
        assert not page.locator("#picked").is_visible()
        right_edges = "all => all.map(part => part.getBoundingClientRect().right)"
        settle(page)
        assert max(page.locator("table, svg").evaluate_all(right_edges)) <= 691


def test_the_sites_report_is_private_and_has_no_patients(studied):
    path = studied[1] / "report.html"
    text = path.read_text()
    assert path.stat().st_mode & 0o777 == 0o600
    assert "Not for sharing" in text
    assert re.search(r"Rarest race</th><td[^>]*>3 \(", text)
    assert str(sites.FIRST_PERSON)[:6] not in text
    assert "2015-06-01" not in text


def test_a_subgroup_with_one_class_says_why_it_has_no_figure(studied, opened):
    result, folder = studied
    undefined = result.metrics.query("metric == 'auroc' and value != value").iloc[0]
    with opened(folder / "report.html") as page:
        level = undefined["subgroup"].split(": ")[1]
        row = page.locator("#subgroups tbody tr:visible", has_text=level)
        assert undefined["reason"] in row.inner_text()
        assert not re.search(r"\b(nan|NaN|None|null|<NA>)\b", page.inner_text("body"))


def test_pure_noise_is_called_so(opened, tmp_path):
    run_on(hospital(seed=1, effect=0, base=-1.5), tmp_path, HISTORY, MODELS)
    for path in (tmp_path / "report.html", omop_ensemble.export(tmp_path) / "report.html"):
        with opened(path) as page:
            assert "not shown to predict better than chance" in page.inner_text("#answer")
            assert "gives every patient the base rate" in page.inner_text("#answer")


def test_a_failed_run_gives_its_cause_to_the_site_alone(opened, tmp_path):
    with pytest.raises(omop_ensemble.InputError):
        run_on(hospital(200, base=-20, rare=0), tmp_path, HISTORY, "models: {lasso: {}}\n")
    omop_ensemble.report(tmp_path)
    with opened(tmp_path / "report.html") as page:
        assert page.inner_text("h1") == "This run failed."
        assert "160 entries, 10 with the outcome" in page.inner_text("#answer")
    export = omop_ensemble.export(tmp_path)
    with opened(export / "report.html") as page:
        assert page.inner_text("h1") == "This run failed."
    assert not any("with the outcome" in path.read_text() for path in export.rglob("*.*"))


def test_a_validation_has_its_own_sections(studied, opened, tmp_path):
    tables = hospital(seed=1, base=-1.2)
    conditions = tables["condition_occurrence"].to_pandas()
    kept = (conditions["condition_concept_id"] != sites.CODES[1]).to_numpy()
    tables["condition_occurrence"] = tables["condition_occurrence"].filter(kept)
    cdm = store(tmp_path / "cdm.duckdb", tables)
    omop_ensemble.validate(studied[1] / "model.zip", cdm, tmp_path, recalibrate=True)
    for path in (tmp_path / "report.html", omop_ensemble.export(tmp_path) / "report.html"):
        with opened(path) as page:
            assert "Risks are too low" in page.inner_text("#threats")
            assert "lack covariates" in page.inner_text("#threats")
            assert sites.FORMULA in page.inner_text("#site")
            assert "Cross-fitted" in page.inner_text("#recalibration")
            assert drawn(page) >= {"roc", "calibration"}


def test_a_validation_on_the_training_data_is_flagged(studied, tmp_path):
    omop_ensemble.validate(studied[1] / "model.zip", studied[1] / "cdm.duckdb", tmp_path)
    assert "<li>The model learnt from this very database" in (tmp_path / "report.html").read_text()


def test_the_question_is_that_of_the_sites_own_cohorts(studied, tmp_path):
    outcome = f"{{condition: {{ids: {sites.CODES[5]}, descendants: false}}}}"
    (tmp_path / "cohorts.yaml").write_text(f"outcome: {outcome}")
    model, cdm = studied[1] / "model.zip", studied[1] / "cdm.duckdb"
    result = omop_ensemble.validate(model, cdm, cohorts=tmp_path / "cohorts.yaml")
    assert f"a diagnosis of Code {sites.CODES[5]} 1 to 30 days later" in result._repr_html_()


def test_scoring_one_patient_or_none(studied, opened, tmp_path):
    tables = hospital(100)
    cdm = store(tmp_path / "cdm.duckdb", tables | {"person": tables["person"][-1:]})
    for scored in ("1", "0"):
        omop_ensemble.score(
            studied[1] / "model.zip", cdm, tmp_path, as_of="2015-06-02", only_new=True
        )
        with opened(tmp_path / "report.html") as page:
            assert page.inner_text(".facts dd >> nth=0") == scored
        export = omop_ensemble.export(tmp_path)
        assert not {"risk_shift", "covariate_shift"} & {path.stem for path in export.rglob("*")}


def test_a_validation_site_with_one_class_is_readable(studied, opened, tmp_path):
    cdm = store(tmp_path / "cdm.duckdb", hospital(200, base=20))
    omop_ensemble.validate(studied[1] / "model.zip", cdm, tmp_path)
    with opened(tmp_path / "report.html") as page:
        assert "cannot show how well" in page.inner_text("#answer")
    with opened(omop_ensemble.export(tmp_path) / "report.html") as page:
        assert "Performance is withheld" in page.inner_text("#answer")


def test_scoring_shows_drift_and_later_performance(studied, opened, tmp_path):
    cdm = store(tmp_path / "cdm.duckdb", hospital(seed=2))
    for as_of, answer in (("2015-06-02", "Patients were scored"), ("2016-01-01", "of the time")):
        omop_ensemble.score(studied[1] / "model.zip", cdm, tmp_path, as_of=as_of)
        for path in (tmp_path / "report.html", omop_ensemble.export(tmp_path) / "report.html"):
            assert str(sites.FIRST_PERSON)[:6] not in path.read_text()
            with opened(path) as page:
                assert answer in page.inner_text("#answer")
                assert "Stability index" in page.inner_text("#site")
