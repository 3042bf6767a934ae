"""The columns of every table that evaluation gives. docs/evaluation.md explains them."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

Row = Mapping[str, Any]


def _columns(kind: pa.DataType, names: str) -> list[pa.Field]:
    return [pa.field(name, kind) for name in names.split()]


def _schema(text: str = "", counts: str = "", numbers: str = "", flags: str = "") -> pa.Schema:
    return pa.schema(
        _columns(pa.string(), text)
        + _columns(pa.int64(), counts)
        + _columns(pa.float64(), numbers)
        + _columns(pa.bool_(), flags)
    )


EVALUATION_TABLES = {
    "metric": _schema("model split subgroup metric reason", numbers="value ci_low ci_high"),
    "subgroup": _schema("split subgroup variable level", "position entries persons cases"),
    "threshold_metric": _schema(
        "model split rule metric reason",
        "position true_positives false_positives false_negatives true_negatives",
        "threshold value ci_low ci_high",
    ),
    "curve": _schema(
        "model split",
        "true_positives false_positives",
        "threshold sensitivity specificity ppv",
    ),
    "net_benefit": _schema(
        "model split", "true_positives false_positives", "threshold net_benefit treat_all"
    ),
    "risk_histogram": _schema("model split", "cases non_cases", "risk_from risk_to"),
    "calibration_bin": _schema(
        "model split", "bin entries cases", "predicted observed ci_low ci_high"
    ),
    "calibration_curve": _schema("model split", numbers="predicted observed"),
    "calibration_demographic": _schema(
        "model split gender age_group",
        "position entries cases",
        "predicted observed ci_low ci_high",
    ),
    "comparison": _schema(
        "split kind model reference metric method reason",
        numbers="difference ci_low ci_high statistic p_value p_holm",
    ),
    "agreement": _schema(
        "split model other rule",
        "both_false_positive both_false_negative either_wrong",
        "correlation agreement shared_errors",
    ),
    "verdict": _schema(
        "split recommended best_base best_ensemble finding sentence",
        numbers="base_auroc ensemble_auroc difference ci_low ci_high p_value",
        flags="beats_chance",
    ),
}

DESCRIPTION_TABLES = {
    "cohort_summary": _schema("variable level", "position entries cases non_cases", "p_value"),
    "age_summary": _schema(
        "outcome", "entries", "mean sd median lower_quartile upper_quartile p_value"
    ),
    "covariate_summary": _schema(
        "covariate_name",
        "covariate_id analysis_id concept_id cases non_cases",
        "case_prevalence non_case_prevalence case_mean non_case_mean standardised_difference",
        "is_binary",
    ),
}

AUDIT_TABLES = {
    # `finding` draws on the study file alone and may leave the site; `detail` has the figures.
    "audit": _schema("topic level finding detail", "position"),
    # How many persons have each number of entries: a small cell is one of few persons.
    "entries_per_person": _schema(counts="entries persons"),
    "entry_year": _schema("split", "first_year last_year"),
}

SHIFT_TABLES = {
    "covariate_shift": _schema(
        "covariate_name",
        "covariate_id entries",
        "weight training_prevalence prevalence training_mean mean standardised_difference",
        "is_lacking",
    ),
    "risk_shift": _schema("model", "entries", "training_mean_risk mean_risk stability_index"),
}

TABLES = EVALUATION_TABLES | DESCRIPTION_TABLES | AUDIT_TABLES | SHIFT_TABLES


def frame(name: str, rows: Iterable[Row] | pd.DataFrame) -> pd.DataFrame:
    """The table with its declared columns and types; a value that is not given is missing."""
    schema = TABLES[name]
    given = pd.DataFrame(rows if isinstance(rows, pd.DataFrame) else list(rows))
    absent = dict.fromkeys(set(schema.names) - set(given.columns))
    return pa.Table.from_pandas(given.assign(**absent), schema, preserve_index=False).to_pandas()
