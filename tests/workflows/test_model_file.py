import io
import json
import os
import random
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
import skops.io

from omop_ensemble import InputError
from omop_ensemble.model_file.archive import read_model


@pytest.fixture(scope="module")
def parts(trained):
    with ZipFile(trained[1] / "model.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def read(parts, **manifest):
    if manifest:
        parts = parts | {"manifest.json": json.dumps(json.loads(parts["manifest.json"]) | manifest)}
    file = io.BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return read_model(file, "model.zip")


def test_it_holds_no_pickle_and_nothing_the_size_of_the_cohort(parts, trained):
    assert set(parts) == {"manifest.json", "study.yaml", "predictor.skops"}
    rows = trained[0].predictions.query("model == 'lasso'")["split"].value_counts()
    with ZipFile(io.BytesIO(parts["predictor.skops"])) as inner:
        assert {name.rpartition(".")[2] for name in inner.namelist()} == {"json", "npy"}
        headers = b"".join(inner.read(name)[:128] for name in inner.namelist())
    for size in (*rows, rows.sum()):
        assert f"({size},".encode() not in headers


def test_other_versions_are_fine_while_the_risks_are_the_same(parts):
    old = {"scikit-learn": "0.1"}
    assert read(parts, versions=old).decisions == read(parts).decisions
    probes = json.loads(parts["manifest.json"])["probe_risks"]
    assert len({row[0] for row in probes}) > 8
    probes[-1][0] += 1e-4
    with pytest.raises(InputError, match=r"written with scikit-learn 0\.1; here are scikit-learn"):
        read(parts, versions=old, probe_risks=probes)


def test_a_newer_format_is_refused(parts):
    with pytest.raises(InputError, match=r"format 2, .* Upgrade"):
        read(parts, format_version=2, anything_new=True)


def test_only_our_own_classes_are_built(parts):
    with pytest.raises(InputError, match=r"asks for \w+\.getcwd, which no model of ours needs"):
        read(parts | {"predictor.skops": skops.io.dumps([os.getcwd])})


@pytest.mark.parametrize("name", ["manifest.json", "study.yaml", "predictor.skops"])
def test_a_zip_bomb_is_refused_unread(parts, name):
    with pytest.raises(InputError, match="beyond the limits"):
        read(parts | {name: bytes(2**26)})


def test_a_damaged_file_is_read_whole_or_refused(parts, trained):
    draws, whole = random.Random(1), (trained[1] / "model.zip").read_bytes()
    for _ in range(10):
        with pytest.raises(InputError, match="Cannot use the model"):
            read_model(io.BytesIO(whole[: draws.randrange(len(whole))]), "model.zip")
    manifest = json.loads(parts["manifest.json"])
    for key in sorted(manifest.keys() - {"versions", "linked_files", "concept_sets"}):
        for junk in (None, "x", [[1]], {"a": 1}):
            with pytest.raises(InputError, match="Cannot use the model"):
                read(parts, **{key: junk})
