"""Each model's metrics on one set of entries."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from omop_ensemble.data import Floats, Predictions
from omop_ensemble.evaluate.bootstrap import AREAS, bootstrap, bootstrap_error
from omop_ensemble.evaluate.calibration import calibration_metrics, curve_errors
from omop_ensemble.evaluate.delong import delong_error
from omop_ensemble.evaluate.intervals import Estimate, area_estimate, proportion
from omop_ensemble.evaluate.ranking import Ranking
from omop_ensemble.evaluate.sample import Sample
from omop_ensemble.evaluate.tables import Row


@dataclass(frozen=True)
class Scored:
    """Predictions on a sample, with each model's ranking and bootstrap replicates, if any."""

    predictions: Predictions
    sample: Sample
    rankings: dict[str, Ranking]
    replicates: dict[str, dict[str, Floats]]

    @classmethod
    def of(cls, predictions: Predictions, sample: Sample, replicates: int, seed: int) -> Self:
        names = predictions.names
        rankings = {name: Ranking.of(sample.is_case, predictions.of(name)) for name in names}
        if not replicates or sample.too_few:
            return cls(predictions, sample, rankings, {})
        drawn = bootstrap(list(rankings.values()), sample, replicates, seed)
        return cls(predictions, sample, rankings, dict(zip(names, drawn, strict=True)))

    def area(self, model: str, metric: str) -> Estimate:
        """One of `AREAS`. Without replicates only the AUROC has an interval, from DeLong."""
        ranking = self.rankings[model]
        value = getattr(ranking, metric)
        if self.replicates:
            error = bootstrap_error(self.replicates[model][metric])
        elif metric == "auroc":
            error = delong_error(ranking, self.sample)
        else:
            return Estimate(value, reason=self.sample.too_few)
        return area_estimate(value, error, self.sample)


def metric_rows(scored: Scored, subgroup: str) -> Iterator[Row]:
    sample = scored.sample
    prevalence = proportion(sample.is_case, np.ones_like(sample.is_case), sample)
    for model in scored.predictions.models:
        estimates = {metric: scored.area(model.name, metric) for metric in AREAS}
        estimates["prevalence"] = prevalence
        if model.is_risk:
            risks = scored.predictions.of(model.name)
            estimates |= calibration_metrics(risks, sample)
            if subgroup == "all":
                estimates |= curve_errors(risks, sample)
        for metric, estimate in estimates.items():
            yield {"model": model.name, "subgroup": subgroup, "metric": metric} | estimate._asdict()
