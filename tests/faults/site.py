"""A small hospital whose person ids cannot be mistaken for any other number."""

from datetime import date, timedelta

import numpy as np
import pyarrow.csv

from tests.support.cdm import people, table

NEIGHBOURS = [9223298823261397046, 9223298823261397047]  # one and the same as floats
ODD_IDS = [*NEIGHBOURS, -5, 0]
MARK = "7391640528"  # how every other id begins
IDS = [*ODD_IDS, *(int(f"{MARK}{number:04}") for number in range(396))]
ENTRY = date(2015, 6, 1)
STUDY = """\
name: small
target: {entry: {drug: {ids: 1, descendants: false}}, keep: first}
outcome: {condition: {ids: 2, descendants: false}, days: [1, 90]}
population: {prior_outcome: keep}
covariates:
  demographics: {person: [gender]}
  history: {each_concept: [condition], days: [-180, 0]}
split: {folds: 2}
models: {lasso: {}}
evaluation: {bootstrap: 100}
"""


def tables(ids=IDS, cases=None):
    """Everyone takes drug 1. Condition 11 raises the risk of condition 2; 12 to 14 do not."""
    draws = np.random.default_rng(1)
    has = draws.random((len(ids), 4)) < 0.4
    has[: len(ODD_IDS), 0] = True  # so that their risks have a reason to store
    is_case = draws.random(len(ids)) < 0.1 + 0.5 * has[:, 0]
    if cases is not None:
        is_case = np.arange(len(ids)) < cases
    before, after = ENTRY - timedelta(30), ENTRY + timedelta(30)
    conditions = [(ids[row], 11 + int(column), before) for row, column in np.argwhere(has)]
    conditions += [(ids[row], 2, after) for row in np.flatnonzero(is_case)]
    traits = [((8507, 8532)[n % 2], 1940 + n % 40, 0) for n in range(len(ids))]
    return people(*ids, first=-1977, last=1675, traits=traits) | {
        "drug_exposure": table(
            "drug_exposure",
            "drug_exposure_id person_id drug_concept_id drug_exposure_start_date",
            *((n, person, 1, ENTRY) for n, person in enumerate(ids)),
        ),
        "condition_occurrence": table(
            "condition_occurrence",
            "condition_occurrence_id person_id condition_concept_id condition_start_date",
            *((n, *row) for n, row in enumerate(conditions)),
        ),
    }


def write_csv(folder, cdm):
    folder.mkdir(exist_ok=True)
    for name, rows in cdm.items():
        pyarrow.csv.write_csv(rows, folder / f"{name}.csv")
    return folder
