"""Prints the growth table of docs/scale.md: `python -m benchmarks.scale [PERSONS]`.

The opioid study is extracted and scored from Parquet, on PERSONS and on ten times as many. Times
are CPU seconds of this process with Spark's Java and Python workers, which a busy machine disturbs
less than it does the clock.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import psutil
import pyarrow.parquet as pq

import omop_ensemble
from omop_ensemble.resources import shipped
from omop_ensemble.synthetic import generate

MODELS = """
models: {xgboost: {params: {n_estimators: 300, max_depth: 4, learning_rate: 0.1}}}
ensembles: {}
split: {folds: 2}
evaluation: {bootstrap: 100}
"""
WARM_UP_PERSONS = 2000


def cpu_seconds() -> float:
    this = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (this, *this.children(recursive=True)))


def written(folder: Path, persons: int) -> Path:
    cdm = folder / str(persons)
    cdm.mkdir()
    for name, rows in generate("opioid", persons, seed=1).tables.items():
        pq.write_table(rows, cdm / f"{name}.parquet")
    return cdm


def main(persons: int, folder: Path) -> None:
    opioid, study = (shipped("studies") / "opioid.yaml").read_text(), folder / "study.yaml"
    study.write_text(opioid[: opioid.index("\nsplit:")] + MODELS)
    small, *cdms = [written(folder, size) for size in (WARM_UP_PERSONS, persons, 10 * persons)]
    omop_ensemble.run(study, small, folder)
    verbs = {
        "extract": partial(omop_ensemble.extract, study),
        "score": partial(omop_ensemble.score, folder, return_rows=False),
    }
    print("| Work | Engine | 1x | 10x | Entries at 10x |\n" + "|---" * 5 + "|")
    for engine in (None, "spark"):
        verbs["score"](small, engine=engine, jobs=2)  # starts and warms up the engine
        for name, verb in verbs.items():
            cells = []
            for cdm in cdms:
                start = cpu_seconds()
                result = verb(cdm, engine=engine, jobs=2)
                cells.append(f"{cpu_seconds() - start:.1f}")
            cells.append(f"{result.attrition['entries'].iloc[-1]:,}")
            print(f"| {name} | {engine or 'duckdb'} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 10_000, Path(scratch))
