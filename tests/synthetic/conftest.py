import duckdb
import pytest

from omop_ensemble.synthetic import SCENARIOS, generate, load_scenario


@pytest.fixture(scope="session")
def demos():
    return {name: generate(name, load_scenario(name).demo_persons, seed=1) for name in SCENARIOS}


@pytest.fixture(params=SCENARIOS)
def scenario(request):
    return request.param


@pytest.fixture
def cdm(demos, scenario):
    return demos[scenario]


@pytest.fixture
def sql(cdm):
    """Runs a query on the tables and `truth`, and gives its rows."""
    with duckdb.connect() as db:
        for name, table in {**cdm.tables, "truth": cdm.truth}.items():
            db.register(name, table)
        yield lambda query: db.sql(query).fetchall()
