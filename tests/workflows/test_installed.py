"""The product as users get it: from a wheel, outside the checkout."""

import os
import subprocess
import sys
import zipfile

import pytest

from omop_ensemble.resources import shipped
from tests.support.results import stored

ROOT = shipped("studies").parent
MAIN = "import omop_ensemble.cli as cli; print(cli.__file__); cli.main()"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A wheel's contents, where Numba can keep no cache: as in a read-only install."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    for module in list((folder / "site").rglob("__init__.py")):
        (module.parent / "__pycache__").touch()  # a file in its place stops root as well
    return folder / "site"


def test_the_readme_s_demo_runs_from_a_read_only_wheel(installed, tmp_path):
    assert "uv run omop-ensemble demo " in (ROOT / "README.md").read_text()
    no_home = {"PYTHONPATH": str(installed), "HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    command = [sys.executable, "-c", MAIN, "demo"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | no_home, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(installed))
    assert "10 base models and 8 ensembles" in done.stdout
    last = "SELECT persons FROM oe_attrition ORDER BY step DESC LIMIT 1"
    assert stored(tmp_path / "omop-ensemble-out", last) == [(5000,)]
