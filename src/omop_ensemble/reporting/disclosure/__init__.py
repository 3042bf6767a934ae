"""What may leave the site. docs/report.md gives the rules and their reasons.

An export is rendered from the view that `shareable` returns and from nothing else, so its page,
tables and figures cannot hold more than `ALLOWED` lets through.
"""

import pandas as pd

from omop_ensemble.reporting.disclosure import covariates, estimates
from omop_ensemble.reporting.disclosure.bands import band_tables
from omop_ensemble.reporting.disclosure.cells import Rule, significant
from omop_ensemble.reporting.disclosure.demographics import demographic_tables
from omop_ensemble.reporting.disclosure.sizes import size_tables
from omop_ensemble.reporting.view import View
from omop_ensemble.results.schema import TABLES

# Free text from a run (errors, notes, reasons, details, the study file) is never among these.
ALLOWED = {
    "run": "study kind status started_at",
    "version": "package version",
    "concept_name": "concept_id concept_name",
    "audit": "position topic level finding",
    "model_use": "model_id as_of",
    "model": "model algorithm feature_set is_ensemble recommended position family is_risk params "
    "is_constant",
    "ensemble_member": "model member weight",
    "attrition": "step rule entries persons cases",
    "subgroup": "split subgroup position entries persons cases",
    "cohort_summary": "variable level position entries cases non_cases p_value",
    "age_summary": "outcome mean sd median lower_quartile upper_quartile p_value",
    "metric": "model split subgroup metric value ci_low ci_high",
    "comparison": "split kind model reference metric method difference ci_low ci_high p_value "
    "p_holm",
    "verdict": "split recommended best_base best_ensemble finding beats_chance difference ci_low "
    "ci_high p_value",
    "agreement": "split model other correlation shared_errors",
    "threshold_metric": "model split rule position threshold true_positives false_positives "
    "false_negatives true_negatives metric value ci_low ci_high",
    "curve": "model split threshold true_positives false_positives sensitivity specificity ppv",
    "net_benefit": "model split threshold true_positives false_positives net_benefit",
    "risk_histogram": "model split risk_from risk_to cases non_cases",
    "calibration_bin": "model split bin entries cases predicted observed ci_low ci_high",
    "calibration_demographic": "model split gender age_group position entries cases predicted "
    "observed ci_low ci_high",
    "covariate_summary": "covariate_id covariate_name direction",
    "importance": "model covariate_id covariate_name importance",
    "selection_score": "feature_set criterion covariate_id covariate_name value selected",
    "covariate_shift": "covariate_id covariate_name weight is_lacking standardised_difference",
    "risk_shift": "model training_mean_risk mean_risk stability_index",
}
_AS_STORED = ("run", "version", "concept_name", "audit", "model_use")
_DIGITS = 3
# Rates of counts that are shown anyway; rounded twice, they would differ from the site's report.
_MORE_DIGITS = {"threshold_metric": 6}


def shareable(view: View, minimum: int) -> View:
    tables = {name: view[name] for name in _AS_STORED}
    if view.study:
        rule = Rule.for_run(view, minimum)
        tables |= size_tables(view, rule)
        tables |= estimates.model_tables(view)
        tables |= covariates.training_tables(view, rule) | covariates.shift_tables(view, rule)
        tables |= demographic_tables(view, rule, tables["attrition"])
        tables |= band_tables(view, rule)
        tables |= estimates.performance_tables(view, rule)
    allowed = {name: _allowed(name, rows) for name, rows in tables.items() if len(rows)}
    return View(view.run_id, allowed, view.study, minimum)


def _allowed(name: str, rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows[ALLOWED[name].split()].reset_index(drop=True)
    for column in TABLES[name]:
        if column.name in rows and column.type == "int64":
            rows[column.name] = rows[column.name].astype("Int64")
        elif column.name in rows and column.type == "double":
            rows[column.name] = significant(rows[column.name], _MORE_DIGITS.get(name, _DIGITS))
    return rows
