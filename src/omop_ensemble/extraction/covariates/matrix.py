"""From each analysis's rows to one sparse matrix."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import coo_array, csc_array, csr_array, hstack

from omop_ensemble.db.base import Database
from omop_ensemble.extraction.covariates.analysis import CONCEPT, DETAIL, Analysis


@dataclass(frozen=True)
class Block:
    """An analysis's columns. Row j of `keys` has the concept_id and detail_id of column j."""

    keys: pd.DataFrame
    cells: csc_array


def read_block(db: Database, analysis: Analysis, sql: str, n_rows: int) -> Block:
    fields = [("row_id", pa.int32()), *((name, pa.int64()) for name in analysis.split_by)]
    if not analysis.is_binary:
        fields.append(("value", pa.float64()))
    table = db.read(sql, pa.schema(fields))
    columns, keys = _numbered(table, analysis.split_by)
    if analysis.is_binary:
        values = np.ones(len(table), np.float32)
    else:
        values = table["value"].to_numpy().astype(np.float32)
    cells = coo_array((values, (table["row_id"].to_numpy(), columns)), (n_rows, len(keys)))
    cells.has_canonical_format = True  # no cell comes twice, so the search for twins is spared
    return Block(keys, cells.tocsc())


def _numbered(table: pa.Table, names: tuple[str, ...]) -> tuple[NDArray[np.int32], pd.DataFrame]:
    """Each row's column, and each column's keys."""
    if not names or not len(table):
        columns, keys = np.zeros(len(table), np.int32), {}
    elif len(names) == 1:
        encoded = table[names[0]].dictionary_encode().combine_chunks()
        columns, keys = encoded.indices.to_numpy(), {names[0]: encoded.dictionary.to_numpy()}
    else:
        concepts, concept_ids = pd.factorize(table[CONCEPT].to_numpy())
        details, detail_ids = pd.factorize(table[DETAIL].to_numpy())
        numbers, pairs = pd.factorize(concepts * len(detail_ids) + details)
        first, second = np.divmod(pairs, len(detail_ids))
        columns = numbers.astype(np.int32)
        keys = {CONCEPT: concept_ids[first], DETAIL: detail_ids[second]}
    index = pd.RangeIndex(columns.max(initial=-1) + 1)
    return columns, pd.DataFrame({CONCEPT: 0, DETAIL: 0} | keys, index)


def joined(blocks: list[csc_array], order: NDArray[np.int64], n_rows: int) -> csr_array:
    """The blocks side by side, and of those the columns in `order`. Empties `blocks`."""
    cells = hstack([csc_array((n_rows, 0), dtype=np.float32), *blocks], format="csc")
    blocks.clear()  # so that no more than two copies of the cells are held at once
    cells = cells[:, order]
    return cells.tocsr()
