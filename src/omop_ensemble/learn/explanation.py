"""What weighs in one patient's risk, as a term in the log-odds for each of their covariates.

For a linear model the terms are its own. For any other they are those of the linear model that best
mimics it, whose fidelity is measured and told.
"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

from omop_ensemble.data import Covariates, Floats, Integers
from omop_ensemble.evaluate.logistic import log_odds
from omop_ensemble.kernels import kernel
from omop_ensemble.learn.features import Features, fenced, select_features
from omop_ensemble.learn.predictor import Predictor
from omop_ensemble.learn.scaling import divided, divisors
from omop_ensemble.study.learning import FeatureSet

_TERMS = ["slope", "offset", "lowest", "highest"]
_MIMIC_ROWS = 20_000
_MIMIC_PENALTY = 10.0


def linear_terms(
    predictor: Predictor, name: str, covariates: Covariates, risks: Floats
) -> pd.DataFrame:
    """By covariate id: where a cell is stored, its term is `slope` * value + `offset`, with the
    value kept between `lowest` and `highest`.

    `risks` are the model's out-of-fold risks for `covariates`.
    """
    for model in predictor.fitted:
        if model.info.name == name and model.coefficients is not None and not model.calibration:
            return _by_covariate(model.features, model.coefficients)

    rows = np.unique(np.linspace(0, len(risks) - 1, _MIMIC_ROWS).astype(np.int64))
    used = covariates.ref["covariate_id"].isin(predictor.needed_for([name]).covariate_ids)
    sample = Covariates(covariates.matrix[rows][:, used.to_numpy()], covariates.ref[used])
    if not sample.matrix.nnz:
        return pd.DataFrame(columns=_TERMS, dtype=np.float64)
    everything = FeatureSet(min_frequency=0, merge_below=0)
    features = select_features(sample, np.zeros(len(rows), np.int8), everything).features
    matrix = features.matrix(sample)
    sizes = divisors(matrix, "like_binary")
    mimic = Ridge(_MIMIC_PENALTY, solver="lsqr", max_iter=50)
    mimic.fit(divided(matrix, sizes), log_odds(risks[rows]))
    return _by_covariate(features, mimic.coef_ / sizes)


def _by_covariate(features: Features, weights: Floats) -> pd.DataFrame:
    plain = len(features.plain)
    slopes, offsets = np.zeros(len(weights)), weights.astype(np.float64)
    slopes[:plain], offsets[:plain] = weights[:plain], -weights[:plain] * features.centres
    terms = pd.DataFrame({"covariate_id": features.sources, "slope": slopes, "offset": offsets})
    terms = terms.explode("covariate_id").astype({"covariate_id": np.int64})
    fences = pd.DataFrame(features.fences.T, features.plain, _TERMS[2:])
    return terms.groupby("covariate_id").sum().join(fences.where(np.isfinite(fences)))


def contributions(matrix: csr_array, terms: pd.DataFrame) -> csr_array:
    """Each stored cell's term. `terms` has a row for each column of `matrix`."""
    slopes, offsets, *fences = (terms[name].to_numpy(np.float32) for name in _TERMS)
    values = fenced(matrix, *fences) * slopes[matrix.indices] + offsets[matrix.indices]
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def fidelity(matrix: csr_array, terms: pd.DataFrame, risks: Floats) -> float | None:
    """The share of the variance in the model's log-odds that the terms account for."""
    totals, wanted = contributions(matrix, terms).sum(axis=1), log_odds(risks)
    return (
        float(np.corrcoef(totals, wanted)[0, 1] ** 2) if np.ptp(totals) * np.ptp(wanted) else None
    )


def weightiest(matrix: csr_array, terms: pd.DataFrame, count: int) -> pd.DataFrame:
    """Each row's `count` largest terms, up or down, indexed by row."""
    log_odds_terms = contributions(matrix, terms).data
    row, rank, place = _largest(np.abs(log_odds_terms), matrix.indptr, count)
    named = terms[["covariate_id", "covariate_name"]].iloc[matrix.indices[place]].set_axis(row)
    return named.assign(
        rank=rank, covariate_value=matrix.data[place], log_odds=log_odds_terms[place]
    )


@kernel()
def _largest(sizes: Floats, starts: Integers, count: int) -> Integers:
    """Three rows: each pick's row, rank and place in `sizes`, which is used up."""
    picks = np.empty((3, count * (len(starts) - 1)), np.int64)
    made = 0
    for row in range(len(starts) - 1):
        for rank in range(min(count, starts[row + 1] - starts[row])):
            place = starts[row] + np.argmax(sizes[starts[row] : starts[row + 1]])
            if sizes[place] > 0:
                picks[0, made], picks[1, made], picks[2, made] = row, rank + 1, place
                sizes[place] = 0
                made += 1
    return picks[:, :made]
