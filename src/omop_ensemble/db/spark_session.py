"""Finding, reaching or starting Spark. Each caller gets a session, and so views, of its own."""

import logging
import os
import sys
import warnings
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

lazy from pyspark.errors import PySparkException, PySparkRuntimeError
lazy from pyspark.logger import PySparkLogger
lazy from pyspark.sql import SparkSession
lazy from pyspark.sql.connect.client.retries import DefaultPolicy
lazy from pyspark.sql.connect.session import SparkSession as RemoteSession

from omop_ensemble.db.memory import memory_bytes
from omop_ensemble.errors import InputError
from omop_ensemble.files import private_folder

_LOOPBACK = "127.0.0.1"
_SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.ansi.enabled": "true",  # else a value that does not fit its type becomes NULL
    "spark.sql.caseSensitive": "false",
    "spark.sql.icu.caseMappings.enabled": "false",  # its first LOWER would take seconds
    "spark.sql.variable.substitute": "false",  # else ${...} in a user's text would be replaced
}
# Spark's own log can quote a patient's value; its errors reach us as exceptions.
_NO_LOG = """
appender.none.type = Null
appender.none.name = none
rootLogger.level = off
rootLogger.appenderRef.none.ref = none
"""


def require_spark() -> None:
    if not find_spec("pyspark"):
        raise InputError(
            "Spark is not installed. Install Java 17 and the extra omop-ensemble[spark]; "
            "in a clone: pip install '.[spark]'"
        )
    # Rows travel as Arrow; PySpark never handles a DataFrame of pandas for us.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    # These print a failed query's message, which can quote a patient's value.
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        PySparkLogger.getLogger(name).setLevel(logging.CRITICAL)


def remote_session(url: str, label: str) -> Any:
    require_spark()

    try:
        session = RemoteSession(url)
    except PySparkException, ValueError:  # its message can hold the token
        raise InputError("Write a Spark Connect URL as sc://host:15002/;token=TOKEN.") from None
    patient = session.client.get_retry_policies()
    # By default, a mistyped address is tried for ten minutes.
    session.client.set_retry_policies([DefaultPolicy(max_retries=3)])
    try:
        _configure(session, {})
    except Exception as error:
        session.client.close()
        raise InputError(
            f"Cannot connect to {label} ({type(error).__name__}). Check the address and the "
            "token, and that the Spark Connect server is running."
        ) from None
    session.client.set_retry_policies(patient)
    return session


def own_session(threads: int | None, *, may_start: bool) -> Any:
    """Beside the session of a notebook or of spark-submit; failing that, in local mode."""
    require_spark()

    try:
        running = SparkSession.active()
    except PySparkRuntimeError:
        if "PYSPARK_GATEWAY_PORT" in os.environ:  # set by spark-submit
            running = SparkSession.builder.getOrCreate()
        elif may_start:
            running = start_local(threads or 1)
        else:
            raise InputError(
                "The CDM is not a folder, and no Spark session is running whose catalog could "
                "hold it. Give a Parquet folder or an sc:// URL, or run under spark-submit."
            ) from None
    session = running.newSession()
    _configure(session, running.conf.getAll)
    if (catalog := running.catalog.currentCatalog()) != session.catalog.currentCatalog():
        session.catalog.setCurrentCatalog(catalog)
    return session


def start_local(threads: int) -> Any:
    """Spark on this machine, for as long as the process lives. It listens on loopback alone, and
    keeps its files in a private folder that is removed at exit."""
    folder = Path(private_folder(), "spark")
    folder.mkdir(exist_ok=True)
    log_settings = folder / "log4j2.properties"
    log_settings.write_text(_NO_LOG)
    os.environ |= {
        "SPARK_LOCAL_IP": _LOOPBACK,
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "PYSPARK_PYTHON": sys.executable,
    }
    settings: dict[str, Any] = {
        "spark.master": f"local[{threads}]",
        "spark.app.name": "omop-ensemble",
        "spark.driver.host": _LOOPBACK,
        "spark.driver.bindAddress": _LOOPBACK,
        "spark.authenticate": "true",  # other users of the machine can reach loopback
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.memory": f"{max(1024, memory_bytes() // 4 >> 20)}m",
        "spark.driver.maxResultSize": "0",
        "spark.driver.extraJavaOptions": (
            f'"-Djava.io.tmpdir={folder}" "-Dlog4j2.configurationFile={log_settings.as_uri()}"'
        ),
        "spark.local.dir": str(folder),
        # The first costs several calls into Java for each step; the second has each session
        # compile its own code.
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        "spark.sql.artifact.isolation.enabled": "false",
        "spark.sql.catalogImplementation": "in-memory",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.shuffle.partitions": 4 * threads,
    }
    try:
        return SparkSession.builder.config(map=settings).getOrCreate()
    except PySparkRuntimeError:
        raise InputError("Spark did not start. It needs Java 17 or later; set JAVA_HOME.") from None


def checkpointed(rows: Any) -> Any:
    """The rows of a Spark DataFrame, computed now and held by the executors."""
    session = rows.sparkSession
    if not _is_remote(session):
        return rows.localCheckpoint()
    # Connect ties the result to the active session, whichever asked, and has no public setter.
    active = session._active_session
    before, active.session = getattr(active, "session", None), session
    try:
        return rows.localCheckpoint()
    finally:
        active.session = before


def end_session(session: Any) -> None:
    """Leaves Spark itself running, which `stop` does not always do."""
    if _is_remote(session):
        with suppress(Exception):  # a server that has gone has nothing to release
            session.client.release_session()
        session.client.close()


def _is_remote(session: Any) -> bool:
    return type(session).__module__.startswith("pyspark.sql.connect")


def _configure(session: Any, inherited: dict[str, str]) -> None:
    present = session.conf.getAll
    for name, value in (inherited | _SETTINGS).items():
        if present.get(name) != value:
            session.conf.set(name, value)
