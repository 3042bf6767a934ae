"""Does the ensemble help? One paired test, of two models that were chosen out of fold."""

from omop_ensemble.evaluate.decisions import Decisions
from omop_ensemble.evaluate.delong import delong_test
from omop_ensemble.evaluate.intervals import Contrast, Estimate
from omop_ensemble.evaluate.metrics import Scored
from omop_ensemble.evaluate.tables import Row

_FINDINGS = {"better": "beats", "worse": "is worse than", "no_better": "is no better than"}


def verdict(scored: Scored, decisions: Decisions, split: str) -> Row:
    base, ensemble, recommended = (
        decisions.best_base,
        decisions.best_ensemble,
        decisions.recommended,
    )
    auroc = scored.area(recommended, "auroc")
    beats_chance = auroc.ci_low > 0.5 or (auroc.value == 1 and not scored.sample.too_few)
    how = "" if decisions.named else ", chosen out of fold"
    sentences = [f"Recommended model: {recommended}{how}.", _level(auroc, split)]
    if auroc.ci_low <= 0.5:
        sentences.append("These data do not show that it predicts better than chance.")
    contrast, finding = Contrast(), "no_ensemble"
    if ensemble is None:
        sentences.append("There is no ensemble to compare.")
    else:
        contrast = delong_test(scored.rankings[ensemble], scored.rankings[base], scored.sample)
        finding = _finding(contrast)
        sentences.append(_comparison(ensemble, base, contrast, finding))
        if not decisions.models[ensemble].is_risk:
            sentences.append("A vote gives no risks, so it is never recommended.")
        elif finding == ("worse" if recommended == ensemble else "better"):
            sentences.append("The recommendation stands, as held-out results never choose a model.")
    return contrast._asdict() | {
        "recommended": recommended,
        "best_base": base,
        "best_ensemble": ensemble,
        "base_auroc": scored.rankings[base].auroc,
        "ensemble_auroc": scored.rankings[ensemble].auroc if ensemble else None,
        "finding": finding,
        "beats_chance": beats_chance,
        "sentence": " ".join(sentences),
    }


def _finding(contrast: Contrast) -> str:
    if contrast.reason:
        return "undefined"
    if contrast.ci_low > 0:
        return "better"
    return "worse" if contrast.ci_high < 0 else "no_better"


def _level(auroc: Estimate, split: str) -> str:
    if not auroc.value >= 0:
        return f"Its {split} AUROC is undefined: {auroc.reason}."
    spread = auroc.reason or f"95% interval {auroc.ci_low:.3f} to {auroc.ci_high:.3f}"
    return f"Its {split} AUROC is {auroc.value:.3f} ({spread})."


def _comparison(ensemble: str, base: str, contrast: Contrast, finding: str) -> str:
    relation = _FINDINGS.get(finding, "cannot be compared with")
    claim = f"The best ensemble, {ensemble}, {relation} the best single model, {base}"
    if contrast.reason:
        return f"{claim}: {contrast.reason}."
    caveat = ", as far as these data show" if finding == "no_better" else ""
    p = "p < 0.001" if contrast.p_value < 0.001 else f"p = {contrast.p_value:.3f}"
    return (
        f"{claim}{caveat}: AUROC difference {contrast.difference:+.4f} "
        f"(95% interval {contrast.ci_low:+.4f} to {contrast.ci_high:+.4f}, {p})."
    )
