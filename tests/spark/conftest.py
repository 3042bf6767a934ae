"""All Spark tests share one local Spark, started as the product starts it."""

import shutil
import socket

import pytest

from omop_ensemble.db.connect import RUNNING_SPARK
from omop_ensemble.db.spark_session import start_local
from tests.conftest import unavailable

# Planning and compiling cost more than running, on tables this small.
QUICK = {
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.leafNodeDefaultParallelism": "1",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def spark():
    """It also serves Spark Connect, on loopback."""
    if not shutil.which("java"):
        unavailable("Java is not installed")
    settings = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": free_port(),
        "spark.driver.defaultJavaOptions": "'-XX:TieredStopAtLevel=1 -XX:+UseSerialGC'",
    }
    arguments = " ".join(f"--conf {name}={value}" for name, value in (QUICK | settings).items())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_SUBMIT_ARGS", f"{arguments} pyspark-shell")
        session = start_local(threads=1)
    yield session
    session.stop()


@pytest.fixture(scope="session")
def connect_url(spark):
    return f"sc://127.0.0.1:{spark.conf.get('spark.connect.grpc.binding.port')}"


@pytest.fixture(scope="session")
def new_address(spark):
    """There is one catalog, so a new address ends the use of the one before."""

    def emptied():
        for (name,) in spark.sql("SHOW SCHEMAS").collect():
            if name != "default":
                spark.sql(f"DROP SCHEMA {name} CASCADE")
        return RUNNING_SPARK

    return emptied
