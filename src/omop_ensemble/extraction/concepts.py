"""From a study's concept set to the site's concept ids."""

from collections.abc import Sequence
from dataclasses import dataclass

from omop_ensemble.db.cdm import Cdm
from omop_ensemble.errors import CdmError, first_few
from omop_ensemble.extraction import vocabulary
from omop_ensemble.study.concept_lists import ConceptItem
from omop_ensemble.study.concepts import ConceptSet

_MOST_LISTED = 25


@dataclass(frozen=True)
class ResolvedSet:
    ids: frozenset[int]
    by_source: bool = False  # it names source codes, so records match on their source concept too
    is_known: bool = True  # the vocabulary, if there is one, has at least one of its concepts
    notes: tuple[str, ...] = ()


def resolve(cdm: Cdm, concept_set: ConceptSet) -> ResolvedSet:
    items = concept_set.items
    _require_vocabulary(cdm, items)
    codes = {item.concept for item in items if isinstance(item.concept, str)}
    ids = {item.concept for item in items if isinstance(item.concept, int)}

    coded = vocabulary.ids_of_codes(cdm, codes)
    standard = vocabulary.is_standard(cdm, ids.union(*coded.values()))
    sources = {concept for found in coded.values() for concept in found if not standard[concept]}
    mapped = vocabulary.mappings(cdm, sources)
    roots: dict[int | str, set[int]] = {concept: {concept} for concept in ids}
    roots |= {code: _with_related(coded.get(code, set()), mapped) for code in codes}

    parents = set().union(*(roots[item.concept] for item in items if item.descendants))
    below = vocabulary.descendants(cdm, parents)
    members = [_with_related(roots[i.concept], below if i.descendants else {}) for i in items]
    targets = set().union(*(found for i, found in zip(items, members, strict=True) if i.mapped))
    mapped_from = vocabulary.mappings(cdm, targets, reverse=True)

    included: set[int] = set()
    excluded: set[int] = set()
    for item, found in zip(items, members, strict=True):
        side = excluded if item.excluded else included
        side |= _with_related(found, mapped_from if item.mapped else {})

    absent_ids = ids - standard.keys() - below.keys() if cdm.has_rows("concept") else set()
    absent = [*sorted(codes - coded.keys()), *sorted(absent_ids)]
    lacking = f"the site's vocabulary lacks {first_few(absent, _MOST_LISTED)}"
    if not included - excluded:
        cause = "its exclusions remove all that it includes" if included else lacking
        raise CdmError(f"The concept set resolves to nothing: {cause}.")

    notes = [f"{lacking}."] if absent else []
    if unmapped := sorted(code for code, found in coded.items() if found & sources - set(mapped)):
        notes.append(
            f"no standard concept for {first_few(unmapped, _MOST_LISTED)}: "
            "matched as source concepts."
        )
    if unused := sorted(concept for concept in ids if standard.get(concept) is False):
        notes.append(
            f"records do not usually carry the non-standard ids {first_few(unused, _MOST_LISTED)}. "
            "Written as VOCABULARY:code, they are mapped to standard concepts."
        )
    return ResolvedSet(
        frozenset(included - excluded), bool(sources), bool(included - absent_ids), tuple(notes)
    )


def resolve_again(cdm: Cdm, concept_set: ConceptSet, earlier: ResolvedSet | None) -> ResolvedSet:
    """A model's concepts, with those that this site's vocabulary adds, such as newer drugs."""
    try:
        local = resolve(cdm, concept_set)
    except CdmError:
        if earlier is None or not cdm.db.is_usable():
            raise
        return earlier
    if earlier is None:
        return local
    added = len(local.ids - earlier.ids)
    notes = (f"the site's vocabulary adds {added:,} concepts to the model's.",) if added else ()
    return ResolvedSet(local.ids | earlier.ids, local.by_source or earlier.by_source, notes=notes)


def require_hierarchy(cdm: Cdm) -> None:
    if not cdm.has_rows("concept_ancestor"):
        raise CdmError(
            "Descendants need the table concept_ancestor, which is missing or empty. Load the "
            "vocabulary, name its schema with --vocab-schema, or write `descendants: false` and "
            "list every id (for ingredients, the domain `drug_era` needs no descendants)."
        )


def _require_vocabulary(cdm: Cdm, items: Sequence[ConceptItem]) -> None:
    if any(isinstance(item.concept, str) for item in items) and not cdm.has_rows("concept"):
        raise CdmError(
            "VOCABULARY:code needs the table concept, which is missing or empty. "
            "Load the vocabulary, name its schema with --vocab-schema, or write concept ids."
        )
    if any(item.descendants for item in items):
        require_hierarchy(cdm)


def _with_related(concepts: set[int], related: vocabulary.Related) -> set[int]:
    return concepts.union(*(related.get(concept, ()) for concept in concepts))
