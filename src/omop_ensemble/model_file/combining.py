"""One ensemble from the models of several sites: the mean of what each recommends."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from omop_ensemble.data import ModelInfo
from omop_ensemble.errors import InputError
from omop_ensemble.evaluate.decisions import Decisions
from omop_ensemble.extraction.concepts import ResolvedSet
from omop_ensemble.extraction.covariates.plan import plan_analyses
from omop_ensemble.learn.combiners import MeanCombiner
from omop_ensemble.learn.predictor import Ensemble, Predictor
from omop_ensemble.model_file.model import Origin, TrainedModel, covariate_table
from omop_ensemble.study.concepts import ConceptSet
from omop_ensemble.study.definition import Study
from omop_ensemble.study.events import Event

NAME = "all_sites"


def combined(sites: Mapping[str, TrainedModel]) -> TrainedModel:
    """The first site's study gives the cohorts. Nothing is fitted, so no data are needed."""
    _refuse_mismatch(sites)
    models = list(sites.values())
    parts = [
        model.predictor.needed_for([model.decisions.recommended]).prefixed(f"{site}.")
        for site, model in sites.items()
    ]
    members = tuple(f"{site}.{model.decisions.recommended}" for site, model in sites.items())
    mean = MeanCombiner().fit(np.zeros((2, len(members))), [0, 1])  # it learns only their number
    adjustments = {name: curves for part in parts for name, curves in part.adjustments.items()}
    member_curves = tuple(adjustments.get(member, ()) for member in members)
    top = Ensemble(ModelInfo(NAME, "mean", None, NAME, members), mean, None, member_curves)
    predictor = Predictor(
        tuple(model for part in parts for model in part.base),
        (*(ensemble for part in parts for ensemble in part.ensembles), top),
        adjustments,
    )
    prevalence = float(np.mean([model.decisions.prevalence for model in models]))
    ids = sorted(model.origin.model_id for model in models)
    origin = Origin(
        model_id=f"sites-{hashlib.sha256(repr(ids).encode()).hexdigest()[:16]}",
        needs_cohorts=models[0].origin.needs_cohorts,
        learnt_until={cdm: day for m in models for cdm, day in m.origin.learnt_until.items()},
    )
    return TrainedModel(
        models[0].study_file,
        _concept_sets(models),
        predictor,
        Decisions.untried(predictor.models, NAME, prevalence, rival=_strongest(sites)),
        _covariates(models, predictor),
        origin,
    )


def _refuse_mismatch(sites: Mapping[str, TrainedModel]) -> None:
    if len({model.origin.model_id for model in sites.values()}) < max(2, len(sites)):
        raise InputError("An ensemble needs two or more models, each given once.")
    (first, question), *others = ((s, _question(m.study_file.study)) for s, m in sites.items())
    for site, theirs in others:
        for part, answer in question.items():
            if answer is not None and theirs[part] not in (None, answer):
                raise InputError(
                    f"{first} and {site} differ in their {part}, so their risks cannot be averaged."
                )


def _question(study: Study) -> dict[str, object]:
    """What must agree. A ready cohort cannot be compared across sites, so it is None."""
    outcome = study.outcome
    return {
        "entry event": _meaning(study.target.entry),
        "outcome": _meaning(outcome),
        "time at risk": (outcome.days, outcome.hours, outcome.start_anchor, outcome.end_anchor),
        "prior_outcome": study.population.prior_outcome,
        "covariates": {
            (
                a.definition,
                a.term,
                _items(a.include),
                _items(a.exclude),
                a.named and a.named.covariate_id,
            )
            for a in plan_analyses(study)
        },
    }


def _meaning(event: Event) -> object:
    return (event.domain, _items(event.concept_set)) if event.domain else None


def _items(concepts: ConceptSet | None) -> object:
    return frozenset(concepts.items) if concepts else None


def _strongest(sites: Mapping[str, TrainedModel]) -> str:
    """The site model that did best at home, for the verdict to test the ensemble against."""
    aurocs = {
        f"{site}.{model.decisions.recommended}": model.decisions.models[model.decisions.recommended]
        for site, model in sites.items()
    }
    return max(aurocs, key=lambda name: aurocs[name].auroc or 0)


def _concept_sets(models: list[TrainedModel]) -> dict[int, ResolvedSet]:
    sets: dict[int, ResolvedSet] = {}
    for model in models:
        for key, found in model.concept_sets.items():
            sets[key] = replace(found, ids=found.ids | sets.get(key, found).ids)
    return sets


def _covariates(models: list[TrainedModel], predictor: Predictor) -> pd.DataFrame:
    rows = pd.concat([model.covariates for model in models]).groupby("covariate_id")
    table = rows.first()
    table[["prevalence", "mean", "variance"]] = rows[["prevalence", "mean", "variance"]].mean()
    table[["slope", "offset", "weight"]] = rows[["slope", "offset", "weight"]].sum() / len(models)
    return covariate_table(
        table.loc[predictor.covariate_ids].rename_axis("covariate_id").reset_index()
    )
