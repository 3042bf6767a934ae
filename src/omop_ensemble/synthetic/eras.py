"""Eras: one person's records of one concept, joined across gaps of up to 30 days."""

import numpy as np
import pandas as pd

PERSISTENCE = 30


def build_eras(records: pd.DataFrame) -> pd.DataFrame:
    """From rows of person, concept, day and end, the same columns for each era, and its count."""
    records = records[records.concept != 0]
    concept, concepts = pd.factorize(records.concept, sort=True)
    # Each pair of person and concept gets a stretch of one time line, far from the next pair's.
    stretch = 2**16
    origin = (records.person.to_numpy() * len(concepts) + concept) * stretch + stretch // 2
    starts = origin + records.day.to_numpy()
    order = np.argsort(starts)
    reach = np.maximum.accumulate((origin + records.end.to_numpy())[order])
    first = np.flatnonzero(starts[order] > np.r_[-np.inf, reach[:-1] + PERSISTENCE])
    count = np.diff(first, append=len(order))
    eras = records.iloc[order[first]][["person", "concept", "day"]]
    return eras.assign(end=reach[first + count - 1] - origin[order[first]], count=count)
