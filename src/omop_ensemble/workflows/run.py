"""A study, from its file to evaluated models in the results schema."""

from functools import partial
from pathlib import Path
from typing import Any

from omop_ensemble.db.connect import Address
from omop_ensemble.evaluate.audit import audit
from omop_ensemble.evaluate.decisions import decide
from omop_ensemble.evaluate.description import describe
from omop_ensemble.evaluate.evaluation import evaluate
from omop_ensemble.evaluate.subgroups import check_subgroups
from omop_ensemble.learn.grid import check_models
from omop_ensemble.learn.parallel import run_all
from omop_ensemble.learn.split import split_population
from omop_ensemble.learn.training import train
from omop_ensemble.model_file.model import Origin, learnt_until
from omop_ensemble.model_file.packing import Seen, pack
from omop_ensemble.results import rows
from omop_ensemble.results.result import Result
from omop_ensemble.study.file import StudySource, read_study
from omop_ensemble.workflows.finishing import finish, started
from omop_ensemble.workflows.gathering import extracted_for_training
from omop_ensemble.workflows.models import MODEL_FILE
from omop_ensemble.workflows.places import Places
from omop_ensemble.workflows.stages import Stages, Watcher


def run(
    study: StudySource,
    cdm: Address,
    out: str | Path | None = None,
    *,
    keep_training_rows: bool = False,
    reuse_extraction: bool = False,
    watcher: Watcher | None = None,
    **options: Any,
) -> Result:
    """Trains and evaluates a study's models. `options` are the fields of `Places`."""
    study_file = read_study(study)
    places, stage = Places(cdm, out, **options), Stages(watcher)
    plan = study_file.study
    settings, seed = plan.evaluation, plan.split.seed
    with started("run", study_file, places) as record:
        check_models(plan)
        population, covariates, found = extracted_for_training(
            plan, places, stage, reuse_extraction
        )
        check_subgroups(settings, covariates)
        split = split_population(population, plan.split)
        training, testing = population.take(split.train), population.take(split.test)
        seen, unseen = covariates.take(split.train), covariates.take(split.test)

        with stage("training"):
            trained = train(
                plan,
                seen,
                training.labels,
                split.folds,
                vote_rule=settings.thresholds[0],
                jobs=places.threads,
                progress=stage.watcher.advanced,
            )
            out_of_fold = trained.out_of_fold
            balanced = plan.training.resample != "none"
            decisions = decide(out_of_fold, training.labels, settings, balanced=balanced)

        with stage("evaluation"):
            predictions = trained.predictor.predict(unseen, places.threads)
            tasks = (
                partial(evaluate, out_of_fold, training, None, "cv", settings, decisions, seed),
                partial(evaluate, predictions, testing, unseen, "test", settings, decisions, seed),
                partial(describe, population, covariates),
                partial(audit, plan, population, covariates, split),
            )
            figures = rows.joined(*run_all(tasks, places.threads))

        with stage("packing"):
            origin = Origin(
                model_id=record.run_id, learnt_until=learnt_until(found.cdm_id, training)
            )
            model, model_notes = pack(
                study_file,
                found.concept_sets,
                trained.predictor,
                decisions,
                Seen(seen, out_of_fold),
                Seen(unseen, predictions),
                origin,
                keep_training_rows=keep_training_rows,
            )

        tables = rows.joined(
            figures,
            trained.tables,
            rows.attrition_rows(found.attrition),
            rows.concept_name_rows(found.concept_names),
            rows.model_rows(trained.models, decisions.recommended),
            rows.prediction_rows(out_of_fold, training, "cv"),
            rows.prediction_rows(predictions, testing, "test"),
            rows.note_rows([*found.notes, *model_notes]),
        )
        model_path = places.folder / MODEL_FILE if places.folder else None
        return finish(record, places, stage, tables, model, model_path)
