"""Bringing columns to a common size without centring them, so that they stay sparse."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.utils.sparsefuncs import mean_variance_axis


def divisors(matrix: csr_array, scaling: str) -> NDArray[np.float32]:
    """What to divide each column by, for an algorithm's `scaling`."""
    sizes = np.zeros(matrix.shape[1], np.float32)
    if scaling == "max":
        np.maximum.at(sizes, matrix.indices, np.abs(matrix.data))
    elif scaling == "like_binary":
        numeric = np.unique(matrix.indices[matrix.data != 1])
        sizes[numeric] = 2 * standard_deviations(matrix)[numeric]
    return np.where(sizes > 0, sizes, 1).astype(np.float32)


def standard_deviations(matrix: csr_array) -> NDArray[np.float32]:
    return np.sqrt(mean_variance_axis(matrix, axis=0)[1])


def divided(matrix: csr_array, by: NDArray[np.float32]) -> csr_array:
    if (by == 1).all():
        return matrix
    values = by[matrix.indices]
    np.divide(matrix.data, values, out=values)
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
