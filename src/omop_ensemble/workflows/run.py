"""A study, from its file to evaluated models in the results schema."""

from pathlib import Path
from typing import Any

from omop_ensemble.db.connect import Address
from omop_ensemble.evaluate import check_subgroups, decide, describe, evaluate
from omop_ensemble.extract.covariates import extract_covariates
from omop_ensemble.extract.selection import select_population
from omop_ensemble.learn import check_models, split_population, train
from omop_ensemble.results import rows
from omop_ensemble.results.recording import recording
from omop_ensemble.results.result import Result
from omop_ensemble.study.file import StudySource, read_study
from omop_ensemble.workflows.places import Places
from omop_ensemble.workflows.stages import Stages, Watcher


def run(
    study: StudySource,
    cdm: Address,
    out: str | Path | None = None,
    *,
    watcher: Watcher | None = None,
    **options: Any,
) -> Result:
    """Trains and evaluates a study's models. `options` are the fields of `Places`."""
    study_file, places, stage = read_study(study), Places(cdm, out, **options), Stages(watcher)
    plan, settings = study_file.study, study_file.study.evaluation
    with (
        places.thread_limit(),
        places.open_results() as store,
        recording(store, "run", study_file, places.cdm_label) as record,
        study_file.locating(),
    ):
        check_models(plan)
        with places.open_cdm() as site:
            with stage("cohort"):
                selection = select_population(site, plan)
                population = selection.population
            with selection.explaining():
                split = split_population(population, plan.split)
            with stage("covariates"):
                covariates = extract_covariates(selection.events, plan, len(population))
        check_subgroups(settings, covariates)
        training, testing = population.take(split.train), population.take(split.test)

        with stage("training"):
            trained = train(
                plan,
                covariates.take(split.train),
                training.labels,
                split.folds,
                vote_rule=settings.thresholds[0],
                jobs=places.threads,
                progress=stage.watcher.advanced,
            )
            balanced = plan.training.resample != "none"
            decisions = decide(trained.out_of_fold, training.labels, settings, balanced=balanced)

        with stage("evaluation"):
            unseen, seed = covariates.take(split.test), plan.split.seed
            predictions = trained.predict(unseen)
            figures = rows.joined(
                evaluate(trained.out_of_fold, training, None, "cv", settings, decisions, seed),
                evaluate(predictions, testing, unseen, "test", settings, decisions, seed),
                describe(population, covariates),
            )

        tables = rows.joined(
            figures,
            trained.tables,
            rows.attrition_rows(selection.attrition),
            rows.model_rows(trained.models, decisions.recommended),
            rows.prediction_rows(trained.out_of_fold, training, "cv"),
            rows.prediction_rows(predictions, testing, "test"),
            rows.note_rows([*places.notes, *selection.events.notes]),
            rows.timing_rows(stage.seconds),
        )
        with stage("results"), record.finishing():
            record.add(tables)
    return Result(record.run_id, tables)
