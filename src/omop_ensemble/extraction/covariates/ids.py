"""Covariate ids: FeatureExtraction's where it has one, else derived from the definition.

The analysis numbers and id formulas are those of OHDSI's FeatureExtraction (Apache-2.0). Every id
is below 2**53, so it stays exact in R and JavaScript.
"""

import hashlib

import numpy as np
from numpy.typing import NDArray

from omop_ensemble.data import Integers
from omop_ensemble.extraction.covariates.analysis import CONCEPT, Analysis
from omop_ensemble.study.covariates import FIRST_DERIVED_ID, Term

_TRAITS = {
    "gender": 1,
    "age": 2,
    "age_group": 3,
    "race": 4,
    "ethnicity": 5,
    "index_year": 6,
    "index_month": 7,
}
_TERMS: dict[tuple[int | None, int | None], Term] = {
    (None, 0): "any_time",
    (-365, 0): "long",
    (-180, 0): "medium",
    (-30, 0): "short",
    (0, 0): "overlapping",
}
# By kind, subject and whether records overlap the window: a number for each of _TERMS, or 0.
_NUMBERS: dict[tuple[str, str, bool], tuple[int, ...]] = {
    ("each_concept", "condition", False): (101, 102, 103, 104, 0),
    ("each_concept", "condition_era", True): (0, 202, 203, 204, 205),
    ("each_concept", "condition_era", False): (201, 206, 207, 208, 0),
    ("concept_groups", "condition_era", True): (0, 210, 211, 212, 213),
    ("concept_groups", "condition_era", False): (209, 214, 215, 216, 0),
    ("each_concept", "drug", False): (301, 302, 303, 304, 0),
    ("each_concept", "drug_era", True): (0, 402, 403, 404, 405),
    ("each_concept", "drug_era", False): (401, 406, 407, 408, 0),
    ("concept_groups", "drug_era", True): (0, 410, 411, 412, 413),
    ("concept_groups", "drug_era", False): (409, 414, 415, 416, 0),
    ("each_concept", "procedure", False): (501, 502, 503, 504, 0),
    ("each_concept", "device", False): (601, 602, 603, 604, 0),
    ("each_concept", "measurement", False): (701, 702, 703, 704, 0),
    ("values", "measurement", False): (705, 706, 707, 708, 0),
    ("range_groups", "measurement", False): (709, 710, 711, 712, 0),
    ("value_concepts", "measurement", False): (713, 714, 715, 716, 0),
    ("each_concept", "observation", False): (801, 802, 803, 804, 0),
    ("value_concepts", "observation", False): (805, 806, 807, 808, 0),
    ("scores", "charlson", False): (901, 0, 0, 0, 0),
    ("scores", "dcsi", False): (902, 0, 0, 0, 0),
    ("scores", "chads2", False): (903, 0, 0, 0, 0),
    ("scores", "chads2vasc", False): (904, 0, 0, 0, 0),
    ("distinct_concepts", "condition_era", True): (0, 905, 906, 907, 0),
    ("distinct_concepts", "drug_era", True): (0, 908, 909, 910, 0),
    ("distinct_concepts", "procedure", False): (0, 911, 912, 913, 0),
    ("distinct_concepts", "measurement", False): (0, 914, 915, 916, 0),
    ("distinct_concepts", "observation", False): (0, 917, 918, 919, 0),
    ("record_count", "visit", True): (0, 920, 921, 922, 0),
    ("concept_counts", "visit", True): (0, 923, 924, 925, 0),
}
# FeatureExtraction keeps only a unit's last three digits. So that two units never share an id,
# each ending belongs to one unit: the one from 8478 to 9477, unless one of these is commoner.
_COMMONER_UNITS = np.array([0, 9529, 9531, 9546, 9557, 9591, 9593, 586323])
_DERIVED_IDS = 4 * 10**15
_DETAILS = 10**6
_DETAILS_PRIME = 999_983  # so that round ids, such as a site's 2000000000, do not meet 0
PAIRED_CONCEPTS = range(-(10**9), 3 * 10**9)  # those that fit into an id beside a detail
_GOLDEN_RATIO = 2654435769


def ohdsi_number(analysis: Analysis) -> int | None:
    """FeatureExtraction's analysis id, if it has this analysis."""
    if analysis.window is None:
        return _TRAITS[analysis.subject]
    is_plain = not (analysis.window.hours or analysis.is_changed_by_filters)
    term = analysis.term or (_TERMS.get(analysis.window.span) if is_plain else None)
    numbers = _NUMBERS.get((analysis.kind, analysis.subject, bool(analysis.window.overlaps)))
    if not (term and numbers) or (analysis.kind == "values" and analysis.summary != "last"):
        return None
    return numbers[list(_TERMS.values()).index(term)] or None


def analysis_id(analysis: Analysis) -> int:
    return ohdsi_number(analysis) or 1000 + _offset(analysis) % 10**9


def covariate_ids(analysis: Analysis, concepts: Integers, details: Integers) -> Integers:
    """`concepts` and `details` are 0 where the analysis is not split by them."""
    if analysis.named and analysis.named.covariate_id:
        return np.full_like(concepts, analysis.named.covariate_id)
    paired = len(analysis.split_by) == 2
    position = concepts * _DETAILS + details % _DETAILS_PRIME if paired else concepts + details
    derived = FIRST_DERIVED_ID + (_offset(analysis) + position) % _DERIVED_IDS
    number = ohdsi_number(analysis)
    if number is None:
        return derived
    if analysis.kind == "values":
        theirs = (concepts * 1000 + details % 1000) * 1000 + number
        return np.where(_owns_its_ending(details), theirs, derived)
    if analysis.kind == "range_groups":
        return (concepts * 10 + details) * 1000 + number
    if analysis.kind == "value_concepts":
        return (_hashed(concepts, 20) * 2**22 + _hashed(details, 22)) * 1000 + number
    return (concepts if analysis.split_by else np.ones_like(concepts)) * 1000 + number


def concepts_behind(analysis: Analysis, wanted: Integers) -> Integers | None:
    """The concepts for which the analysis may give a wanted id; None if that could be any.

    Empty if it gives none. For an analysis that is not split by concept, only that matters.
    """
    if analysis.named and analysis.named.covariate_id:
        return wanted[wanted == analysis.named.covariate_id]
    number = ohdsi_number(analysis)
    is_derived = wanted >= FIRST_DERIVED_ID
    lowest = PAIRED_CONCEPTS.start * _DETAILS
    shifted = wanted[is_derived] - FIRST_DERIVED_ID - _offset(analysis) - lowest
    positions = shifted % _DERIVED_IDS + lowest
    if len(analysis.split_by) == 2:
        derived = positions // _DETAILS
    else:
        derived = positions[np.abs(positions) < (10**12 if analysis.split_by else 1)]
    if number is None:
        return derived
    stems = wanted[~is_derived & (wanted % 1000 == number)] // 1000
    if analysis.kind == "values":
        return np.concatenate([stems // 1000, derived])
    if analysis.kind == "range_groups":
        return stems // 10
    if analysis.kind == "value_concepts" and len(stems):
        return None
    return stems if CONCEPT in analysis.split_by else stems[stems == 1]


def may_make(analysis: Analysis, covariate_id: int) -> bool:
    concepts = concepts_behind(analysis, np.array([covariate_id]))
    return concepts is None or len(concepts) > 0


def _offset(analysis: Analysis) -> int:
    return int.from_bytes(hashlib.sha256(analysis.definition.encode()).digest()) % _DERIVED_IDS


def _owns_its_ending(units: Integers) -> NDArray[np.bool_]:
    is_taken = np.isin(units % 1000, _COMMONER_UNITS % 1000)
    return np.where(is_taken, np.isin(units, _COMMONER_UNITS), (units >= 8478) & (units <= 9477))


def _hashed(concepts: Integers, bits: int) -> Integers:
    return (concepts * _GOLDEN_RATIO >> (32 - bits)) & (2**bits - 1)
