"""Look-ups in the site's vocabulary, which may be partial or absent."""

from collections.abc import Collection, Iterable
from typing import Any

import pyarrow as pa

from omop_ensemble.db.cdm import Cdm
from omop_ensemble.study.definition import Study

# Named here so that they read the same at every site, with or without a vocabulary.
_DEMOGRAPHIC_NAMES = {
    8507: "Male",
    8532: "Female",
    8515: "Asian",
    8516: "Black or African American",
    8527: "White",
    8557: "Native Hawaiian or Other Pacific Islander",
    8657: "American Indian or Alaska Native",
    38003563: "Hispanic or Latino",
    38003564: "Not Hispanic or Latino",
}
Related = dict[int, set[int]]


def concept_names(cdm: Cdm, ids: Iterable[int]) -> dict[int, str]:
    """A name for every id, whether or not the site has one."""
    names = {int(concept): f"concept {concept}" for concept in ids}
    stored = {concept: name for concept, name, _ in _described(cdm, names) if name}
    known = stored | _DEMOGRAPHIC_NAMES | {0: "Unknown"}
    return {concept: known.get(concept, fallback) for concept, fallback in names.items()}


def question_names(cdm: Cdm, study: Study) -> dict[int, str]:
    """Names for the first few concepts of the entry and the outcome, to say what is predicted."""
    sets = filter(None, (study.target.entry.concept_set, study.outcome.concept_set))
    concepts = (item.concept for concept_set in sets for item in concept_set.items[:3])
    return concept_names(cdm, (concept for concept in concepts if isinstance(concept, int)))


def is_standard(cdm: Cdm, ids: Collection[int]) -> dict[int, bool]:
    """For the ids that the site lists: whether each is a standard or classification concept."""
    return {concept: standard for concept, _, standard in _described(cdm, ids)}


def descendants(cdm: Cdm, ids: Collection[int]) -> Related:
    return _grouped(about_ids(cdm, "concepts/descendants.sql", ids))


def mappings(cdm: Cdm, ids: Collection[int], *, reverse: bool = False) -> Related:
    if not cdm.has_rows("concept_relationship"):
        return {}
    return _grouped(about_ids(cdm, "concepts/mappings.sql", ids, reverse=reverse))


def ids_of_codes(cdm: Cdm, codes: Collection[str]) -> dict[str, set[int]]:
    """`codes` are written VOCABULARY:code."""
    parts = [code.partition(":") for code in codes]
    wanted = {
        "written": list(codes),
        "vocabulary": [vocabulary for vocabulary, _, _ in parts],
        "code": [code for _, _, code in parts],
    }
    return _grouped(_about(cdm, "concepts/by_code.sql", pa.table(wanted)))


def _described(cdm: Cdm, ids: Collection[int]) -> list[tuple[Any, ...]]:
    return about_ids(cdm, "concepts/described.sql", ids) if cdm.has_rows("concept") else []


def about_ids(
    cdm: Cdm, template: str, ids: Collection[int], **values: object
) -> list[tuple[Any, ...]]:
    return _about(
        cdm, template, pa.table({"concept_id": pa.array(list(ids), pa.int64())}), **values
    )


def _about(cdm: Cdm, template: str, wanted: pa.Table, **values: object) -> list[tuple[Any, ...]]:
    if not wanted:
        return []
    cdm.db.upload_temp("oe_wanted", wanted)
    rows = cdm.db.rows(cdm.render(template, wanted="oe_wanted", **values))
    cdm.db.drop_temp("oe_wanted")
    return rows


def _grouped(pairs: Iterable[tuple[Any, ...]]) -> dict[Any, set[int]]:
    groups: dict[Any, set[int]] = {}
    for key, concept in pairs:
        groups.setdefault(key, set()).add(concept)
    return groups
