"""What the benchmarks share: their data, their clock and their table's rows."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from omop_ensemble.synthetic import load_scenario

ROOT = Path(__file__).parents[1]
STUDIES, SHARED = ROOT / "studies", ROOT.parent / "shared"
COMMAND = Path(sys.executable).with_name("omop-ensemble")
WORK = Path(os.environ.get("BENCHMARK_DATA", ROOT / "omop-ensemble-benchmarks"))


@dataclass(frozen=True)
class Row:
    work: str
    peer: str
    ours: float
    theirs: float | None
    target: str
    note: str = ""

    def __str__(self) -> str:
        peer = (
            "| |" if self.theirs is None else f"{self.theirs:.3g} | {self.theirs / self.ours:.2f} |"
        )
        return (
            f"| {self.work} | {self.peer} | {self.ours:.3g} | {peer} {self.target} | {self.note} |"
        )


HEADER = "| Work | Peer | Ours (s) | Peer (s) | Peer / ours | Target | Also |\n" + "|---" * 7 + "|"


@dataclass(frozen=True)
class Measured:
    seconds: float
    gigabytes: float
    printed: str


# A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stderr=subprocess.STDOUT)
kilobytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(status, time.perf_counter() - start, kilobytes, file=sys.stderr)
"""


def process(*command: object, status: int = 0) -> Measured:
    """Wall time and peak resident memory of a new process."""
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launch, capture_output=True, text=True, cwd=ROOT, check=True)
    ended, took, kilobytes = map(float, done.stderr.split())
    if ended != status:
        raise RuntimeError(done.stdout)
    return Measured(took, kilobytes * 1024 / 1e9, done.stdout)


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return sorted(times)[repeats // 2]


def cdm(scenario: str, times: float = 1) -> Path:
    """A synthetic CDM of so many times the paper's size, made once."""
    persons = round(load_scenario(scenario).paper_persons * times)
    path = WORK / f"{scenario}_{persons}.duckdb"
    if not path.exists():
        process(COMMAND, "synth", scenario, "--persons", persons, "--seed", 7, "--into", path)
    return path


@cache
def extracted(scenario: str) -> Path:
    """The folder with the shipped study's Parquet files, at the paper's size."""
    out = WORK / f"{scenario}_extracted"
    process(COMMAND, "extract", STUDIES / f"{scenario}.yaml", "--cdm", cdm(scenario), "--out", out)
    return out


def read_matrix(folder: Path) -> tuple[Any, Any]:
    """The sparse matrix and the labels that `extract` wrote. One entry a person."""
    import numpy as np
    import pandas as pd
    from scipy.sparse import csr_matrix

    population, cells = (
        pd.read_parquet(folder / f"{n}.parquet") for n in ("population", "covariates")
    )
    rows = pd.Index(population["subject_id"]).get_indexer(cells["subject_id"])
    columns = pd.factorize(cells["covariate_id"], sort=True)[0]
    return csr_matrix((cells["covariate_value"], (rows, columns))), population["label"].to_numpy(
        np.int8
    )
