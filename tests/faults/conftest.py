import pytest

import omop_ensemble
from tests.faults import site


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "study.yaml"
    path.write_text(site.STUDY)
    return path


@pytest.fixture(scope="session")
def csv_folder(tmp_path_factory):
    return site.write_csv(tmp_path_factory.mktemp("csv"), site.tables())


@pytest.fixture(scope="session")
def cdm_file(csv_folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("cdm") / "cdm.duckdb"
    omop_ensemble.load(csv_folder, path)
    return path


@pytest.fixture(scope="session")
def earlier(study, cdm_file, tmp_path_factory):
    """The folder of a finished run. Tests only read it."""
    out = tmp_path_factory.mktemp("earlier")
    omop_ensemble.run(study, cdm_file, out)
    return out
