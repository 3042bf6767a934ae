"""Which of a model's covariates a site could never give, whichever patients are asked about."""

import pandas as pd

from omop_ensemble.extraction.covariates.analysis import CONCEPT, Analysis
from omop_ensemble.extraction.covariates.ids import analysis_id
from omop_ensemble.extraction.covariates.plan import plan_analyses
from omop_ensemble.extraction.covariates.site import can_serve
from omop_ensemble.extraction.events import Events
from omop_ensemble.extraction.vocabulary import about_ids
from omop_ensemble.study.definition import Study


def demographic_analyses(study: Study) -> set[int]:
    return {analysis_id(analysis) for analysis in plan_analyses(study) if analysis.window is None}


def unrecorded(events: Events, study: Study, ref: pd.DataFrame) -> set[int]:
    """Of the covariates in `ref`, the ids of those whose records the site has for nobody."""
    ids: set[int] = set()
    for analysis in plan_analyses(study):
        own = ref[ref["analysis_id"] == analysis_id(analysis)]
        if analysis.window and len(own):
            recorded = _recorded(events, analysis, set(own[CONCEPT]))
            ids.update(own.loc[~own[CONCEPT].isin(recorded), "covariate_id"])
    return ids


def _recorded(events: Events, analysis: Analysis, concepts: set[int]) -> set[int]:
    if not can_serve(events, analysis):
        return set()
    if analysis.named:
        records = events.records(analysis.named)
    else:
        records = events.domain_records(str(analysis.domain))
    if CONCEPT not in analysis.split_by:
        return concepts if events.has_rows(records) else set()
    template, grouped = "scoring/recorded_concepts.sql", analysis.kind == "concept_groups"
    found = about_ids(events.cdm, template, concepts, records=records, grouped=grouped)
    return {concept for (concept,) in found}
