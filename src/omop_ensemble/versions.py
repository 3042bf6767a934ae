"""The versions of whatever can change a result."""

import platform
from functools import cache
from importlib.metadata import distributions

_PACKAGES = (
    *("omop-ensemble", "duckdb", "duckcdm", "psycopg2-binary", "numpy", "scipy", "pandas"),
    *("numba", "scikit-learn", "skops", "xgboost", "xgboost-cpu", "lightgbm", "pyspark"),
)


@cache
def versions() -> dict[str, str]:
    installed = {name: found.version for name in _PACKAGES for found in distributions(name=name)}
    return {"python": platform.python_version()} | installed
