import json

import numpy as np
import pytest
from pydantic import ValidationError

from omop_ensemble.evaluate.decisions import Decisions, decide
from omop_ensemble.evaluate.thresholds import choose_threshold
from omop_ensemble.study.evaluation import EvaluationSettings
from tests.evaluate.studies import evaluated, noisy, only, population, predictions

LABELS = (np.arange(600) % 4 == 0).astype(int)
WEAK, FAIR, GOOD = (noisy(LABELS, strength, seed) for seed, strength in enumerate((0.3, 1, 2)))


def decided(scores, balanced=False, **settings):
    return decide(scores, LABELS, EvaluationSettings(**settings), balanced=balanced)


def pair(base, ensemble, votes=()):
    return predictions({"base": base, "both": ensemble}, {"both": ("base",)}, votes)


@pytest.mark.parametrize(
    ("rule", "balanced", "name", "threshold"),
    [
        (0.5, False, "risk 0.5", 0.5),
        (0.5, True, "balanced 0.5", 0.25),
        ({"risk": 0.1}, True, "risk 0.1", 0.1),
        ({"balanced": 0.75}, False, "balanced 0.75", 0.5),
    ],
)
def test_stated_thresholds(rule, balanced, name, threshold):
    decisions = decided(predictions({"m": FAIR}), balanced, thresholds=[rule])
    assert decisions.models["m"].thresholds == {name: pytest.approx(threshold)}


@pytest.mark.parametrize(("wanted", "found"), [(0.9, 135), (0.901, 136), (1, 150)])
def test_a_wanted_sensitivity_is_just_reached(wanted, found):
    [rule] = EvaluationSettings(thresholds={"sensitivity": wanted}).thresholds
    assert (choose_threshold(rule, LABELS, FAIR) <= FAIR[LABELS == 1]).sum() == found


def test_a_threshold_parts_neighbouring_floats():
    low, high = 0.5, np.nextafter(0.5, 1)
    assert low < choose_threshold("youden", [0, 1], [low, high]) <= high


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"thresholds": ["yuden"]}, "Did you mean 'youden'"),
        ({"thresholds": [50]}, "between 0 and 1"),
        ({"thresholds": [True]}, "between 0 and 1"),
        ({"thresholds": [{"sensitivty": 0.9}]}, "Did you mean 'sensitivity'"),
        ({"thresholds": [{"risk": 0.1, "balanced": 0.5}]}, "keep one"),
        ({"thresholds": []}, "at least 1"),
        ({"subgroups": ["race", "race"]}, "listed twice"),
        ({"subgroups": [1.5]}, "name or id"),
    ],
)
def test_faulty_settings_get_one_message(settings, message):
    with pytest.raises(ValidationError, match=message) as refusal:
        EvaluationSettings(**settings)
    assert refusal.value.error_count() == 1


def test_the_single_model_is_preferred_unless_beaten():
    assert decided(pair(FAIR, GOOD)).recommended == "both"
    assert decided(pair(FAIR, FAIR)).recommended == "base"
    assert decided(pair(FAIR, WEAK)).recommended == "base"
    assert decided(pair(FAIR, GOOD, votes=["both"])).recommended == "base"


def test_decisions_survive_json_and_the_loss_of_models():
    scores = {"weak": WEAK, "fair": FAIR, "both": GOOD}
    decisions = decided(predictions(scores, {"both": ("weak", "fair")}))
    read = Decisions.model_validate(json.loads(json.dumps(decisions.model_dump(mode="json"))))
    assert read == decisions
    assert read.keeping(["weak"]) == decided(predictions({"weak": WEAK}))
    assert (read.keeping(["weak"]).recommended, read.keeping(["weak"]).best_ensemble) == (
        "weak",
        None,
    )


def test_a_vote_is_the_strict_majority_under_each_rule():
    members = {
        name: np.where(np.arange(600) % 5 > rank, 0.3, 0.15) for rank, name in enumerate("abcd")
    }
    scores = predictions(members | {"vote": FAIR}, {"vote": tuple(members)}, votes=["vote"])
    decisions = decided(scores, thresholds=[0.2, 0.1])
    assert decisions.flags(scores, "risk 0.2")[:5, -1].tolist() == [False] * 3 + [True] * 2
    assert decisions.flags(scores, "risk 0.1")[:, -1].all()
    tables = evaluated(scores, population(LABELS), decisions=decisions)
    ranking_only = {"auroc", "auprc", "average_precision", "prevalence"}
    assert set(tables["metric"].query("model == 'vote'").metric) == ranking_only
    for name in ("net_benefit", "risk_histogram", "calibration_bin", "calibration_demographic"):
        assert set(tables[name].model) == set(members)


@pytest.mark.parametrize(
    ("held_out", "finding", "words"),
    [
        (pair(FAIR, GOOD), "better", "both, beats the best single model, base: AUROC difference +"),
        (pair(FAIR, WEAK), "worse", "The recommendation stands"),
        (pair(FAIR, noisy(LABELS, 1, seed=9)), "no_better", "is no better than"),
        (pair(FAIR, FAIR), "no_better", "p = 1.000"),
    ],
)
def test_the_verdict_judges_what_was_chosen_out_of_fold(held_out, finding, words):
    decisions = decided(pair(FAIR, GOOD))
    tables = evaluated(held_out, population(LABELS), decisions=decisions)
    verdict = only(tables["verdict"], recommended="both", finding=finding, beats_chance=True)
    assert words in verdict.sentence
    assert verdict.difference == pytest.approx(verdict.ensemble_auroc - verdict.base_auroc)
    frozen = decisions.models["both"].thresholds["closest_to_perfect"]
    assert only(tables["threshold_metric"], model="both", metric="ppv").threshold == frozen


@pytest.mark.parametrize("scores", [np.full(600, 0.25), noisy(LABELS, 0, seed=1)])
def test_the_verdict_says_when_nothing_was_learnt(scores):
    tables = evaluated(predictions({"m": scores}), population(LABELS))
    verdict = only(tables["verdict"], finding="no_ensemble", beats_chance=False)
    assert "do not show that it predicts better than chance" in verdict.sentence
