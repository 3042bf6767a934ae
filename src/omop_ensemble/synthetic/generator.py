"""Generate a CDM block by block, so that little memory is needed beyond the tables themselves."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from omop_ensemble.data import Integers
from omop_ensemble.db.spec import table_schema
from omop_ensemble.errors import InputError
from omop_ensemble.synthetic import opioid, transfusion
from omop_ensemble.synthetic.charts import ELIGIBLE, Charts
from omop_ensemble.synthetic.scenario import Scenario, load_scenario
from omop_ensemble.synthetic.tables import ClinicalTables, Columns, providers
from omop_ensemble.synthetic.vocabulary import Vocabulary

MAX_PERSONS = 1_000_000
BLOCK = 4096
COURSES = {"opioid": opioid.write_charts, "transfusion": transfusion.write_charts}
FROM_EHR = 32817
CDM_5_4 = 756265
RELEASED = date(2026, 6, 30)  # after the last record of any scenario


@dataclass(frozen=True)
class SyntheticCdm:
    """`tables` lack the optional columns that would be all NULL.

    `truth` has a row for each patient whom the scenario's study keeps: subject_id,
    cohort_start_date, the risk that their outcome was drawn with, and that label.
    """

    tables: dict[str, pa.Table]
    truth: pd.DataFrame


def generate(scenario: str, persons: int, seed: int) -> SyntheticCdm:
    """The same arguments always give the same CDM."""
    settings = load_scenario(scenario)
    if not 1 <= persons <= MAX_PERSONS:
        raise InputError(f"Cannot generate {persons:,} persons. Ask for 1 to {MAX_PERSONS:,}.")
    if seed < 0:
        raise InputError(f"The seed is {seed}. Give a whole number from 0 up.")
    rng = np.random.default_rng(seed)
    vocabulary = Vocabulary(settings.codes)
    fates = _fates(settings, persons, rng)

    blocks: dict[str, list[pa.Table]] = defaultdict(list)
    truths = []
    for start in range(0, persons, BLOCK):
        charts = Charts(settings, vocabulary, fates[start : start + BLOCK], rng)
        patients, risk, outcome = COURSES[scenario](charts)
        visits_so_far = sum(map(len, blocks["visit_occurrence"]))
        clinical = ClinicalTables(charts, patients, start + 1, visits_so_far + 1)
        for name, columns in clinical.build().items():
            blocks[name].append(_typed(name, columns))
        truth = {
            "subject_id": clinical.person_ids,
            "cohort_start_date": patients.operated_on,
            "risk": risk,
            "label": outcome.astype(np.int8),
        }
        truths.append(pd.DataFrame(truth)[charts.fated(ELIGIBLE)])

    tables = _numbered({name: pa.concat_tables(parts) for name, parts in blocks.items()})
    tables["provider"] = _typed("provider", providers(vocabulary.specialties))
    tables["cdm_source"] = _typed("cdm_source", _source(scenario, persons, seed))
    for name, frame in vocabulary.tables(_used_concepts(tables)).items():
        tables[name] = _typed(name, dict(frame.items()))
    return SyntheticCdm(tables, pd.concat(truths, ignore_index=True))


def _fates(scenario: Scenario, persons: int, rng: np.random.Generator) -> NDArray[np.str_]:
    """Deal the fates in exact shares, so that the cohort's size does not depend on the seed."""
    ends = np.rint(np.cumsum(list(scenario.ineligible.values())) * persons)
    names = np.array([*scenario.ineligible, ELIGIBLE])
    return names[np.searchsorted(ends, rng.permutation(persons), side="right")]


def _typed(table: str, columns: Columns) -> pa.Table:
    """The columns in the CDM's order and types, with NaN as NULL."""
    schema = table_schema(table)
    typed = {}
    for name in sorted(columns, key=schema.get_field_index):
        # A copy, because a view of one column would keep its whole frame in memory.
        values = np.array(columns[name])
        typed[name] = pa.array(values, from_pandas=True).cast(schema.field(name).type)
    return pa.table(typed)


def _numbered(tables: dict[str, pa.Table]) -> dict[str, pa.Table]:
    """Add record ids and type concepts. All tables share the memory of these two columns."""
    longest = max(map(len, tables.values()))
    ids, types = pa.array(np.arange(1, longest + 1)), pa.repeat(FROM_EHR, longest)
    numbered = {}
    for name, table in tables.items():
        columns = dict(zip(table.column_names, table.columns, strict=True))
        order = table_schema(name).names
        for column in order:
            if column == f"{name}_id":
                columns.setdefault(column, ids[: len(table)])
            elif column.endswith("_type_concept_id"):
                columns[column] = types[: len(table)]
        numbered[name] = pa.table({key: columns[key] for key in order if key in columns})
    return numbered


def _used_concepts(tables: dict[str, pa.Table]) -> Integers:
    used = [
        table[column].unique().drop_null().to_numpy()
        for table in tables.values()
        for column in table.column_names
        if column.endswith("concept_id")
    ]
    return np.unique(np.concatenate(used))


def _source(scenario: str, persons: int, seed: int) -> Columns:
    row = {
        "cdm_source_name": f"Synthetic {scenario} scenario ({persons} persons, seed {seed})",
        "cdm_source_abbreviation": f"synthetic_{scenario}",
        "cdm_holder": "omop-ensemble",
        "source_description": "Made-up patients. No finding about them holds for real ones.",
        "source_release_date": RELEASED,
        "cdm_release_date": RELEASED,
        "cdm_version": "5.4",
        "cdm_version_concept_id": CDM_5_4,
        "vocabulary_version": "synthetic",
    }
    return {name: [value] for name, value in row.items()}
