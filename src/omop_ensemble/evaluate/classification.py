"""What happens at the frozen thresholds, and where the models agree and err together."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from omop_ensemble.evaluate.decisions import Decisions
from omop_ensemble.evaluate.intervals import proportion
from omop_ensemble.evaluate.metrics import Scored
from omop_ensemble.evaluate.tables import Row


def threshold_rows(scored: Scored, decisions: Decisions) -> Iterator[Row]:
    sample, is_case = scored.sample, scored.sample.is_case
    for position, rule in enumerate(decisions.rules):
        flags = decisions.flags(scored.predictions, rule)
        for model, flagged in zip(scored.predictions.names, flags.T, strict=True):
            outcome = {
                "model": model,
                "rule": rule,
                "position": position,
                "threshold": decisions.models[model].thresholds.get(rule),
                "true_positives": (flagged & is_case).sum(),
                "false_positives": (flagged & ~is_case).sum(),
                "false_negatives": (~flagged & is_case).sum(),
                "true_negatives": (~flagged & ~is_case).sum(),
            }
            # Each metric is the share of right answers among some of the entries.
            for metric, among, if_none in (
                ("sensitivity", is_case, "no entry has the outcome"),
                ("specificity", ~is_case, "every entry has the outcome"),
                ("ppv", flagged, "no entry reaches the threshold"),
                ("npv", ~flagged, "every entry reaches the threshold"),
                ("accuracy", np.ones_like(is_case), "no entries"),
            ):
                estimate = proportion(flagged == is_case, among, sample, if_none)
                yield {**outcome, "metric": metric, **estimate._asdict()}


def agreement_rows(scored: Scored, decisions: Decisions) -> Iterator[Row]:
    """Every pair of base models, under the first threshold rule."""
    predictions, is_case, rule = scored.predictions, scored.sample.is_case, decisions.rules[0]
    flags = dict(zip(predictions.names, decisions.flags(predictions, rule).T, strict=True))
    base = [model.name for model in predictions.models if not model.is_ensemble]
    ranks = {name: scored.rankings[name].doubled_midranks for name in base}
    for model, other in combinations(base, 2):
        wrong, other_wrong = flags[model] != is_case, flags[other] != is_case
        both, either = wrong & other_wrong, (wrong | other_wrong).sum()
        varies = np.ptp(ranks[model]) and np.ptp(ranks[other])
        yield {
            "model": model,
            "other": other,
            "rule": rule,
            "correlation": np.corrcoef(ranks[model], ranks[other])[0, 1] if varies else None,
            "agreement": (wrong == other_wrong).mean(),
            "both_false_positive": (both & ~is_case).sum(),
            "both_false_negative": (both & is_case).sum(),
            "either_wrong": either,
            "shared_errors": both.sum() / either if either else None,
        }
