"""Concept sets, and the ways to refer to one."""

import hashlib
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, PlainValidator, ValidationInfo, model_validator

from omop_ensemble.errors import suggest
from omop_ensemble.study.base import OneOrMore, Part
from omop_ensemble.study.concept_lists import (
    ConceptItem,
    atlas_items,
    concept_reference,
    csv_items,
)
from omop_ensemble.study.linked import LinkedFile

ConceptReference = Annotated[
    int | str, PlainValidator(concept_reference, json_schema_input_type=int | str)
]


class ConceptSet(Part):
    ids: OneOrMore[ConceptReference] | None = None
    """Concept ids, or VOCABULARY:code."""
    csv: LinkedFile | None = None
    """A file with a column concept_id, or the columns vocabulary_id and concept_code."""
    atlas: LinkedFile | None = None
    """ATLAS's export of a concept set, whose own flags apply."""
    descendants: bool = True
    exclude: OneOrMore[ConceptReference] | None = None

    @model_validator(mode="after")
    def _check_items(self) -> Self:
        self.require_one_of("ids", "csv", "atlas")
        if all(item.excluded for item in self.items):
            raise ValueError("includes no concept.")
        return self

    @cached_property
    def items(self) -> tuple[ConceptItem, ...]:
        return (
            *(ConceptItem(concept, self.descendants) for concept in self.ids or ()),
            *(csv_items(self.csv, self.descendants) if self.csv else ()),
            *(atlas_items(self.atlas) if self.atlas else ()),
            *(ConceptItem(concept, self.descendants, True) for concept in self.exclude or ()),
        )

    @cached_property
    def set_id(self) -> int:
        """The same number for the same items, in any process."""
        listing = [(i.concept, i.descendants, i.excluded, i.mapped) for i in self.items]
        return int.from_bytes(hashlib.sha256(repr(listing).encode()).digest()[:7])


def _spelled_out(given: Any) -> Any:
    return given if isinstance(given, dict | ConceptSet) else {"ids": given}


def _referred(given: Any, info: ValidationInfo) -> ConceptSet | Literal["any"]:
    assert info.context is not None
    named: dict[str, ConceptSet] = info.context["concepts"]
    if given == "any":
        return "any"
    if isinstance(given, str) and given in named:
        return named[given]
    if isinstance(given, str) and ":" not in given and not given.isdigit():
        raise ValueError(f"'{given}' is not under `concepts`. {suggest(given, [*named, 'any'])}")
    return ConceptSet.model_validate(_spelled_out(given), context=info.context)


_Written = ConceptSet | int | str | list[int | str]
ConceptSetDefinition = Annotated[
    ConceptSet, BeforeValidator(_spelled_out, json_schema_input_type=_Written)
]
# The name of a set under `concepts`, a set written in place, or `any`.
Concepts = Annotated[
    ConceptSet | Literal["any"], PlainValidator(_referred, json_schema_input_type=_Written)
]
