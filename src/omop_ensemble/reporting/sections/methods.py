"""A run's methods and results in sentences, by their number in TRIPOD+AI."""

import pandas as pd

from omop_ensemble.evaluate.audit_design import record_windows
from omop_ensemble.reporting import words
from omop_ensemble.reporting.sections.summary import summary
from omop_ensemble.reporting.view import SPLIT_NAMES, View

_KEPT = {
    "first": "Each person's first entry was taken, and then had to meet the rules.",
    "first_eligible": "Each person's first entry that met the rules was taken.",
    "every": "Every entry that met the rules was taken.",
}
_FOLLOW_UP = {
    "keep": "An entry stayed if one day of its time at risk was observed.",
    "drop": "Entries with short follow-up were dropped.",
    "drop_non_cases": "Entries with short follow-up were dropped unless they had the outcome.",
}
_RESAMPLING = {"smote": "SMOTE", "undersample": "undersampling", "class_weights": "class weights"}
_ONE_SOURCE = "The run used one database, and did not tell its centres apart."


def answers(view: View) -> dict[str, str]:
    found = _data(view) | _analysis(view) | _results(view)
    found |= _validation(view) if view.run["kind"] == "validate" else _development(view)
    return {number: text for number, text in found.items() if text}


def _data(view: View) -> dict[str, str]:
    study, years = view.plan, view["entry_year"]
    windows = [f"{words.spaced(name)} ({words.window(w)})" for name, w in record_windows(study)]
    groups = study.covariates.values()
    traits = [words.spaced(trait) for group in groups for trait in group.person or ()]
    presets = [f"the preset {group.preset}" for group in groups if group.preset]
    prior = "kept" if study.population.prior_outcome == "keep" else "dropped"
    sizes = view["audit"].query("topic in ['Training size', 'Evaluation size']").fillna("")
    return {
        "5a": "Routinely collected records in the OMOP Common Data Model.",
        "5b": f"Entries date from {years['first_year'].min()} to {years['last_year'].max()}."
        if len(years)
        else "",
        "6b": f"Entry: {words.event(view, study.target.entry)}. {_KEPT[study.target.keep]} "
        f"Required: {words.listed(study.target.include)}. "
        f"Excluded: {words.listed(study.target.exclude)}. "
        f"Days of earlier observation needed: {study.population.washout}. "
        f"Entries with an earlier outcome were {prior}.",
        "7": "Entries outside an observation period were dropped. Values in different units were "
        "converted or kept apart.",
        "8a": f"The patient has {words.event(view, study.outcome)} {words.time_at_risk(view)}. "
        + _FOLLOW_UP[study.population.short_follow_up],
        "9a": f"The study file set the candidates, in the groups {words.listed(study.covariates)}.",
        "9b": f"From coded records: {words.listed([*traits, *presets, *windows])}. "
        "Their extraction did not see the outcome.",
        "10": " ".join(
            ["All eligible entries were used.", *(sizes["finding"] + " " + sizes["detail"])]
        ),
    }


def _analysis(view: View) -> dict[str, str]:
    settings = view.plan.evaluation
    rules = map(
        words.threshold_rule, view["threshold_metric"].sort_values("position")["rule"].unique()
    )
    groups = words.listed(words.spaced(str(group)) for group in settings.subgroups)
    return {
        "12d": _ONE_SOURCE,
        "12e": "AUROC and AUPRC, with intervals from "
        f"{settings.bootstrap:,} bootstrap samples of persons; the Brier score, calibration "
        "intercept, slope and plots; and net benefit. The best ensemble and the best single model "
        "were compared by one paired DeLong test; other comparisons carry Holm's correction.",
        "12g": "`omop-ensemble score` applies the model file to any OMOP database.",
        "14": f"Performance was compared by {groups}." if settings.subgroups else "",
        "15": "The probability of the outcome; a vote gives only a share of votes. Patients were "
        f"flagged at {words.listed(rules)}, fixed on training data.",
        "18f": "omop-ensemble is open source. The study file and the software's versions define "
        "the analysis.",
        "22": "The model file holds the preprocessing, the models, calibration and thresholds.",
        "23b": _ONE_SOURCE,
    }


def _development(view: View) -> dict[str, str]:
    study, split = view.plan, view.plan.split
    held_out = f"A random {split.test:.0%} of persons, stratified by outcome, were held out"
    if split.by == "date":
        which = (
            f"Entries from {split.test_from}"
            if split.test_from
            else f"The latest {split.test:.0%} of entries"
        )
        held_out = f"{which} were held out"
    sets = (
        f"'{name}' keeps covariates found in {chosen.min_frequency:.2%} of entries or more"
        + "".join(
            f", with {words.spaced(key)} above {value:g}" for key, value in chosen.cutoffs.items()
        )
        for name, chosen in study.feature_sets.items()
    )
    single, ensembles = (
        words.listed(dict.fromkeys(map(words.algorithm, view.models["algorithm"][kind])))
        for kind in (~view.models["is_ensemble"], view.models["is_ensemble"])
    )
    resampling = {_RESAMPLING.get(model.resample) for model in study.base_models} - {None}
    return {
        "4": f"To develop and internally validate models for the question: {words.question(view)}",
        "11": "A code that was not recorded counts as absent. A missing measurement took the "
        "training median, with a flag for whether it was measured.",
        "12a": f"{held_out} for testing. The rest were divided by person into {split.folds} folds "
        f"(repeats: {split.repeats}; seed: {split.seed}), on which every choice was made.",
        "12b": f"Imputing, scaling and selecting were fitted inside each fold. "
        f"The set {'; the set '.join(sets)}.",
        "12c": f"Single models: {single}. Ensembles, from out-of-fold predictions: {ensembles}. "
        "Settings that the study left open were tuned in the folds. See the section Models.",
        "13": f"Training used {words.listed(sorted(map(str, resampling)))} inside each fold, and "
        "risks were then recalibrated on out-of-fold predictions."
        if resampling
        else "The training data were not resampled, except by algorithms that do so themselves.",
        "16": "Both come from one database, with the same eligibility, outcome and predictors"
        + ("; the test set is later." if split.by == "date" else "."),
        "20c": "The test set is part of the same cohort; Table 1 describes the whole.",
    }


def _validation(view: View) -> dict[str, str]:
    recalibrated = bool((view["metric"]["split"] == "recalibrated").any())
    return {
        "4": f"To validate existing models in other data, for the question: {words.question(view)}",
        "11": "Handled as at development. A covariate that the site lacks counts as absent.",
        "12a": "All entries were used for evaluation. No model was refitted.",
        "12b": "As fitted at development, and stored in the model file.",
        "12c": "As fitted at development. See the section Models.",
        "12f": "Risks were recalibrated to this site, and judged by cross-fitting." * recalibrated,
        "24": "See the section Recalibration." * recalibrated,
        "13": "The validation data were not resampled.",
        "16": "The definitions are those of development. The section on this site shows which "
        "covariates it lacks.",
        "20c": "See the section on this site.",
    }


def _results(view: View) -> dict[str, str]:
    sizes = [
        f"The {name} has {words.count(size['entries'])} entries, {words.count(size['cases'])} "
        "with the outcome."
        for split, name in SPLIT_NAMES.items()
        if (size := view.size(split)) is not None
    ]
    measures = {
        "AUROC": "auroc",
        "AUPRC": "auprc",
        "Brier score": "brier",
        "calibration slope": "calibration_slope",
    }
    estimates = {label: view.metric(name).loc[view.recommended] for label, name in measures.items()}
    known = [
        f"{label} {words.interval(row)}"
        for label, row in estimates.items()
        if pd.notna(row["value"])
    ]
    return {
        "20a": "See the flow chart in the section Cohort.",
        "20b": "See Table 1.",
        "21": " ".join(sizes),
        "23a": f"For {view.recommended}, with 95% intervals: {words.listed(known)}. See the "
        "sections from Ranking to Subgroups." * bool(known),
        "26": " ".join(summary(view).threats),
    }
