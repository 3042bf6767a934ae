import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit

from omop_ensemble.learn.algorithms.base import Rows


@pytest.fixture(scope="session")
def cohort():
    """Training and test rows: a signed measurement, a count, a negative one, long-tailed flags."""
    rng, size = np.random.default_rng(0), 4500
    lab = rng.normal(0, 10, size) * (rng.random(size) < 0.8)
    visits, deficit = rng.poisson(2, size), -rng.exponential(1, size) * (rng.random(size) < 0.3)
    flags = rng.random((size, 27)) < np.maximum(0.5 * 0.87 ** np.arange(27), 0.03)
    odds = -2.6 + 0.09 * lab + 0.2 * visits - 0.7 * deficit + flags[:, :4] @ [1.6, -1, 1, 0.6]
    labels = (rng.random(size) < expit(odds)).astype(np.int8)
    matrix = csr_array(np.column_stack([lab, visits, deficit, flags]).astype(np.float32))
    return Rows(matrix[:800], labels[:800]), Rows(matrix[800:], labels[800:])
