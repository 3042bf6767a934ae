"""Small CDMs written out in a test, and studies to run on them."""

from contextlib import contextmanager
from datetime import date, timedelta
from textwrap import dedent

import pyarrow as pa

from omop_ensemble.db.cdm import Cdm
from omop_ensemble.db.connect import open_database
from omop_ensemble.db.spec import cdm_tables
from omop_ensemble.extraction.selection import select_population
from omop_ensemble.study.file import parse_study

DAY_0 = date(2015, 6, 1)


def day(offset):
    return DAY_0 + timedelta(days=offset)


def table(name, columns, *rows):
    """`table("death", "person_id death_date", (1, day(3)))`, typed by the specification."""
    spec = cdm_tables()[name]
    schema = pa.schema([(column, spec[column].type) for column in columns.split()])
    return pa.Table.from_pylist([dict(zip(schema.names, r, strict=True)) for r in rows], schema)


def people(*ids, first=-1000, last=1000, traits=None):
    """Each observed over one period. Without `traits` (gender, year of birth, race), alike."""
    traits = traits or [(8532, 1960, 0)] * len(ids)
    return {
        "person": table(
            "person",
            "person_id gender_concept_id year_of_birth race_concept_id ethnicity_concept_id",
            *((person, *own, 0) for person, own in zip(ids, traits, strict=True)),
        ),
        "observation_period": table(
            "observation_period",
            "person_id observation_period_start_date observation_period_end_date",
            *((person, day(first), day(last)) for person in ids),
        ),
    }


def store(address, tables, schema="cdm"):
    """Writes Arrow tables as they are, with only the columns that they have."""
    with open_database(address, writable=True) as db, db.transaction():
        db.execute(f"CREATE SCHEMA IF NOT EXISTS {db.quote(schema)}")
        for name, rows in tables.items():
            target = db.quote(schema, name)
            db.execute(f"CREATE TABLE {target} ({db.column_definitions(rows.schema)})")
            db.append(target, rows)
    return address


def study_from(text, **linked):
    """A keyword such as `codes_csv` gives the text of the linked file codes.csv."""
    return parse_study(dedent(text), "study.yaml", lambda name: linked[name.replace(".", "_")])


@contextmanager
def selected(address, study_file, **schemas):
    """The study's population, with the session still open for covariates."""
    with open_database(address) as db, db.scratch(), study_file.locating():
        yield select_population(Cdm(db, **schemas), study_file.study)
