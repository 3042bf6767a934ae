"""Our tables against the answers of pROC, PRROC and PatientLevelPrediction."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from omop_ensemble.evaluate.bootstrap import bootstrap
from omop_ensemble.evaluate.curves import net_benefit
from omop_ensemble.evaluate.delong import delong_error
from omop_ensemble.evaluate.ranking import Ranking
from omop_ensemble.evaluate.sample import Sample
from tests.evaluate.studies import evaluated, only, population, predictions

FOLDER = Path(__file__).parents[1] / "reference" / "metrics"
DATA = pd.read_csv(FOLDER / "predictions.csv.gz")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
SAMPLE = Sample.of(DATA.label, DATA.index)
each_score = pytest.mark.parametrize("score", ["a", "b", "c"])


@pytest.fixture(scope="module")
def tables():
    return evaluated(
        predictions({name: DATA[name] for name in "abc"}, {"a": ("b", "c"), "b": ("c",)}),
        population(DATA.label, gender=DATA.gender.astype(str), race=DATA.age_group),
        bootstrap=2000,
        subgroups=["gender", "race"],
        thresholds=["closest_to_perfect", "youden"],
        compare=["delong", "venkatraman", "bootstrap"],
    )


@each_score
def test_metrics(tables, score):
    plp, textbook = (EXPECTED["scores"][score][source] for source in ("plp", "textbook"))
    wanted = {
        **{name: plp[name] for name in ("auroc", "auprc", "brier", "e_avg", "e_90", "e_max")},
        "prevalence": plp["observed_risk"],
        "mean_risk": plp["mean_prediction"],
        "calibration_intercept": plp["weak_calibration_intercept"],
        "calibration_slope": plp["weak_calibration_gradient"],
        "average_precision": textbook["average_precision_ties_grouped"],
        "scaled_brier": textbook["brier_scaled_by_prevalence"],
        "calibration_in_the_large": textbook["calibration_in_large_intercept"],
    }
    ours = tables["metric"].query("model == @score and subgroup == 'all'")
    assert dict(zip(ours.metric, ours.value, strict=True)) == pytest.approx(wanted, abs=1e-7)


@each_score
def test_auroc_intervals(tables, score):
    proc, ranking = EXPECTED["scores"][score]["proc"], Ranking.of(DATA.label, DATA[score])
    assert delong_error(ranking, SAMPLE) ** 2 == pytest.approx(proc["delong_variance"])
    [replicates] = bootstrap([ranking], SAMPLE, 2000, seed=1)
    percentiles = np.quantile(replicates["auroc"], [0.025, 0.975])
    assert percentiles == pytest.approx(proc["bootstrap_ci"], abs=0.005)
    ours = only(tables["metric"], model=score, subgroup="all", metric="auroc")
    assert [ours.ci_low, ours.ci_high] == pytest.approx(proc["bootstrap_ci"], abs=0.005)


@each_score
@pytest.mark.parametrize(
    ("rule", "theirs"), [("closest_to_perfect", "closest_topleft"), ("youden", "youden")]
)
def test_best_thresholds(tables, score, rule, theirs):
    [wanted] = EXPECTED["scores"][score]["proc"][theirs]
    for metric in ("sensitivity", "specificity"):
        ours = only(tables["threshold_metric"], model=score, rule=rule, metric=metric)
        assert (ours.threshold, ours.value) == pytest.approx((wanted["threshold"], wanted[metric]))


@each_score
@pytest.mark.parametrize(
    ("variable", "theirs", "column"),
    [("gender", "by_gender", "gender"), ("race", "by_age_group", "age_group")],
)
def test_subgroups(tables, score, variable, theirs, column):
    for level, wanted in EXPECTED["scores"][score]["proc"][theirs].items():
        name = f"{variable}: {level}"
        size = only(tables["subgroup"], subgroup=name)
        assert (size.entries, size.cases) == (wanted["n"], wanted["positives"])
        ours = only(tables["metric"], model=score, subgroup=name, metric="auroc")
        assert ours.value == pytest.approx(wanted["auc"])
        rows = DATA[DATA[column].astype(str) == level]
        error = delong_error(Ranking.of(rows.label, rows[score]), Sample.of(rows.label, rows.index))
        assert ours.value - 1.959964 * error == pytest.approx(wanted["delong_ci"][0])
        if size.cases > 50:
            assert [ours.ci_low, ours.ci_high] == pytest.approx(wanted["delong_ci"], abs=0.01)


@each_score
def test_net_benefit(tables, score):
    def figures(row):
        return row.true_positives, row.false_positives, row.net_benefit, row.treat_all

    def theirs(point):
        return pytest.approx((point["tp"], point["fp"], point["net_benefit"], point["treat_all"]))

    for point in EXPECTED["scores"][score]["textbook"]["net_benefit"]:
        ours = only(tables["net_benefit"], model=score, threshold=point["threshold"])
        assert figures(ours) == theirs(point)
    ranking = Ranking.of(DATA.label, DATA[score])
    for point in EXPECTED["scores"][score]["plp"]["net_benefit"]:
        assert figures(net_benefit(ranking, np.array([point["threshold"]])).iloc[0]) == theirs(
            point
        )


@pytest.mark.parametrize("pair", EXPECTED["pairs"])
def test_paired_tests(tables, pair):
    model, reference = pair.split("_vs_")
    delong, venkatraman, paired = (
        only(tables["comparison"], model=model, reference=reference, metric="auroc", method=method)
        for method in ("delong", "venkatraman", "bootstrap")
    )
    wanted = EXPECTED["pairs"][pair]["delong"]
    assert (delong.statistic, delong.p_value) == pytest.approx((wanted["z"], wanted["p"]))
    assert [delong.ci_low, delong.ci_high] == pytest.approx(wanted["difference_ci"])
    assert [paired.ci_low, paired.ci_high] == pytest.approx(wanted["difference_ci"], abs=0.002)
    if reference != "c":  # pROC ranks the ties of c by row order
        wanted = EXPECTED["pairs"][pair]["venkatraman"]
        assert venkatraman.statistic == wanted["E"]
        assert venkatraman.p_value == pytest.approx(wanted["p"], abs=0.04)
