"""Checks for what would make a study look better than it will be in use.

The audit only reports: nothing that is fitted or chosen depends on it.
"""

import numpy as np
import pandas as pd

from omop_ensemble.data import Covariates, Floats, Integers, Labels, Population, Split
from omop_ensemble.evaluate.audit_design import Finding, covariate_timing, eligibility
from omop_ensemble.evaluate.ranking import auroc
from omop_ensemble.evaluate.sample_size import required_sample_size
from omop_ensemble.evaluate.tables import AUDIT_TABLES
from omop_ensemble.study.definition import Study

SUSPICIOUS_AUROC = 0.85
SUSPICIOUS_PPV, MARKER_CASES = 0.95, 20
ENOUGH_HELD_OUT = 100  # of each class: Collins and others, Statistics in Medicine 2016; 35: 214
TOLERABLE_LOSS = 0.1


def audit(
    study: Study,
    population: Population,
    covariates: Covariates,
    split: Split | None = None,
    *,
    learnt_here: bool = False,
) -> dict[str, pd.DataFrame]:
    """The tables of `AUDIT_TABLES`.

    Without a split, a trained model is being validated on the whole population; `learnt_here`
    says that it learnt from this very CDM.
    """
    labels = population.labels
    checks = {
        "Person overlap": _overlap(population, split) if split else _origin(learnt_here),
        "Covariate timing": covariate_timing(study),
        "Eligibility": eligibility(study),
        "Single covariates": _single_covariate(covariates, labels),
        "Training size": _training_size(study, covariates, labels, split) if split else None,
        "Evaluation size": _held_out_size(labels[split.test] if split else labels),
        "Follow-up": _follow_up(study, population),
    }
    rows = [
        {"position": position, "topic": topic, **found._asdict()}
        for position, (topic, found) in enumerate(checks.items())
        if found
    ]
    years = population.entries["cohort_start_date"].dt.year.to_numpy()
    parts = {"cv": years[split.train], "test": years[split.test]} if split else {"external": years}
    spans = [(name, part.min(), part.max()) for name, part in parts.items()]
    return {
        "audit": pd.DataFrame(rows),
        "entries_per_person": entries_per_person(population.entries["subject_id"]),
        "entry_year": pd.DataFrame(spans, columns=AUDIT_TABLES["entry_year"].names),
    }


def entries_per_person(subject_ids: pd.Series[int]) -> pd.DataFrame:
    entries, persons = np.unique(subject_ids.value_counts(), return_counts=True)
    return pd.DataFrame({"entries": entries, "persons": persons})


def candidate_count(covariates: Covariates, study: Study) -> int:
    """The covariates that pass the most lenient frequency filter."""
    frequency = min(feature_set.min_frequency for feature_set in study.feature_sets.values())
    counts = np.bincount(covariates.matrix.indices)
    return max(1, int(np.sum(counts >= max(1, frequency * covariates.matrix.shape[0]))))


def _overlap(population: Population, split: Split) -> Finding:
    training, testing = population.subject_ids[split.train], population.subject_ids[split.test]
    across = len(np.intersect1d(training, testing))
    folds = pd.DataFrame(split.folds.T).groupby(training).nunique()
    straddling = int((folds > 1).any(axis=1).sum())
    if across or straddling:
        return Finding(
            "threat",
            "Some persons are on both sides of a split, so performance is overstated.",
            f"In both the training and the test set: {across:,}. In two folds: {straddling:,}.",
        )
    return Finding("pass", "No person is in both the training and the test set, or in two folds.")


def _origin(learnt_here: bool) -> Finding:
    if learnt_here:
        return Finding(
            "threat",
            "The model learnt from this very database, so it has seen these patients and the "
            "figures flatter it.",
        )
    return Finding("note", "The model learnt elsewhere. Patients of both sites cannot be detected.")


def _single_covariate(covariates: Covariates, labels: Labels) -> Finding | None:
    if not 0 < labels.sum() < len(labels) or covariates.ref.empty:
        return None
    matrix, names = covariates.matrix, covariates.ref["covariate_name"]
    holders = np.bincount(matrix.indices, minlength=len(names))
    cases = np.bincount(matrix[np.flatnonzero(labels)].indices, minlength=len(names))
    areas = _areas(covariates, labels, cases, holders - cases)
    best = int(areas.argmax())
    detail = f"The strongest alone is '{names.iloc[best]}', with an AUROC of {areas[best]:.2f}."
    markers = np.flatnonzero((cases >= MARKER_CASES) & (cases >= SUSPICIOUS_PPV * holders))
    if areas[best] < SUSPICIOUS_AUROC:
        # Where most patients have the outcome, many a harmless covariate would be a marker.
        if not len(markers) or labels.mean() > 0.5:
            return Finding("pass", "No single covariate predicts suspiciously well.", detail)
        best = markers[cases[markers].argmax()]
        detail = (
            f"Of the {holders[best]:,} entries with '{names.iloc[best]}', "
            f"{cases[best]:,} have the outcome."
        )
    return Finding(
        "threat",
        "One covariate predicts suspiciously well. It may record the outcome, or care for it.",
        detail,
    )


def _areas(covariates: Covariates, labels: Labels, cases: Integers, non_cases: Integers) -> Floats:
    """Each covariate's own AUROC, in its better direction; exact for the strongest."""
    in_cases, in_others = cases / labels.sum(), non_cases / (len(labels) - labels.sum())
    areas = 0.5 + np.abs(in_cases - in_others) / 2
    # Pairs in which neither entry has a value are ties, so most numbers need no ranking.
    ceiling = 1 - (1 - in_cases) * (1 - in_others) / 2
    ranked = np.flatnonzero(~covariates.ref["is_binary"].to_numpy(bool) & (ceiling > areas.max()))
    columns = covariates.matrix[:, ranked].tocsc()
    for place, column in enumerate(ranked):
        area = auroc(labels, columns[:, [place]].toarray().ravel())
        areas[column] = max(areas[column], area, 1 - area)
    return areas


def _training_size(study: Study, covariates: Covariates, labels: Labels, split: Split) -> Finding:
    training, candidates = labels[split.train], candidate_count(covariates, study)
    needed = required_sample_size(training.mean(), candidates)
    detail = (
        f"Training has {len(training):,} entries and {training.sum():,} outcomes. For "
        f"{candidates:,} candidate covariates the criteria ask for {needed.entries:,} and "
        f"{needed.outcomes:,}."
    )
    if len(training) >= needed.entries:
        return Finding("pass", "The training set meets Riley's criteria for sample size.", detail)
    return Finding(
        "note",
        "The training set is smaller than Riley's criteria ask of an unpenalised model. "
        "Another sample could well give weight to other covariates.",
        detail,
    )


def _held_out_size(labels: Labels) -> Finding:
    cases, non_cases = int(labels.sum()), int((labels == 0).sum())
    detail = f"It has {cases:,} entries with the outcome and {non_cases:,} without."
    if min(cases, non_cases) >= ENOUGH_HELD_OUT:
        enough = f"The evaluation set has at least {ENOUGH_HELD_OUT} entries of each outcome."
        return Finding("pass", enough, detail)
    return Finding(
        "threat",
        f"The evaluation set has fewer than {ENOUGH_HELD_OUT} entries "
        f"{'with' if cases < non_cases else 'without'} the outcome, so its figures are imprecise "
        "and a real difference between models can go unseen.",
        detail,
    )


def _follow_up(study: Study, population: Population) -> Finding:
    unknown = int((population.entries["left_early"] & (population.labels == 0)).sum())
    detail = (
        f"{unknown:,} of the {len(population):,} entries left observation early without the "
        "outcome, and count as non-cases."
    )
    if study.population.short_follow_up == "drop_non_cases":
        return Finding(
            "threat",
            "Entries with short follow-up are dropped only if they lack the outcome "
            "(drop_non_cases). This inflates the risk.",
            detail if unknown else "The attrition shows how many were dropped.",
        )
    if unknown > TOLERABLE_LOSS * len(population):
        return Finding(
            "threat",
            f"Over {TOLERABLE_LOSS:.0%} of entries were lost to follow-up before the time at risk "
            "ended. Their outcomes can be missed, so risks are too low.",
            detail,
        )
    if study.population.short_follow_up == "drop":
        return Finding(
            "note",
            "Entries with short follow-up are dropped, so results hold for patients who stay "
            "under observation; those who die or leave early may differ.",
            detail if unknown else "The attrition shows how many were dropped.",
        )
    return Finding("pass", f"At most {TOLERABLE_LOSS:.0%} were lost to follow-up.", detail)
