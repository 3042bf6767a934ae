"""Risks and their explanations, batch by batch: in this process, or on Spark's executors."""

from collections.abc import Iterator
from dataclasses import dataclass

from omop_ensemble.data import Covariates, Population
from omop_ensemble.db.spark import Spark
from omop_ensemble.extraction.covariates import extract_covariates
from omop_ensemble.extraction.covariates.on_executors import map_covariates
from omop_ensemble.extraction.scoring import EntriesToScore
from omop_ensemble.learn.explanation import weightiest
from omop_ensemble.learn.predictor import Predictor
from omop_ensemble.model_file.model import TrainedModel
from omop_ensemble.model_file.shift import Sums
from omop_ensemble.results import rows

REASONS = 5


@dataclass(frozen=True)
class Scored:
    tables: rows.Tables
    sums: Sums


@dataclass(frozen=True)
class Scorer:
    model: TrainedModel
    predictor: Predictor  # those of its models that are wanted

    def batches(self, entries: EntriesToScore, size: int, threads: int) -> Iterator[Scored]:
        events, ids = entries.events, self.predictor.covariate_ids
        plan, total = self.model.study_file.study, entries.attrition[-1].entries
        if not isinstance(events.cdm.db, Spark):
            for batch in entries.batches(size):
                yield self.score(batch, extract_covariates(events, plan, len(batch), ids), threads)
        elif total:
            entries.offer_all()
            yield from map_covariates(events, plan, ids, self.score, entries=total, at_once=size)

    def score(self, batch: Population, covariates: Covariates, threads: int = 1) -> Scored:
        risks, aligned = self.predictor.predict(covariates, threads), self.model.aligned(covariates)
        best = self.model.decisions.recommended
        reasons = weightiest(aligned, self.model.covariates, REASONS)
        tables = {
            **rows.prediction_rows(risks, batch, "score"),
            **rows.explanation_rows(reasons, batch, best),
        }
        return Scored(tables, Sums.of(self.model, aligned, risks.of(best)))
