"""The last step of discriminant analysis by optimal scoring (Hastie, Tibshirani and Buja, 1994).

With two classes the optimal scores are the labels themselves, up to scale. So one regression of
the label gives the only discriminant direction, and what remains is LDA along it.
"""

import numpy as np

from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms.dense import Table


def discriminant_line(score: Floats, table: Table) -> tuple[float, float]:
    """The slope and intercept that turn a regression's `score` into the posterior log odds."""
    share = table.mean(table.labels)
    case_mean = table.mean(score * table.labels) / share
    other_mean = table.mean(score * (1 - table.labels)) / (1 - share)
    variance = table.mean((score - np.where(table.labels, case_mean, other_mean)) ** 2)
    # The floor serves a perfect fit and a constant one.
    slope = (case_mean - other_mean) / max(float(variance), 1e-12)
    return float(slope), float(np.log(share / (1 - share)) - slope * (case_mean + other_mean) / 2)
