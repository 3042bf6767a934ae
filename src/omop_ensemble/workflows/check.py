"""A preflight: would this study run here, and are its outcomes enough? It writes nothing."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from omop_ensemble.data import Population
from omop_ensemble.db.cdm import Cdm
from omop_ensemble.db.connect import Address, label_of, local_path
from omop_ensemble.evaluate.audit import candidate_count
from omop_ensemble.evaluate.sample_size import required_sample_size
from omop_ensemble.extraction.covariates import check_covariates, extract_covariates
from omop_ensemble.extraction.domains import DOMAINS
from omop_ensemble.extraction.selection import offer_sample, select_population
from omop_ensemble.learn.grid import check_models
from omop_ensemble.learn.split import split_population
from omop_ensemble.results.rows import attrition_rows
from omop_ensemble.study.file import StudySource, read_study
from omop_ensemble.workflows.places import Places

_SAMPLE = 5000  # entries on which the candidate covariates are counted
_VOCABULARY = ("concept", "concept_ancestor", "concept_relationship")


@dataclass(frozen=True)
class Preflight:
    findings: dict[str, str]  # by topic
    attrition: pd.DataFrame
    notes: list[str]
    outcomes_suffice: bool


def check(study: StudySource, cdm: Address, **options: Any) -> Preflight:
    """Raises what `run` would raise before training. `options` are the fields of `Places`."""
    study_file, places = read_study(study), Places(cdm, **options)
    plan = study_file.study
    with places.thread_limit(), study_file.locating():
        check_models(plan)
        with places.open_cdm() as site:
            selection = select_population(site, plan)
            with selection.explaining():
                split = split_population(selection.population, plan.split)
            check_covariates(selection.events, plan)
            notes = list(dict.fromkeys([*places.notes, *selection.events.notes]))
            size = offer_sample(selection, _SAMPLE)
            candidates = candidate_count(extract_covariates(selection.events, plan, size), plan)
            findings = _site_findings(site)
    training = selection.population.take(split.train)
    suffice, sample_size = _sample_size(training, candidates)
    findings |= {
        "Permissions": f"The CDM can be read, and temporary tables made.{_results_finding(places)}",
        "Concept sets": f"All {len(selection.events.concept_sets)} resolve.",
        "Sample size": sample_size,
    }
    return Preflight(findings, attrition_rows(selection.attrition)["attrition"], notes, suffice)


def _site_findings(site: Cdm) -> dict[str, str]:
    tables = [*(domain.table for domain in DOMAINS.values()), *_VOCABULARY]
    missing = [table for table in tables if not site.has_table(table)]
    return {
        "Connection": f"{site.db.label}; CDM in {site.schema}, vocabulary in {site.vocab_schema}.",
        "Missing tables": f"{', '.join(missing)}; none is required." if missing else "None.",
    }


def _results_finding(places: Places) -> str:
    address = places.results_address
    if address is None or local_path(address):
        return ""
    with places.open_results() as store, store.db.scratch():
        if not store.db.has_transactions:  # a trial could not be undone
            return f" Whether results can be written to {label_of(address)} was not tried."
        store.create_missing()
        store.end_run("", "failed")  # matches no row, but needs the right to write
        return f" Results can be written to {store.schema} of {label_of(address)}."


def _sample_size(training: Population, candidates: int) -> tuple[bool, str]:
    needed = required_sample_size(training.labels.mean(), candidates)
    have = f"Training has {len(training):,} entries and {training.labels.sum():,} outcomes"
    want = (
        f"For about {candidates:,} candidate covariates, Riley's criteria ask for "
        f"{needed.entries:,} entries and {needed.outcomes:,} outcomes"
    )
    if len(training) >= needed.entries:
        return True, f"Enough. {have}. {want}."
    return False, (
        f"Too few for an unpenalised model. {have}, enough for "
        f"{needed.parameters_supported(len(training)):,} parameters. {want}. Penalised models "
        "still run, but expect unstable choices of covariates and wide intervals."
    )
