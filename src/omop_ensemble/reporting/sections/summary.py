"""The first screen: the question, the answer and the reasons for doubt."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from omop_ensemble.reporting import words
from omop_ensemble.reporting.sections.use import LARGE_DRIFT, lacking_weight
from omop_ensemble.reporting.view import View

_TOLERABLE_LACK = 0.1  # of the model's weight
_FEWEST_FOR_DRIFT = 200  # entries; among fewer, the stability index is high by chance
_TOLERABLE_SLOPE = 1.25  # or its inverse
_TOLERABLE_BIAS = 0.2  # of the mean risk, against the observed rate


class Fact(NamedTuple):
    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Summary:
    question: str
    facts: list[Fact] = field(default_factory=list)
    answer: str = ""
    reasons: list[str] = field(default_factory=list)
    threats: list[str] = field(default_factory=list)


def summary(view: View) -> Summary:
    if view.study is None:
        return _unfinished(view)
    audit = view["audit"]
    threats = list(audit.loc[audit["level"] == "threat", "finding"])
    answer, *reasons = _answer(view)
    return Summary(
        words.question(view),
        _facts(view),
        answer,
        reasons,
        [*_bias(view), *_spread(view), *_shifts(view), *threats],
    )


def _unfinished(view: View) -> Summary:
    if view.run["status"] == "running":
        return Summary("This run has not finished.", answer="It is still going, or was killed.")
    cause = view.run["error"]
    reason = cause if pd.notna(cause) else "Its cause is in the site's own report."
    return Summary("This run failed.", answer="It stored no results.", reasons=[reason])


def _facts(view: View) -> list[Fact]:
    facts = []
    if len(steps := view["attrition"]):
        cohort = steps.iloc[-1]
        if pd.isna(cohort["persons"]) or cohort["persons"] == cohort["entries"]:
            label = "Patients" if pd.notna(cohort["persons"]) else "Entries"
            facts.append(Fact(label, words.count(cohort["entries"]), _split_sizes(view)))
        else:
            entries = f"with {words.count(cohort['entries'])} entries"
            facts.append(Fact("Patients", words.count(cohort["persons"]), entries))
        if pd.notna(cohort["cases"]) and cohort["entries"]:
            rate = words.percent(cohort["cases"] / cohort["entries"])
            facts.append(Fact("With the outcome", words.count(cohort["cases"]), rate))
    facts.append(
        Fact("Recommended model", view.recommended, words.model_kind(view, view.recommended))
    )
    for shift in view["risk_shift"].dropna(subset="mean_risk").itertuples():
        if view.run["kind"] == "score":
            before = f"{words.percent(shift.training_mean_risk)} in training"
            facts.append(Fact("Mean risk", words.percent(shift.mean_risk), before))
    auroc = view.metric("auroc").loc[view.recommended]
    if pd.notna(auroc["value"]):
        low, high = (words.number(auroc[end]) for end in ("ci_low", "ci_high"))
        spread = f"95% interval {low} to {high}" if pd.notna(auroc["ci_low"]) else ""
        facts.append(Fact(f"AUROC, {view.split_name}", words.number(auroc["value"]), spread))
    return facts


def _split_sizes(view: View) -> str:
    size = view.size("test")
    return "" if size is None else f"{words.count(size['entries'])} held out for testing"


def _answer(view: View) -> list[str]:
    verdict, auroc = view.verdict, view.metric("auroc").loc[view.recommended, "value"]
    if verdict is None or pd.isna(auroc):
        return _unjudged(view)
    if not verdict["beats_chance"]:
        rate = "It gives every patient the base rate: the covariates did no better than noise."
        return [
            "The recommended model is not shown to predict better than chance.",
            *([rate] if view.models["is_constant"][view.recommended] else []),
            "Do not use these risks to tell patients apart.",
        ]
    pairs = (
        f"Given one patient with the outcome and one without, {view.recommended} gives the first "
        f"the higher risk {auroc:.0%} of the time."
    )
    return [*ensemble_verdict(verdict), pairs]


def _unjudged(view: View) -> list[str]:
    if view.run["kind"] == "score" and view.size(view.split) is None:
        later = "A later scoring will show performance, once their time at risk has passed."
        return ["Patients were scored.", later]
    if view.minimum:
        return ["Performance is withheld.", "Too few patients have, or lack, the outcome."]
    metrics = view.held_out("metric").query("metric == 'auroc' and subgroup == 'all'")
    reasons = [f"The reason: {reason}." for reason in metrics["reason"].dropna().unique()]
    return ["These data cannot show how well the models rank patients.", *reasons]


def ensemble_verdict(verdict: Any) -> list[str]:
    """A headline, then the evidence."""
    ensemble, base, finding = verdict["best_ensemble"], verdict["best_base"], verdict["finding"]
    if finding == "no_ensemble":
        return ["The model predicts better than chance.", "There is no ensemble to compare."]
    headline = {
        "better": "The ensemble beats the best single model.",
        "worse": "The ensemble is worse than the best single model.",
        "no_better": "The ensemble is not shown to beat the best single model.",
        "undefined": "The ensemble and the best single model cannot be compared.",
    }[finding]
    evidence = f"The best ensemble is {ensemble} and the best single model is {base}"
    if pd.notna(verdict["ci_low"]):
        p = words.p_value(verdict["p_value"])
        evidence += (
            f"; their AUROCs differ by {verdict['difference']:+.3f} (95% interval "
            f"{verdict['ci_low']:+.3f} to {verdict['ci_high']:+.3f}, "
            f"p {p.replace('<', '< ') if '<' in p else '= ' + p})"
        )
    chosen = "Both, and the recommendation, were chosen on training data alone."
    return [headline, f"{evidence}. {chosen}"]


def _bias(view: View) -> list[str]:
    """Risks that are wrong on the whole, beyond chance and by enough to matter."""
    shift, mean, rate = (
        view.metric(name).loc[view.recommended]
        for name in ("calibration_in_the_large", "mean_risk", "prevalence")
    )
    is_certain = shift["ci_low"] > 0 or shift["ci_high"] < 0
    if not (is_certain and abs(mean["value"] / rate["value"] - 1) > _TOLERABLE_BIAS):
        return []
    return [
        f"Risks are too {'low' if shift['value'] > 0 else 'high'} on the whole: they average "
        f"{words.percent(mean['value'])}, where {words.percent(rate['value'])} had the outcome. "
        "Recalibrate before use."
    ]


def _spread(view: View) -> list[str]:
    slope = view.metric("calibration_slope").loc[view.recommended]
    is_certain = slope["ci_low"] > 1 or slope["ci_high"] < 1
    if not is_certain or 1 / _TOLERABLE_SLOPE <= slope["value"] <= _TOLERABLE_SLOPE:
        return []
    fault = "too extreme" if slope["value"] < 1 else "too close together"
    return [f"Risks are {fault}: the calibration slope is {slope['value']:.2f}, where 1 is ideal."]


def _shifts(view: View) -> list[str]:
    threats, risks = [], view["risk_shift"]
    if (lacking := lacking_weight(view)) > _TOLERABLE_LACK:
        threats.append(
            f"These data lack covariates that carry {lacking:.0%} of the model's weight."
        )
    if ((risks["stability_index"] > LARGE_DRIFT) & ~(risks["entries"] < _FEWEST_FOR_DRIFT)).any():
        threats.append("Risks are spread very differently from those in training.")
    return threats
