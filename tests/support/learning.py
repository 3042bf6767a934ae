"""Small simulated cohorts for the tests of learning."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit

from omop_ensemble.data import Covariates, Population, Split
from omop_ensemble.learn.split import split_population
from omop_ensemble.learn.training import Trained, train
from omop_ensemble.study.learning import Learning


def covariates_from(table, measured=(), variables=None):
    """Columns get the ids 1000, 2000, ... In `measured` columns NaN is missing and 0 is stored."""
    table = np.asarray(table, dtype=np.float32)
    columns = np.arange(table.shape[1])
    is_measured = np.isin(columns, measured)
    stored = np.where(is_measured, ~np.isnan(table), table != 0)
    ref = pd.DataFrame(
        {
            "covariate_id": (columns + 1) * 1000,
            "covariate_name": [f"x{column}" for column in columns],
            "is_binary": ((table == 0) | (table == 1)).all(axis=0) & ~is_measured,
            "missing_means_zero": ~is_measured,
            "variable": [(variables or {}).get(column, "") for column in columns],
        }
    )
    return Covariates(csr_array((table[stored], np.nonzero(stored)), table.shape), ref)


def population_of(labels, persons=None, days=None, days_at_risk=30):
    start = pd.Timestamp("2010-01-01") + pd.to_timedelta(
        np.zeros(len(labels)) if days is None else days, "D"
    )
    entries = {
        "subject_id": np.arange(len(labels)) if persons is None else persons,
        "cohort_start_date": start,
        "risk_end_date": start + pd.Timedelta(days=days_at_risk),
        "label": np.asarray(labels, np.int8),
    }
    return Population(pd.DataFrame(entries))


def simulate(rows, codes=40, seed=0):
    """A measurement with gaps, an age, a variable with rare levels, then binary codes."""
    rng = np.random.default_rng(seed)
    lab, age = rng.normal(100, 10, rows), rng.integers(18, 90, rows)
    levels = np.eye(5)[rng.choice(5, rows, p=[0.6, 0.388, 0.004, 0.004, 0.004])]
    present = rng.random((rows, codes)) < np.maximum(0.25 * 0.93 ** np.arange(codes), 0.01)
    odds = -3.4 + 0.08 * (lab - 100) + 0.02 * (age - 54) + present[:, :4] @ [2.2, 1.8, 1, -1]
    labels = (rng.random(rows) < expit(odds)).astype(np.int8)
    lab[rng.random(rows) < 0.2] = np.nan
    table = np.column_stack([lab, age, levels, present])
    return covariates_from(table, [0], dict.fromkeys(range(2, 7), "ward")), labels


@dataclass
class Run:
    trained: Trained
    split: Split
    covariates: Covariates
    labels: np.ndarray

    @property
    def tested(self):
        return self.trained.predict(self.covariates.take(self.split.test))


def run(settings, covariates, labels, **options):
    learning = Learning.model_validate(settings)
    split = split_population(population_of(labels), learning.split)
    rows = split.train
    trained = train(learning, covariates.take(rows), labels[rows], split.folds, **options)
    return Run(trained, split, covariates, labels)
