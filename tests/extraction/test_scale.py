"""Sampling persons, and refusing a matrix that would not fit."""

import hashlib
import re

import joblib
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import omop_ensemble
from omop_ensemble.db import memory
from omop_ensemble.errors import DataError
from omop_ensemble.extraction import room
from tests.support.cdm import day, people, selected, store, study_from, table

PERSONS = [*range(-5, 394), 9223298823261397046]
STUDY = """
name: sampled
target: {{entry: {{procedure: any}}, keep: every}}
outcome: {{condition: any, days: [1, {last_day}]}}
population: {{prior_outcome: keep, sample: {sample}}}
covariates:
  demographics: {{person: [gender]}}
  procedures: {{each_concept: [procedure], days: [-30, 0]}}
split: {{seed: {seed}, folds: 2}}
"""


def study(sample="null", seed=7, last_day=30):
    return study_from(STUDY.format(sample=sample, seed=seed, last_day=last_day))


@pytest.fixture(scope="module")
def cdm(new_address):
    """Each person has two entries, with 2 and 3 covariate values."""
    procedures = [(person, 1 + offset, day(offset)) for person in PERSONS for offset in (0, 1)]
    outcomes = [(person, 9, day(20)) for person in PERSONS[::4]]
    rows = {
        "procedure_occurrence": ("person_id procedure_concept_id procedure_date", procedures),
        "condition_occurrence": ("person_id condition_concept_id condition_start_date", outcomes),
    }
    tables = {name: table(name, columns, *records) for name, (columns, records) in rows.items()}
    return store(new_address(), people(*PERSONS) | tables)


def lowest_hashes(count, seed):
    order = sorted(PERSONS, key=lambda person: hashlib.md5(f"{seed}:{person}".encode()).digest())
    return sorted(order[:count])


@pytest.mark.parametrize(("seed", "last_day"), [(7, 30), (7, 5), (8, 30)])
def test_a_sample_is_of_whole_persons_chosen_by_the_seed_alone(cdm, seed, last_day):
    with selected(cdm, study(50, seed, last_day)) as selection:
        assert list(selection.population.subject_ids) == sorted(2 * lowest_hashes(50, seed))
        before, after = selection.attrition[-2:]
    assert (before.persons, after.persons, after.entries) == (400, 50, 100)
    assert after.rule == "random sample of at most 50 persons"


def test_a_matrix_too_large_is_refused_unfetched_with_advice_that_works(cdm, monkeypatch):
    monkeypatch.setattr(room, "memory_bytes", lambda: 200_000)
    with monkeypatch.context() as patch:
        patch.setattr("omop_ensemble.extraction.selection.read_population", None)
        with pytest.raises(DataError, match="800 entries have about 2,000 covariate") as raised:
            omop_ensemble.extract(study(), cdm)
    advised = int(re.search(r"`sample: (\d+)`", str(raised.value))[1])
    assert len(omop_ensemble.extract(study(advised), cdm).population) == 2 * advised


def test_a_matrix_that_surely_fits_is_not_counted(cdm, monkeypatch):
    monkeypatch.setattr(room, "count_cells", None)
    assert omop_ensemble.extract(study(), cdm).matrix.nnz == 2000


@pytest.mark.parametrize(
    ("listed", "files"),
    [
        ("0::/job/step", {"job/memory.max": "4096", "job/step/memory.max": "max"}),
        ("5:cpu:/a\n4:memory:/docker/a", {"memory/memory.limit_in_bytes": "4096"}),
    ],
)
def test_a_container_s_limit_counts_as_the_memory(listed, files, tmp_path, monkeypatch):
    for name, text in (files | {"own": listed}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    assert memory.memory_bytes() == 4096


def test_a_dask_cluster_runs_the_fits_with_equal_results(shared_data):
    chosen = study_from("""
        name: cluster
        target: {entry: {table: cohort, id: 1}, keep: every}
        outcome: {table: cohort, id: 2, days: [1, 1]}
        population: {prior_outcome: keep, sample: 2000}
        split: {folds: 2}
        models: {lasso: {}, xgboost: {params: {n_estimators: 20, max_depth: 2}}}
        ensembles: {average: {combine: mean}}
        evaluation: {bootstrap: 100}
    """)
    alone = omop_ensemble.run(chosen, shared_data / "vitaldb", jobs=1)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **loopback) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        spread = omop_ensemble.run(chosen, shared_data / "vitaldb", jobs=2)
        [tasks] = client.run(lambda dask_worker: dask_worker.state.executed_count).values()
    assert tasks >= 2 * 3, "two models, each on two folds and on all rows"
    assert alone.predictions["risk"].nunique() > 100
    pd.testing.assert_frame_equal(spread.predictions, alone.predictions, check_exact=True)
