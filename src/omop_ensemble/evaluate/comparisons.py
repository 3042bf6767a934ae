"""Paired tests between models, with Holm's correction for their number."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from omop_ensemble.data import Floats, ModelInfo
from omop_ensemble.evaluate.bootstrap import bootstrap_error
from omop_ensemble.evaluate.delong import delong_test
from omop_ensemble.evaluate.intervals import Contrast, z_test
from omop_ensemble.evaluate.metrics import Scored
from omop_ensemble.evaluate.tables import Row
from omop_ensemble.evaluate.venkatraman import venkatraman_test
from omop_ensemble.study.evaluation import EvaluationSettings, Method


def comparison_rows(
    scored: Scored, recommended: str, settings: EvaluationSettings, seed: int
) -> Iterator[Row]:
    def test(model: str, reference: str, metric: str, method: Method) -> Contrast:
        rankings = scored.rankings[model], scored.rankings[reference]
        if method == "delong":
            return delong_test(*rankings, scored.sample)
        if method == "venkatraman":
            return venkatraman_test(*rankings, scored.sample, settings.bootstrap, seed)
        return _bootstrap_test(scored, model, reference, metric)

    pairs = _pairs(scored.predictions.models, recommended)
    families: list[tuple[str, Method]] = [("auroc", method) for method in settings.compare]
    for metric, method in [*families, ("auprc", "bootstrap")]:
        contrasts = [test(model, reference, metric, method) for _, model, reference in pairs]
        corrected = holm(np.array([contrast.p_value for contrast in contrasts]))
        for pair, contrast, p_holm in zip(pairs, contrasts, corrected, strict=True):
            names = dict(zip(("kind", "model", "reference"), pair, strict=True))
            yield (
                names | contrast._asdict() | {"metric": metric, "method": method, "p_holm": p_holm}
            )


def holm(p_values: Floats) -> Floats:
    """A test that could not be made stays NaN and does not count."""
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    corrected = np.full(len(p_values), np.nan)
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)


def _pairs(models: Sequence[ModelInfo], recommended: str) -> list[tuple[str, str, str]]:
    """Kind, model and reference. Two models meet once, under the first kind that applies."""
    pairs = [("member", model.name, member) for model in models for member in model.members]
    pairs += [
        ("feature_set", later.name, earlier.name)
        for earlier, later in combinations(models, 2)
        if (earlier.family, earlier.is_ensemble) == (later.family, later.is_ensemble)
        and earlier.feature_set != later.feature_set
    ]
    met = {frozenset(pair[1:]) for pair in pairs}
    return pairs + [
        ("recommended", recommended, model.name)
        for model in models
        if model.name != recommended and frozenset((recommended, model.name)) not in met
    ]


def _bootstrap_test(scored: Scored, model: str, reference: str, metric: str) -> Contrast:
    rankings, replicates = scored.rankings, scored.replicates
    difference = getattr(rankings[model], metric) - getattr(rankings[reference], metric)
    if scored.sample.too_few:
        return Contrast(difference, reason=scored.sample.too_few)
    error = bootstrap_error(replicates[model][metric] - replicates[reference][metric])
    return z_test(difference, error)
