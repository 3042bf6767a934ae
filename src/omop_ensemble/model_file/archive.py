"""model.zip: a manifest in JSON, the study as it was written, and the fitted models by skops.

Nothing in it is pickled. Only our learners, the classes named here and those that skops trusts
by itself, such as scikit-learn's estimators, are ever built from it.
"""

import io
import json
import warnings
from importlib import import_module
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
import pandas as pd
import skops.io
from scipy.sparse import csr_array

from omop_ensemble.data import Covariates, Floats
from omop_ensemble.errors import InputError, require_known_format
from omop_ensemble.evaluate.decisions import Decisions
from omop_ensemble.extraction.concepts import ResolvedSet
from omop_ensemble.learn.predictor import Predictor
from omop_ensemble.model_file.model import COVARIATE_TYPES, Origin, Record, TrainedModel
from omop_ensemble.study.file import MAX_STUDY_BYTES, parse_study
from omop_ensemble.study.linked import most_values
from omop_ensemble.versions import versions

FORMAT_VERSION = 1
_MANIFEST, _STUDY, _PREDICTOR = "manifest.json", "study.yaml", "predictor.skops"
_MAX_BYTES = {_MANIFEST: 256 * 2**20, _STUDY: MAX_STUDY_BYTES, _PREDICTOR: 4 * 2**30}
_MAX_EXPANSION = 200  # for parts above 16 MB; real ones stay below 50
_MAX_JSON_VALUES = 10_000_000
_OTHER_CLASSES = {"numpy.dtype", "omop_ensemble.data.ModelInfo"}
_PROBES = 16
_TOLERANCE = 1e-6


class _Manifest(Record):
    format_version: int
    versions: dict[str, str]
    origin: Origin
    decisions: Decisions
    linked_files: dict[str, str]
    concept_sets: dict[int, ResolvedSet]
    covariates: dict[str, list[Any]]
    probe_risks: list[list[float]]


def write_model(model: TrainedModel, file: Path | IO[bytes]) -> None:
    covariates = model.covariates.astype(object).where(model.covariates.notna(), None)
    manifest = _Manifest(
        format_version=FORMAT_VERSION,
        versions=versions(),
        origin=model.origin,
        decisions=model.decisions,
        linked_files=dict(model.study_file.linked),
        concept_sets=dict(model.concept_sets),
        covariates=covariates.to_dict("list"),
        probe_risks=_probe_risks(model).tolist(),
    )
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_MANIFEST, manifest.model_dump_json())
        archive.writestr(_STUDY, model.study_file.text)
        archive.writestr(_PREDICTOR, skops.io.dumps(model.predictor))


def read_model(file: Path | IO[bytes], name: str) -> TrainedModel:
    """Gives the risks that it gave where it was written, or is refused."""
    written: dict[str, str] = {}
    try:
        with ZipFile(file) as archive:
            manifest = _manifest(_part(archive, _MANIFEST))
            written = manifest.versions
            study = _part(archive, _STUDY).decode()
            model = TrainedModel(
                parse_study(study, f"the study in {name}", manifest.linked_files.__getitem__),
                manifest.concept_sets,
                _predictor(_part(archive, _PREDICTOR)),
                manifest.decisions,
                pd.DataFrame(manifest.covariates)[list(COVARIATE_TYPES)].astype(COVARIATE_TYPES),
                manifest.origin,
            )
        _check_whole(model, manifest)
    except InputError as error:
        raise InputError(f"Cannot use the model {name}: {error}") from None
    # A damaged or foreign file can fail in any way, in any of the libraries that read it.
    except Exception as error:
        detail = error.strerror if isinstance(error, OSError) else None
        cause = detail or "it is damaged, or not a model file of omop-ensemble"
        raise InputError(f"Cannot use the model {name}: {cause}.{_changes(written)}") from error
    return model


def _part(archive: ZipFile, name: str) -> bytes:
    info = archive.getinfo(name)
    # The sizes are the file's own claim. Only these methods can be held to it while they unpack.
    if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise InputError("it was packed again by another program. Use the file as it was written.")
    size, packed = info.file_size, min(info.compress_size, archive.start_dir)
    if size > min(_MAX_BYTES[name], max(2**24, _MAX_EXPANSION * packed)):
        raise InputError(f"its {name} would unpack to {size // 2**20:,} MB, beyond the limits.")
    with archive.open(info) as part:
        return part.read(size + 1)


def _refuse_many_values(text: bytes, name: str) -> None:
    if most_values(text.decode()) > _MAX_JSON_VALUES:
        raise InputError(
            f"its {name} has more than {_MAX_JSON_VALUES:,} values, beyond the limits."
        )


def _manifest(text: bytes) -> _Manifest:
    _refuse_many_values(text, _MANIFEST)
    content = json.loads(text)
    require_known_format("it", content["format_version"], FORMAT_VERSION)
    return _Manifest.model_validate(content)


def _predictor(data: bytes) -> Predictor:
    with ZipFile(io.BytesIO(data)) as inner:
        parts = inner.infolist()
        is_compressed = any(part.compress_type != ZIP_STORED for part in parts)  # never by us
        if is_compressed or sum(part.file_size for part in parts) > len(data):
            raise InputError(f"its {_PREDICTOR} would unpack beyond the limits.")
        _refuse_many_values(inner.read("schema.json"), _PREDICTOR)
    asked = skops.io.get_untrusted_types(data=data)
    if foreign := [name for name in asked if not _is_trusted(name)]:
        raise InputError(f"it asks for {', '.join(foreign[:5])}, which no model of ours needs.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about other versions; the probes settle that
        return skops.io.loads(data, trusted=asked)


def _is_trusted(name: str) -> bool:
    if not name.startswith("omop_ensemble.learn."):
        return name in _OTHER_CLASSES
    module, _, attribute = name.rpartition(".")
    found = getattr(import_module(module), attribute)
    return isinstance(found, type) and found.__module__ == module


def _check_whole(model: TrainedModel, manifest: _Manifest) -> None:
    names = {info.name for info in model.predictor.models}
    is_described = np.isin(model.predictor.covariate_ids, model.covariates["covariate_id"]).all()
    if not (
        is_described and names == model.decisions.models.keys() and model.decisions.recommended
    ):
        raise ValueError("the manifest describes other models")
    if not np.allclose(_probe_risks(model), manifest.probe_risks, rtol=0, atol=_TOLERANCE):
        cause = _changes(manifest.versions) or " It is damaged."
        raise InputError(f"it does not give the risks that it gave when it was written.{cause}")


def _probe_risks(model: TrainedModel) -> Floats:
    """Risks for made-up patients, from sparse to dense, that depend on the covariates alone."""
    table = model.covariates
    row, column = np.ogrid[:_PROBES, : len(table)]
    draw = (row * 7919 + column * 104_729 + row * column * 31) % 101 / 101
    is_number = (table["variance"] > 0.25) | ~table["missing_means_zero"]
    typical = table["mean"].where(is_number).fillna(1).to_numpy()
    values = typical * np.where(is_number, 0.7 + draw, 1) * (draw < ((row + 1) / _PROBES) ** 3)
    return model.predictor.predict(Covariates(csr_array(values.astype(np.float32)), table)).values


def _changes(written: dict[str, str]) -> str:
    here = versions()
    changed = [name for name in written if name in here and written[name] != here[name]]
    if not changed:
        return ""
    then, now = (", ".join(f"{name} {of[name]}" for name in changed) for of in (written, here))
    return f" It was written with {then}; here are {now}. Install those versions, or train again."
