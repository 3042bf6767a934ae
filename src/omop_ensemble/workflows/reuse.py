"""Keeping a run's extraction, for a rerun that changes only the models or their evaluation."""

import hashlib
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

import pandas as pd
from pydantic import BaseModel
from scipy.sparse import load_npz, save_npz

from omop_ensemble.data import Covariates, Population, Step
from omop_ensemble.db.connect import local_path
from omop_ensemble.errors import InputError
from omop_ensemble.extraction.concepts import ResolvedSet
from omop_ensemble.files import replacing
from omop_ensemble.study.definition import Study
from omop_ensemble.versions import versions
from omop_ensemble.workflows.places import Places

KEPT_FILE = "extraction.zip"


class Findings(BaseModel):
    """What extraction learnt beside its rows."""

    cdm_id: str
    attrition: tuple[Step, ...]
    concept_sets: dict[int, ResolvedSet]
    concept_names: dict[int, str]
    notes: list[str]


class Extracted(NamedTuple):
    population: Population
    covariates: Covariates
    findings: Findings


class KeptExtraction:
    """A server cannot show that its data are unchanged, so the user's word is taken for that."""

    def __init__(self, study: Study, places: Places) -> None:
        if not places.folder:
            raise InputError("Reusing an extraction needs `out`, the folder to keep it in.")
        self._path = places.folder / KEPT_FILE
        asked = (study.target, study.outcome, study.population, study.covariates, study.split.seed)
        where = (_source(places), places.cdm_schema, places.vocab_schema)
        facts = repr((asked, where, versions()))
        self._key = hashlib.sha256(facts.encode()).hexdigest().encode()

    def load(self) -> Extracted | None:
        try:
            with ZipFile(self._path) as kept:
                if kept.comment != self._key:
                    return None
                findings = Findings.model_validate_json(kept.read("findings"))
                entries, ref = (pd.read_parquet(kept.open(name)) for name in ("entries", "ref"))
                matrix = load_npz(kept.open("matrix"))
        except FileNotFoundError, BadZipFile:
            return None
        findings.notes.append(f"The extraction is that of an earlier run, from {KEPT_FILE}.")
        return Extracted(Population(entries), Covariates(matrix, ref), findings)

    def save(self, extracted: Extracted) -> None:
        with replacing(self._path) as draft, ZipFile(draft, "w") as kept:
            kept.comment = self._key
            kept.writestr("findings", extracted.findings.model_dump_json())
            kept.writestr("entries", extracted.population.entries.to_parquet())
            kept.writestr("ref", extracted.covariates.ref.to_parquet())
            with kept.open("matrix", "w", force_zip64=True) as file:
                save_npz(file, extracted.covariates.matrix, compressed=False)


def _source(places: Places) -> object:
    """Files do show when they change, unless our own results are what changes them."""
    path = local_path(places.cdm or "")
    if path is None or places.results_address == places.cdm:
        with places.open_cdm() as site:
            return places.identify(site)
    files = (file for file in (path, Path(f"{path}.wal"), *path.rglob("*")) if file.is_file())
    return sorted((file.resolve(), file.stat().st_size, file.stat().st_mtime_ns) for file in files)
