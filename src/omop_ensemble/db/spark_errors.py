"""Spark's exceptions as our own, without the values that they can quote."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

lazy from py4j.protocol import Py4JError
lazy from pyspark.errors import PySparkException, PythonException

from omop_ensemble.db.base import bad_value
from omop_ensemble.errors import QueryError

_BAD_VALUE = re.compile(r"\[(CAST_|CANNOT_PARSE|NUMERIC_VALUE_OUT_OF_RANGE)[^\n]*")


@contextmanager
def explained(sql: str) -> Iterator[None]:
    try:
        yield
    except PythonException as error:
        if "No module named" in str(error):
            raise QueryError(
                "The executors lack a package. Install omop-ensemble[spark] on each.", sql
            ) from None
        raise
    except (PySparkException, Py4JError) as error:
        if found := _BAD_VALUE.search(str(error)):
            raise bad_value(found[0]) from None
        # Py4J's first line only names the call that failed.
        lines = str(error).strip().splitlines()[: 2 if isinstance(error, Py4JError) else 1]
        raise QueryError(" ".join(lines), sql) from None
