"""Covariates that stay on Spark: each executor builds the matrix of its own entries."""

from collections.abc import Callable, Collection, Iterator
from math import ceil

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from omop_ensemble.data import ENTRY, Covariates, Population
from omop_ensemble.db.spark import Spark
from omop_ensemble.extraction.covariates.analysis import CONCEPT, DETAIL
from omop_ensemble.extraction.covariates.extraction import kept_keys, ordered_reference, to_run
from omop_ensemble.extraction.covariates.queries import open_queries
from omop_ensemble.extraction.events import Events, blaming
from omop_ensemble.study.definition import Study

_KEYS = pa.schema([(name, pa.int64()) for name in ("analysis", CONCEPT, DETAIL)])


def map_covariates[T](
    events: Events,
    study: Study,
    only: Collection[int],
    work: Callable[[Population, Covariates], T],
    *,
    entries: int,
    at_once: int,
) -> Iterator[T]:
    """What `work` makes of each batch of oe_population, with the covariates in `only`."""
    cdm, db = events.cdm, events.cdm.db
    assert isinstance(db, Spark)
    ref = _store_cells(events, study, only)

    def worked(part: Iterator[pa.RecordBatch]) -> Iterator[T]:
        if batches := list(part):
            yield work(*_unpacked(pa.Table.from_batches(batches), ref))

    sql = cdm.render("covariates/by_entry.sql", partitions=ceil(entries / at_once))
    return db.on_executors(sql, worked)


def _store_cells(events: Events, study: Study, only: Collection[int]) -> pd.DataFrame:
    """Fills oe_cells, and oe_columns with each covariate's place in the reference table."""
    cdm, wanted = events.cdm, np.fromiter(only, np.int64)
    parts = []
    with open_queries(events) as queries:
        for analysis, concepts in to_run(events, study, wanted):
            with blaming(analysis.key):
                parts.append((analysis, queries.cells(analysis, concepts)))
        cdm.db.create_temp("oe_cells", cdm.render("covariates/all_cells.sql", parts=parts))
    keys = cdm.db.read(f"SELECT DISTINCT {', '.join(_KEYS.names)} FROM oe_cells", _KEYS).to_pandas()
    found = [
        (analysis, kept_keys(events, analysis, keys[keys["analysis"] == number], wanted))
        for number, (analysis, _) in enumerate(parts)
    ]
    ref, order = ordered_reference(events, found)
    columns = pd.concat([keys[:0], *(kept for _, kept in found)]).iloc[order]
    places = pa.table(columns, schema=_KEYS).append_column("place", [np.arange(len(ref))])
    cdm.db.upload_temp("oe_columns", places)
    return ref


def _unpacked(rows: pa.Table, ref: pd.DataFrame) -> tuple[Population, Covariates]:
    cells = rows["cells"].combine_chunks()
    places, values = (each.to_numpy() for each in cells.flatten().flatten())
    matrix = csr_array(
        (values.astype(np.float32), places.astype(np.int32), cells.offsets.to_numpy()),
        (len(rows), len(ref)),
        copy=True,
    )
    matrix.sort_indices()
    entries = rows.select(ENTRY.names).to_pandas(date_as_object=False)
    return Population(entries), Covariates(matrix, ref)
