"""The columns of the tables that describe a training."""

import pyarrow as pa

_TEXT, _NUMBER, _FLAG = pa.string(), pa.float64(), pa.bool_()
# The id is null for the merged rare levels of a variable. A was-measured flag has its
# measurement's id and a name of its own.
_FEATURE = {"covariate_id": pa.int64(), "covariate_name": _TEXT}

TABLES = {
    # `params` is JSON; `value` is the mean of `metric` over the folds of all repeats.
    "grid_score": pa.schema(
        {
            "model": _TEXT,
            "params": _TEXT,
            "metric": _TEXT,
            "value": _NUMBER,
            "standard_error": _NUMBER,
            "chosen": _FLAG,
        }
    ),
    "selection_score": pa.schema(
        {"feature_set": _TEXT, **_FEATURE, "criterion": _TEXT, "value": _NUMBER, "selected": _FLAG}
    ),
    # A model's importances add up to 1. Only a linear model has coefficients.
    "importance": pa.schema(
        {"model": _TEXT, **_FEATURE, "importance": _NUMBER, "coefficient": _NUMBER}
    ),
    # A vote has thresholds in place of weights, and a forest has neither.
    "ensemble_member": pa.schema(
        {"model": _TEXT, "member": _TEXT, "weight": _NUMBER, "threshold": _NUMBER}
    ),
}
