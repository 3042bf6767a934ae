"""Learning a feature set from training rows: which covariates to use, and in what form."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, safely_cast_index_arrays

from omop_ensemble.data import Covariates, Floats, Integers, Labels
from omop_ensemble.learn.selectors import FrequencyFilter, RelevanceFilter, presence
from omop_ensemble.study.learning import FeatureSet


@dataclass(frozen=True)
class Features:
    """Turns covariates into a model's columns, which come in three blocks.

    1. Each of `plain`, kept within its `fences` and less its `centres` where it is stored. A
       measurement's centre is its median, so a missing cell stands for the median and the matrix
       stays sparse.
    2. For each of `flagged`, whether it was measured.
    3. For each of `merged`, whether any of these rare levels is present.
    """

    plain: Integers
    centres: NDArray[np.float32]
    fences: NDArray[np.float32]  # two rows: the lowest and the highest value
    flagged: Integers
    merged: tuple[Integers, ...]

    @classmethod
    def as_stored(cls, ids: Integers) -> Self:
        return cls(ids, np.zeros(len(ids), np.float32), _no_fences(len(ids)), ids[:0], ())

    def __len__(self) -> int:
        return len(self.plain) + len(self.flagged) + len(self.merged)

    @property
    def sources(self) -> list[Integers]:
        """The ids of the covariates behind each column."""
        return [*np.concatenate([self.plain, self.flagged]).reshape(-1, 1), *self.merged]

    def matrix(self, covariates: Covariates) -> csr_array:
        blocks = [columns_by_id(covariates, self.plain)]
        if self.centres.any() or np.isfinite(self.fences).any():
            blocks[0].data = fenced(blocks[0], *self.fences) - self.centres[blocks[0].indices]
        if len(self.flagged):
            blocks.append(presence(columns_by_id(covariates, self.flagged)))
        blocks += [_any_of(covariates, ids) for ids in self.merged]
        joined = hstack(blocks, format="csr") if len(blocks) > 1 else blocks[0]
        joined.eliminate_zeros()
        joined.sort_indices()
        indices, starts = safely_cast_index_arrays(joined, np.int32)
        return csr_array((joined.data, indices, starts), joined.shape)

    def describe(self, ref: pd.DataFrame) -> pd.DataFrame:
        """The columns' covariate_id (null for merged levels), name, is_binary and group.

        Columns share a group if they describe one thing: the levels of a variable, or a
        measurement and its flag.
        """
        ids = np.array([source[0] for source in self.sources], dtype=np.int64)
        rows = ref.set_index("covariate_id").loc[ids].reset_index()
        derived = rows.index >= len(self.plain)
        merged = rows.index >= len(self.plain) + len(self.flagged)
        names, variables = rows["covariate_name"], rows["variable"]
        names = names.mask(derived, names + ": was measured")
        groups = ("variable " + variables).mask(variables == "", rows["covariate_id"].astype(str))
        return pd.DataFrame(
            {
                "covariate_id": rows["covariate_id"].astype("Int64").mask(merged),
                "covariate_name": names.mask(merged, variables + ": rare levels"),
                "is_binary": rows["is_binary"] | derived,
                "group": groups.factorize()[0],
            }
        )

    def keep(self, columns: NDArray[np.bool_]) -> Self:
        plain, flagged, merged = np.split(columns, np.cumsum([len(self.plain), len(self.flagged)]))
        return replace(
            self,
            plain=self.plain[plain],
            centres=self.centres[plain],
            fences=self.fences[:, plain],
            flagged=self.flagged[flagged],
            merged=tuple(compress(self.merged, merged)),
        )


@dataclass(frozen=True)
class Selection:
    """The features chosen, and the scores of the `candidates` that passed the frequency filter."""

    features: Features
    candidates: Features
    scores: dict[str, Floats]
    chosen: NDArray[np.bool_]


def select_features(covariates: Covariates, labels: Labels, settings: FeatureSet) -> Selection:
    candidates = _frequent(covariates, settings)
    chosen = np.ones(len(candidates), dtype=bool)
    scores = {}
    if settings.cutoffs and len(candidates):
        # A measurement is present wherever it was taken, even at its median or at zero.
        marks = Covariates(presence(covariates.matrix), covariates.ref)
        unchanged = Features.as_stored(candidates.plain)
        present = replace(candidates, centres=unchanged.centres, fences=unchanged.fences).matrix(
            marks
        )
        for criterion, above in settings.cutoffs.items():
            selector = RelevanceFilter(criterion, above).fit(present, labels)
            scores[criterion] = selector.scores_
            chosen &= selector.support_
    return Selection(candidates.keep(chosen), candidates, scores, chosen)


def _frequent(covariates: Covariates, settings: FeatureSet) -> Features:
    matrix, ref = covariates.matrix, covariates.ref
    ids = ref["covariate_id"].to_numpy(np.int64)
    frequency = FrequencyFilter(settings.min_frequency).fit(matrix)
    everywhere = frequency.counts_ == matrix.shape[0]
    plain = frequency.support_ & ~(everywhere & ref["is_binary"].to_numpy(bool))

    variables = ref["variable"].to_numpy()
    rare = (variables != "") & (frequency.counts_ > 0) & (frequency.counts_ < settings.merge_below)
    merged = []
    for variable in np.unique(variables[rare]):
        levels = np.flatnonzero(rare & (variables == variable))
        if len(levels) > 1:
            plain[levels] = False
            if frequency.counts_[levels].sum() >= frequency.min_count_:
                merged.append(ids[levels])

    measured = plain & ~ref["missing_means_zero"].to_numpy(bool)
    centres, fences = np.zeros(len(ids), np.float32), _no_fences(len(ids))
    if measured.any():
        low, centres[measured], high = _quantiles(matrix[:, measured], [0.025, 0.5, 0.975])
        # Feeds hold codes such as 9999999 and -999. One would set a whole column's scale.
        margin = np.where(high > low, high - low, np.inf)
        fences[:, measured] = low - margin, high + margin
    flagged = ids[measured & ~everywhere]
    return Features(ids[plain], centres[plain], fences[:, plain], flagged, tuple(merged))


def _quantiles(matrix: csr_array, levels: list[float]) -> Floats:
    """Levels by columns, of the stored values."""
    columns = matrix.tocsc()
    return np.array(
        [np.quantile(v, levels) for v in np.split(columns.data, columns.indptr[1:-1])]
    ).T


def _no_fences(columns: int) -> NDArray[np.float32]:
    return np.repeat(np.array([[-np.inf], [np.inf]], np.float32), columns, axis=1)


def fenced(matrix: csr_array, lowest: Any, highest: Any) -> NDArray[np.float32]:
    """The stored values, each within its column's ends. An end that is NaN is open."""
    return np.fmin(np.fmax(matrix.data, lowest[matrix.indices]), highest[matrix.indices])


def columns_by_id(covariates: Covariates, ids: Integers) -> csr_array:
    """A new matrix of these covariates, empty in the columns that `covariates` lacks."""
    positions = pd.Index(covariates.ref["covariate_id"]).get_indexer(ids)
    found = np.flatnonzero(positions >= 0)
    taken = covariates.matrix[:, positions[found]].astype(np.float32, copy=False)
    if len(found) == len(ids):
        return taken
    return csr_array((taken.data, found[taken.indices], taken.indptr), (taken.shape[0], len(ids)))


def _any_of(covariates: Covariates, ids: Integers) -> csr_array:
    stored = np.diff(columns_by_id(covariates, ids).indptr)
    return csr_array(stored[:, None] > 0, dtype=np.float32)
