"""The command in a new process, and its demos. Those are slow, so their tests share one run."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

COMMAND = Path(sys.executable).with_name("omop-ensemble")
ROOT = Path(__file__).parents[2]
_MAIN = "import omop_ensemble.cli as cli; print(cli.__file__); cli.main()"


@pytest.fixture(scope="session")
def cli():
    """Runs the installed command in a new process."""

    def run(*arguments, expect=0, env=None, cwd=None, command=(COMMAND,)):
        done = subprocess.run(
            [*command, *map(str, arguments)],
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            cwd=cwd,
        )
        assert done.returncode == expect, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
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


@pytest.fixture(scope="session")
def opioid_demo(cli, installed, tmp_path_factory):
    """What it printed, and its folder. This one runs from the wheel, and has no home."""
    folder = tmp_path_factory.mktemp("demo")
    no_home = {"PYTHONPATH": str(installed), "HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    done = cli("demo", cwd=folder, env=no_home, command=(sys.executable, "-c", _MAIN))
    return done.stdout, folder / "omop-ensemble-out"


@pytest.fixture(scope="session")
def transfusion_demo(cli, tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    return cli("demo", "transfusion", "--out", out).stdout, out


@pytest.fixture(scope="session")
def gibleed_demo(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return cli("demo", "gibleed", cwd=folder).stdout, folder / "omop-ensemble-out"
