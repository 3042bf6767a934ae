"""What a run trains on: a new extraction, or one that an earlier run kept."""

from omop_ensemble.extraction.covariates import extract_covariates
from omop_ensemble.extraction.selection import select_population
from omop_ensemble.extraction.vocabulary import question_names
from omop_ensemble.learn.split import split_population
from omop_ensemble.study.definition import Study
from omop_ensemble.workflows.places import Places
from omop_ensemble.workflows.reuse import Extracted, Findings, KeptExtraction
from omop_ensemble.workflows.stages import Stages


def extracted_for_training(plan: Study, places: Places, stage: Stages, reuse: bool) -> Extracted:
    kept = KeptExtraction(plan, places) if reuse else None
    if kept and (earlier := kept.load()):
        return earlier
    with places.open_cdm() as site:
        with stage("cohort"):
            selection = select_population(site, plan)
        with selection.explaining():
            split_population(selection.population, plan.split)  # too few patients need not wait
        with stage("covariates"):
            covariates = extract_covariates(selection.events, plan, len(selection.population))
        findings = Findings(
            cdm_id=places.identify(site),
            attrition=selection.attrition,
            concept_sets=selection.events.concept_sets,
            concept_names=question_names(site, plan),
            notes=[*places.notes, *selection.events.notes],
        )
    extracted = Extracted(selection.population, covariates, findings)
    if kept:
        kept.save(extracted)
    return extracted
