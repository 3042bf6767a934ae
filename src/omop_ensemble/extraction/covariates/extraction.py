"""Runs a study's analyses on the entries in the temporary table oe_population."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from omop_ensemble.data import Covariates, Integers
from omop_ensemble.errors import StudyError, spelled
from omop_ensemble.extraction.covariates.analysis import CONCEPT, DETAIL, Analysis
from omop_ensemble.extraction.covariates.ids import concepts_behind
from omop_ensemble.extraction.covariates.matrix import joined, read_block
from omop_ensemble.extraction.covariates.names import described
from omop_ensemble.extraction.covariates.plan import plan_analyses
from omop_ensemble.extraction.covariates.queries import open_queries
from omop_ensemble.extraction.covariates.screening import needs_screening, screened
from omop_ensemble.extraction.covariates.site import can_serve
from omop_ensemble.extraction.events import Events, blaming
from omop_ensemble.study.definition import Study


def extract_covariates(
    events: Events, study: Study, n_rows: int, only: Collection[int] | None = None
) -> Covariates:
    """Has a column for each covariate that some entry has; if `only` is given, for those ids."""
    wanted = None if only is None else np.fromiter(only, np.int64)
    found, blocks, columns, width = [], [], [np.empty(0, np.int64)], 0
    with open_queries(events) as queries:
        for analysis, concepts in to_run(events, study, wanted):
            with blaming(analysis.key):
                block = read_block(
                    events.cdm.db, analysis, queries.cells(analysis, concepts), n_rows
                )
            keys = kept_keys(events, analysis, block.keys, wanted)
            found.append((analysis, keys))
            blocks.append(block.cells)
            columns.append(width + keys.index.to_numpy())
            width += len(block.keys)
            del block

    ref, order = ordered_reference(events, found)
    return Covariates(joined(blocks, np.concatenate(columns)[order], n_rows), ref)


def count_cells(events: Events, study: Study, only: Collection[int] | None, every: int) -> int:
    """How many cells an extraction would fetch for every n-th entry."""
    wanted, count = None if only is None else np.fromiter(only, np.int64), 0
    with open_queries(events) as queries:
        for analysis, concepts in to_run(events, study, wanted):
            with blaming(analysis.key):
                cells = queries.cells(analysis, concepts)
                sql = f"SELECT COUNT(*) FROM ({cells}) c WHERE row_id % {every} = 0"
                count += events.cdm.db.scalar(sql)
    return count


def check_covariates(events: Events, study: Study) -> None:
    """Raises the refusals and adds the notes of an extraction, without fetching any cell."""
    found = []
    with open_queries(events) as queries:
        for analysis, _ in to_run(events, study, None):
            with blaming(analysis.key):
                rows = queries.uncounted(analysis)
                if not needs_screening(analysis):
                    continue
                sql = events.cdm.render("covariates/keys.sql", analysis=analysis, rows=rows)
                keys = pd.DataFrame(events.cdm.db.rows(sql), columns=[CONCEPT, DETAIL])
            found.append((analysis, screened(events, analysis, keys.astype(np.int64))))
    _reference(events, found)


def to_run(
    events: Events, study: Study, wanted: Integers | None
) -> list[tuple[Analysis, Integers | None]]:
    """The analyses to run, each with the concepts that it is limited to."""
    work = []
    for analysis in plan_analyses(study):
        concepts = None if wanted is None else concepts_behind(analysis, wanted)
        if (concepts is None or len(concepts)) and can_serve(events, analysis):
            work.append((analysis, concepts))
    return work


def kept_keys(
    events: Events, analysis: Analysis, found: pd.DataFrame, wanted: Integers | None
) -> pd.DataFrame:
    keys = screened(events, analysis, found)
    return keys if wanted is None else keys[keys["covariate_id"].isin(wanted)]


def ordered_reference(
    events: Events, found: list[tuple[Analysis, pd.DataFrame]]
) -> tuple[pd.DataFrame, Integers]:
    """The covariates in order of id, and the place of each among all the rows of `found`."""
    ref = _reference(events, found)
    # Two groups may well ask for the same covariate.
    _, firsts = np.unique(ref["covariate_id"], return_index=True)
    return ref.iloc[firsts].reset_index(drop=True), firsts


def _reference(events: Events, found: list[tuple[Analysis, pd.DataFrame]]) -> pd.DataFrame:
    """Describes the covariates, and refuses the clashes that only a site's concepts can show."""
    ref = described(events.cdm, found)
    sources = [analysis for analysis, keys in found for _ in range(len(keys))]
    for column in ("covariate_id", "covariate_name"):
        shared = ref[column][ref[column].duplicated(keep=False)]
        first: dict[object, Analysis] = {}
        for row, value in zip(shared.index, shared.tolist(), strict=True):
            one, other = sources[row], first.setdefault(value, sources[row])
            matters = column == "covariate_id" or one.named or other.named
            if matters and one.definition != other.definition:
                raise StudyError(
                    f"its covariate {value} is also one of {spelled(other.key)}. Change either.",
                    one.key,
                )
    return ref
