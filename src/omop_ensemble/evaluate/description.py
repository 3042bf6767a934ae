"""Who is in the cohort, by outcome."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
lazy from scipy.stats import chi2_contingency, ttest_ind_from_stats

from omop_ensemble.data import Covariates, Floats, Population
from omop_ensemble.evaluate.sample import Mask
from omop_ensemble.evaluate.shift import Moments, standardised_difference
from omop_ensemble.evaluate.subgroups import DEMOGRAPHICS, demographic_levels
from omop_ensemble.evaluate.tables import Row, frame


def describe(population: Population, covariates: Covariates) -> dict[str, pd.DataFrame]:
    """Counts are of entries. The tests need independent rows, so they use each person's first."""
    is_case = population.labels == 1
    by_date = population.entries.reset_index(drop=True).sort_values("cohort_start_date")
    is_first = ~by_date["subject_id"].duplicated().sort_index().to_numpy(np.bool_)
    ages = population.entries["age"].to_numpy(np.float64)
    return {
        "cohort_summary": frame("cohort_summary", _demographics(population, is_case, is_first)),
        "age_summary": frame("age_summary", _ages(ages, is_case, is_first)),
        "covariate_summary": frame("covariate_summary", _covariates(covariates, is_case)),
    }


def _demographics(population: Population, is_case: Mask, is_first: Mask) -> Iterator[Row]:
    def by_outcome(rows: Mask) -> tuple[int, int]:
        return int((rows & is_case).sum()), int((rows & ~is_case).sum())

    for variable in DEMOGRAPHICS:
        levels = demographic_levels(population, variable)
        tested = [by_outcome(rows & is_first) for rows in levels.values() if rows[is_first].any()]
        testable = len(tested) > 1 and all(by_outcome(is_first))
        p_value = chi2_contingency(tested).pvalue if testable else None
        for position, (level, rows) in enumerate(levels.items()):
            cases, non_cases = by_outcome(rows)
            yield {
                "variable": variable,
                "level": level,
                "position": position,
                "entries": cases + non_cases,
                "cases": cases,
                "non_cases": non_cases,
                "p_value": p_value,
            }


def _ages(ages: Floats, is_case: Mask, is_first: Mask) -> Iterator[Row]:
    known = ~np.isnan(ages)
    tested = [ages[known & is_first & rows] for rows in (is_case, ~is_case)]
    p_value = None
    if min(map(len, tested)) > 1 and any(map(np.ptp, tested)):
        moments = [part for of in tested for part in (of.mean(), of.std(ddof=1), len(of))]
        p_value = ttest_ind_from_stats(*moments, equal_var=False).pvalue
    for outcome, rows in {
        "all": known,
        "cases": known & is_case,
        "non_cases": known & ~is_case,
    }.items():
        group = pd.Series(ages[rows])
        yield {
            "outcome": outcome,
            "entries": len(group),
            "mean": group.mean(),
            "sd": group.std(),
            "median": group.quantile(0.5),
            "lower_quartile": group.quantile(0.25),
            "upper_quartile": group.quantile(0.75),
            "p_value": p_value,
        }


def _covariates(covariates: Covariates, is_case: Mask) -> pd.DataFrame:
    cases, non_cases = (
        Moments.of(covariates.matrix[rows]).summary(covariates.ref) for rows in (is_case, ~is_case)
    )
    return covariates.ref.assign(
        cases=cases["entries"],
        non_cases=non_cases["entries"],
        case_prevalence=cases["prevalence"],
        non_case_prevalence=non_cases["prevalence"],
        case_mean=cases["mean"],
        non_case_mean=non_cases["mean"],
        standardised_difference=standardised_difference(cases, non_cases),
    )
