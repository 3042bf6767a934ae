"""Generates the cohort of an ATLAS definition or of a user's SQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from omop_ensemble.data import Step
from omop_ensemble.db.base import StoredColumn, StoredTable
from omop_ensemble.db.cdm import Cdm
from omop_ensemble.extraction.ohdsi import compiler
from omop_ensemble.extraction.ohdsi.definition import read_definition
from omop_ensemble.extraction.ohdsi.script import RESULT, running
from omop_ensemble.study.events import Event


@dataclass(frozen=True)
class Generated:
    table: StoredTable
    steps: tuple[Step, ...] = ()
    notes: tuple[str, ...] = ()


@contextmanager
def generated_cohort(cdm: Cdm, event: Event) -> Iterator[Generated]:
    if event.atlas:
        definition = read_definition(event.atlas)
        with running(cdm, compiler.cohort_sql(definition)):
            yield Generated(_result(cdm), _attrition(cdm, definition), _empty_sets(cdm, definition))
    else:
        assert event.sql
        with running(cdm, event.sql.text):
            yield Generated(_result(cdm))


def _result(cdm: Cdm) -> StoredTable:
    names = cdm.db.column_names(RESULT)
    return StoredTable(RESULT, {n.lower(): StoredColumn(cdm.db.quote(n), "") for n in names})


def _attrition(cdm: Cdm, definition: dict[str, Any]) -> tuple[Step, ...]:
    rules = definition.get("InclusionRules") or []
    names = [str(rule.get("name") or f"rule {n}") for n, rule in enumerate(rules, start=1)]
    return tuple(
        Step(name, *cdm.db.rows(cdm.render("cohorts/atlas_attrition.sql", rules=count))[0])
        for count, name in enumerate(["initial events in ATLAS", *names])
    )


def _empty_sets(cdm: Cdm, definition: dict[str, Any]) -> tuple[str, ...]:
    found = {str(number) for (number,) in cdm.db.rows("SELECT DISTINCT codeset_id FROM codesets")}
    return tuple(
        f"the site's vocabulary has nothing for the concept set '{concept_set.get('name')}'."
        for concept_set in definition.get("ConceptSets") or []
        if str(concept_set.get("id")) not in found
    )
