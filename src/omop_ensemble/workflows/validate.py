"""A trained model's full evaluation on another CDM. Nothing is refitted."""

from pathlib import Path
from typing import Any

from omop_ensemble.db.connect import Address
from omop_ensemble.errors import InputError
from omop_ensemble.evaluate.audit import audit
from omop_ensemble.evaluate.description import describe
from omop_ensemble.evaluate.evaluation import evaluate
from omop_ensemble.evaluate.subgroups import DEMOGRAPHICS
from omop_ensemble.extraction.covariates import extract_covariates
from omop_ensemble.extraction.selection import select_population
from omop_ensemble.extraction.vocabulary import question_names
from omop_ensemble.learn.describe import member_table
from omop_ensemble.model_file.model import TrainedModel
from omop_ensemble.model_file.recalibration import recalibrated
from omop_ensemble.model_file.shift import Shift
from omop_ensemble.results import rows
from omop_ensemble.results.result import Result
from omop_ensemble.workflows.finishing import finish, started
from omop_ensemble.workflows.models import ModelSource, assumed_tables, new_model_path, open_model
from omop_ensemble.workflows.places import Places
from omop_ensemble.workflows.stages import Stages, Watcher

# Thresholds follow the curve of all entries, so what depends on them is not cross-fitted.
_CROSS_FITTED = ("metric", "subgroup", "calibration_bin", "calibration_curve", "net_benefit")


def validate(
    model: ModelSource,
    cdm: Address,
    out: str | Path | None = None,
    *,
    recalibrate: bool = False,
    cohorts: str | Path | None = None,
    allow_sql: bool = False,
    watcher: Watcher | None = None,
    **options: Any,
) -> Result:
    """Evaluates a model file on a CDM. `options` are the fields of `Places`."""
    places, stage = Places(cdm, out, **options), Stages(watcher)
    if recalibrate and not (out or places.before_commit):
        raise InputError("Recalibration writes a new model file, so it needs `out`.")
    trained = open_model(model, cohorts, allow_sql)
    plan, decisions, ids = trained.study_file.study, trained.decisions, trained.covariate_ids
    settings, seed = plan.evaluation, plan.split.seed
    only = ids if set(settings.subgroups) <= set(DEMOGRAPHICS) else None
    with started("validate", trained.study_file, places) as record:
        with places.open_cdm() as site:
            with stage("cohort"):
                selection = select_population(site, plan, trained.concept_sets, only)
                selection.require_entries()
                population, events = selection.population, selection.events
                names = question_names(site, plan)
                cdm_id = places.identify(site)
            with stage("covariates"):
                covariates = extract_covariates(events, plan, len(population), only)
            with stage("scoring"):
                predictions = trained.predictor.predict(covariates, places.threads)
                shift = Shift(trained, ids)
                shift.add(trained.aligned(covariates), predictions.of(decisions.recommended))
                shifts = shift.tables(events)

        with stage("evaluation"):
            figures = rows.joined(
                evaluate(
                    predictions, population, covariates, "external", settings, decisions, seed
                ),
                describe(population, covariates),
                audit(
                    plan, population, covariates, learnt_here=cdm_id in trained.origin.learnt_until
                ),
            )

        notes = [*places.notes, *events.notes, *_caveats(trained, cdm_id)]
        new, path = None, None
        if recalibrate:
            with stage("recalibration"), selection.explaining():
                new, risks = recalibrated(trained, predictions, population, record.run_id, cdm_id)
                again = evaluate(risks, population, None, "recalibrated", settings, decisions, seed)
                figures = rows.joined(figures, {name: again[name] for name in _CROSS_FITTED})
            if places.folder:
                path = new_model_path(places.folder, new)
                notes.append(f"The recalibrated model is {path.name}.")

        tables = rows.joined(
            figures,
            shifts,
            {"ensemble_member": member_table(trained.predictor)},
            rows.attrition_rows(selection.attrition),
            rows.concept_name_rows(names),
            rows.model_rows(predictions.models, decisions.recommended),
            rows.model_use_rows(trained.origin.model_id, cdm_id),
            rows.prediction_rows(predictions, population, "external"),
            rows.note_rows(notes),
        )
        return finish(record, places, stage, tables, new, path)


def _caveats(model: TrainedModel, cdm_id: str) -> list[str]:
    if cdm_id in model.origin.learnt_until:
        return ["The model learnt from this very CDM, so these figures flatter it."]
    return assumed_tables(model, cdm_id)
