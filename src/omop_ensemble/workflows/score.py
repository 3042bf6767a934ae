"""Risks for today's patients, from nothing dated after the scoring date."""

from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from omop_ensemble.data import Population, Predictions
from omop_ensemble.db.connect import Address
from omop_ensemble.errors import InputError
from omop_ensemble.evaluate.evaluation import evaluate
from omop_ensemble.extraction.scoring import EntriesToScore
from omop_ensemble.extraction.vocabulary import question_names
from omop_ensemble.learn.describe import member_table
from omop_ensemble.model_file.model import TrainedModel
from omop_ensemble.model_file.shift import Shift
from omop_ensemble.results import rows
from omop_ensemble.results.ledger import Ledger
from omop_ensemble.results.reading import read_result
from omop_ensemble.results.result import Result
from omop_ensemble.workflows.finishing import finish, started
from omop_ensemble.workflows.models import (
    ModelSource,
    assumed_tables,
    open_model,
    require_own_prior_outcomes,
    require_scorable_target,
)
from omop_ensemble.workflows.places import Places
from omop_ensemble.workflows.scorer import Scorer
from omop_ensemble.workflows.stages import Stages, Watcher

BATCH_ENTRIES = 50_000
MONITORED_ENTRIES = 20_000
_DATABASE_MEGABYTES = 600


def score(
    model: ModelSource,
    cdm: Address,
    out: str | Path | None = None,
    *,
    as_of: date | str | None = None,
    only_new: bool = False,
    all_models: bool = False,
    cohorts: str | Path | None = None,
    allow_sql: bool = False,
    return_rows: bool = True,
    watcher: Watcher | None = None,
    **options: Any,
) -> Result:
    """Scores the target's entries up to `as_of`, or today. `options` are the fields of `Places`.

    Rows are stored batch by batch. Without `return_rows`, they are never all in memory.
    """
    places, stage = Places(cdm, out, **options), Stages(watcher)
    day = _scoring_date(as_of)
    trained = open_model(model, cohorts, allow_sql)
    require_scorable_target(trained)
    plan, best = trained.study_file.study, trained.decisions.recommended
    wanted = [name for name in (best, trained.decisions.best_ensemble) if name]
    predictor = trained.predictor if all_models else trained.predictor.needed_for(wanted)
    shift = Shift(trained, predictor.covariate_ids)

    with started("score", trained.study_file, places) as record, places.open_cdm(day) as site:
        cdm_id = places.identify(site)
        require_own_prior_outcomes(trained, cdm_id)
        ledger = Ledger(record, trained.origin.model_id, cdm_id)
        for db in (site.db, record.store.db):
            db.limit_memory(_DATABASE_MEGABYTES)
        with stage("cohort"):
            entries = EntriesToScore(site, plan, trained.concept_sets)
            matured = entries.matured(MONITORED_ENTRIES, trained.origin.learnt_until.get(cdm_id))
            if only_new:
                entries.skip(ledger.scored_entries(best))
        events, total = entries.events, entries.attrition[-1].entries

        with stage("scoring"):
            scorer, done = Scorer(trained, predictor), 0
            for scored in scorer.batches(entries, BATCH_ENTRIES, places.threads):
                shift.include(scored.sums)
                record.add(scored.tables)
                done += scored.sums.moments.entries
                stage.watcher.advanced(done, total)
            ledger.drop_superseded()

        with stage("monitoring"):
            shifts = shift.tables(events)
            performance = _performance(trained, ledger, matured)

        fidelity = trained.origin.explanation_fidelity
        tables = rows.joined(
            shifts,
            performance,
            {"ensemble_member": member_table(predictor)},
            rows.attrition_rows(entries.attrition),
            rows.concept_name_rows(question_names(site, plan)),
            rows.model_rows(predictor.models, best),
            rows.model_use_rows(trained.origin.model_id, cdm_id, day, fidelity),
            rows.note_rows([*places.notes, *events.notes, *assumed_tables(trained, cdm_id)]),
        )
        result = finish(record, places, stage, tables)
        return (
            replace(result, tables=read_result(record.store, record.run_id).tables)
            if return_rows
            else result
        )


def _scoring_date(given: date | str | None) -> date:
    try:
        return date.fromisoformat(str(given or date.today())[:10])
    except ValueError:
        raise InputError(f"'{given}' is not a date written as 2024-01-31.") from None


def _performance(model: TrainedModel, ledger: Ledger, matured: Population | None) -> rows.Tables:
    """Judges the risks as they were stored, now that these entries' time at risk has passed."""
    if matured is None or not len(matured):
        return {}
    plan, best = model.study_file.study, model.decisions.recommended
    stored = ledger.risks_of(matured)
    found = stored.reindex(columns=[best])[best].notna().to_numpy().nonzero()[0]
    if not len(found):
        return {}
    stored = stored.iloc[found].dropna(axis="columns")
    models = tuple(info for info in model.predictor.models if info.name in stored)
    risks = Predictions(models, stored[[info.name for info in models]].to_numpy())
    population, seed = matured.take(found), plan.split.seed
    return evaluate(risks, population, None, "monitor", plan.evaluation, model.decisions, seed)
