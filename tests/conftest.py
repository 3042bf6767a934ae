import os
from pathlib import Path

import pytest
from hypothesis import settings

from omop_ensemble import synth
from tests.support.cdm import store
from tests.support.eunomia import eunomia_tables
from tests.support.postgres import PostgresServer

pytest_plugins = ["tests.support.commands"]
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).parents[2] / "shared"


def unavailable(reason):
    """A developer's machine may lack something; CI may not."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED / "data").is_dir():
        unavailable("the public data sets are not in ../shared/data")
    return SHARED / "data"


@pytest.fixture(scope="session")
def postgres():
    if not PostgresServer.binaries():
        unavailable("Postgres's server programs are not installed")
    with PostgresServer() as server:
        yield server


@pytest.fixture(scope="session", params=["duckdb", "postgres"])
def new_address(request, tmp_path_factory):
    """Makes the address of an empty database. A test that needs it runs on each engine."""
    if request.param == "duckdb":
        return lambda: str(tmp_path_factory.mktemp("cdm") / "cdm.duckdb")
    return request.getfixturevalue("postgres").new_database


@pytest.fixture
def address(new_address):
    return new_address()


@pytest.fixture(scope="session")
def eunomia(new_address):
    return store(new_address(), eunomia_tables())


@pytest.fixture(scope="session")
def synthetic(new_address):
    """A small synthetic CDM for the opioid study. Tests only read it."""
    address = new_address()
    synth("opioid", persons=1000, seed=3, into=address)
    return address
