"""The tables of the results schema. docs/results.md explains them."""

import pyarrow as pa

from omop_ensemble.evaluate.tables import TABLES as EVALUATION_TABLES
from omop_ensemble.learn.tables import TABLES as LEARNING_TABLES

FORMAT_VERSION = 1
PREFIX = "oe_"
_TEXT, _COUNT, _NUMBER, _FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()
_MOMENT = pa.timestamp("us")

_OWN_TABLES = {
    "run": {
        "study": _TEXT,
        "kind": _TEXT,
        "status": _TEXT,
        "started_at": _MOMENT,
        "finished_at": _MOMENT,
        "error": _TEXT,
        "cdm": _TEXT,
        "format_version": _COUNT,
        "study_text": _TEXT,
    },
    "study_file": {"name": _TEXT, "content": _TEXT},
    "cohorts_file": {"name": _TEXT, "content": _TEXT},
    "version": {"package": _TEXT, "version": _TEXT},
    "timing": {"step": _COUNT, "stage": _TEXT, "seconds": _NUMBER},
    "note": {"step": _COUNT, "note": _TEXT},
    "attrition": {
        "step": _COUNT,
        "rule": _TEXT,
        "entries": _COUNT,
        "persons": _COUNT,
        "cases": _COUNT,
    },
    "model": {
        "model": _TEXT,
        "algorithm": _TEXT,
        "feature_set": _TEXT,
        "is_ensemble": _FLAG,
        "recommended": _FLAG,
        "position": _COUNT,
        "family": _TEXT,
        "is_risk": _FLAG,
        "params": _TEXT,
        "note": _TEXT,
    },
    "concept_name": {"concept_id": _COUNT, "concept_name": _TEXT},
    "model_use": {
        "model_id": _TEXT,
        "cdm_id": _TEXT,
        "as_of": pa.date32(),
        "explanation_fidelity": _NUMBER,
    },
    "explanation": {
        "model": _TEXT,
        "subject_id": _COUNT,
        "cohort_start_date": pa.date32(),
        "rank": _COUNT,
        "covariate_id": _COUNT,
        "covariate_name": _TEXT,
        "covariate_value": _NUMBER,
        "log_odds": _NUMBER,
    },
    "prediction": {
        "model": _TEXT,
        "subject_id": _COUNT,
        "cohort_start_date": pa.date32(),
        "split": _TEXT,
        "label": pa.int8(),
        "risk": _NUMBER,
    },
}

# Each also has a first column run_id.
TABLES: dict[str, pa.Schema] = (
    {name: pa.schema(columns) for name, columns in _OWN_TABLES.items()}
    | EVALUATION_TABLES
    | LEARNING_TABLES
)


def stored_schema(name: str) -> pa.Schema:
    return TABLES[name].insert(0, pa.field("run_id", _TEXT))
