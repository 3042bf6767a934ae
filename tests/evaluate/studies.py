"""Small made-up studies, and ways to read their tables."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit

from omop_ensemble.data import Covariates, ModelInfo, Population, Predictions
from omop_ensemble.evaluate.decisions import decide
from omop_ensemble.evaluate.evaluation import evaluate
from omop_ensemble.study.evaluation import EvaluationSettings


def population(labels, **columns):
    defaults = {
        "subject_id": np.arange(len(labels)),
        "cohort_start_date": pd.Timestamp("2020-01-01"),
        "label": np.asarray(labels, np.int8),
        "age": 50.0,
        "gender": "FEMALE",
        "race": "White",
        "ethnicity": None,
    }
    return Population(pd.DataFrame(defaults | columns))


def covariates(entries, columns=None, **ref):
    """Ids are 1001, 2001, ... NaN is missing; in a column with one, zeros are stored."""
    columns = columns or {}
    dense = np.array(list(columns.values()), np.float32).reshape(len(columns), entries).T
    zero_filled = ~np.isnan(dense).any(axis=0)
    stored = np.nonzero(~np.isnan(dense) & ((dense != 0) | ~zero_filled))
    defaults = {
        "covariate_id": np.arange(len(columns)) * 1000 + 1001,
        "covariate_name": pd.Series(list(columns), dtype=str),
        "analysis_id": 1,
        "concept_id": 0,
        "is_binary": np.isin(dense, (0, 1)).all(axis=0),
        "missing_means_zero": zero_filled,
        "variable": "",
    }
    return Covariates(csr_array((dense[stored], stored), dense.shape), pd.DataFrame(defaults | ref))


def predictions(scores, ensembles=None, votes=()):
    """A name such as `lasso.all` gives the family and the feature set."""
    models = []
    for name in scores:
        family, _, feature_set = name.partition(".")
        members = (ensembles or {}).get(name, ())
        models.append(ModelInfo(name, family, feature_set, family, members, name not in votes))
    return Predictions(tuple(models), np.column_stack(list(scores.values())).astype(float))


def noisy(labels, strength, seed):
    return expit(strength * labels + np.random.default_rng(seed).normal(size=len(labels)) - 1.5)


def evaluated(scores, people, known=None, split="test", decisions=None, **settings):
    settings = EvaluationSettings(**{"bootstrap": 200} | settings)
    decisions = decisions or decide(scores, people.labels, settings, balanced=False)
    return evaluate(scores, people, known or covariates(len(people)), split, settings, decisions, 1)


def only(table, **equal):
    [row] = table[(table[list(equal)] == pd.Series(equal)).all(axis=1)].itertuples()
    return row
