"""Balancing the classes of the rows that a model is fitted on. Held-out rows are never touched."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array, vstack
from sklearn.utils.class_weight import compute_sample_weight
lazy from sklearn.neighbors import NearestNeighbors

from omop_ensemble.data import Integers
from omop_ensemble.learn.algorithms.base import Rows
from omop_ensemble.learn.scaling import divisors
from omop_ensemble.study.learning import Resampling

SMOTE_NEIGHBOURS = 5
SMOTE_GROWTH = 3


def resample(
    rows: Rows, method: Resampling, columns: pd.DataFrame, rng: np.random.Generator
) -> Rows:
    """Gives both classes the same total weight. `columns` is from `Features.describe`."""
    if method == "none":
        return rows
    if method == "class_weights":
        return Rows(rows.matrix, rows.labels, compute_sample_weight("balanced", rows.labels))

    few, many = sorted((np.flatnonzero(rows.labels == label) for label in (1, 0)), key=len)
    size = min(len(many), len(few) * (SMOTE_GROWTH if method == "smote" else 1))
    kept = np.sort(np.concatenate([few, rng.choice(many, size, replace=False)]))
    matrix, labels = rows.matrix[kept], rows.labels[kept]
    if extra := size - len(few):
        matrix = vstack([matrix, _smote(rows.matrix, few, extra, columns, rng)], format="csr")
        labels = np.append(labels, np.repeat(rows.labels[few[0]], extra))
    return Rows(matrix, labels)


def _smote(
    matrix: csr_array, few: Integers, count: int, columns: pd.DataFrame, rng: np.random.Generator
) -> csr_array:
    """New rows, each between one of the rows `few` and one of its nearest neighbours there.

    imbalanced-learn's SMOTENC would need each categorical variable as one dense column, and would
    part a measurement from its was-measured flag.
    """
    binary = columns["is_binary"].to_numpy(bool)
    originals = matrix[few]
    # Two standard deviations of a number count as much as a yes against a no.
    units = np.where(binary, 1, 2 * divisors(matrix, "standard"))
    search = NearestNeighbors(n_neighbors=min(SMOTE_NEIGHBOURS, len(few) - 1), algorithm="brute")
    neighbours = search.fit(originals @ diags_array(1 / units)).kneighbors(return_distance=False)

    parents = np.resize(rng.permutation(len(few)), count)
    partners = neighbours[parents, rng.integers(neighbours.shape[1], size=count)]
    steps = (originals[partners] - originals[parents]).tocoo()
    shares = rng.random(count)[steps.row]

    # Where two rows differ in a yes or no, that whole group of columns is copied from one of them.
    groups = columns["group"].to_numpy(np.int64)
    keys, key = np.unique(
        steps.row * np.int64(len(groups)) + groups[steps.col], return_inverse=True
    )
    is_discrete = np.bincount(key, binary[steps.col])[key] > 0
    shares = np.where(is_discrete, rng.random(len(keys))[key] < shares, shares)
    steps.data *= shares.astype(np.float32)
    return originals[parents] + steps.tocsr()
