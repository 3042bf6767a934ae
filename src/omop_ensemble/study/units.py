"""The units of measurement that we know, by their concept ids in OHDSI's UCUM vocabulary."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import PlainValidator

from omop_ensemble.errors import suggest

NO_UNIT = 0


@dataclass(frozen=True)
class Unit:
    """A value v in this unit is (v + shift) * size in the base unit of its quantity."""

    spellings: tuple[str, ...]
    quantity: str
    size: float
    shift: float
    usual: int  # what its values are converted to, unless the study names a unit


def _quantity(name: str, *families: dict[int, tuple[Any, ...]]) -> dict[int, Unit]:
    """A family holds units of one order of size; its first is the usual one."""
    return {
        concept: Unit(tuple(words.split()), name, size, sum(shift), next(iter(family)))
        for family in families
        for concept, (words, size, *shift) in family.items()
    }


UNITS = {
    **_quantity(
        "mass",
        {
            9529: ("kg kilogram", 1),
            8504: ("g gram", 1e-3),
            8739: ("lb lbs pound [lb_us] [lb_av]", 0.45359237),
            9373: ("oz ounce [oz_av]", 0.028349523125),
            9410: ("stone [stone_av]", 6.35029318),
        },
        {8576: ("mg", 1e-6)},
        {8564: ("pg", 1e-15)},
    ),
    **_quantity(
        "length",
        {
            8582: ("cm centimeter", 1),
            9546: ("m meter", 100),
            8588: ("mm", 0.1),
            9327: ("in inch inches [in_i]", 2.54),
            9330: ("[in_us]", 2.54),
            8533: ("[in_i]", 2.54),
            9306: ("ft foot [ft_i]", 30.48),
            9307: ("[ft_us]", 30.48),
        },
    ),
    **_quantity(
        "temperature",
        {586323: ("Cel degC °C", 1), 8653: ("[degC]", 1), 9289: ("degF °F [degF]", 5 / 9, -32)},
    ),
    **_quantity(
        "mass per volume",
        {8713: ("g/dL", 10), 8636: ("g/L", 1), 8861: ("mg/mL", 1)},
        {8840: ("mg/dL", 1e-2), 8751: ("mg/L", 1e-3), 8859: ("ug/mL", 1e-3)},
        {8842: ("ng/mL", 1e-6), 8748: ("ug/L", 1e-6), 8837: ("ug/dL", 1e-5)},
        {8845: ("pg/mL", 1e-9), 8725: ("ng/L", 1e-9), 8817: ("ng/dL", 1e-8)},
    ),
    **_quantity(
        "moles per volume",
        {8753: ("mmol/L", 1)},
        {8749: ("umol/L", 1e-3)},
        {8736: ("nmol/L", 1e-6)},
        {8729: ("pmol/L", 1e-9)},
    ),
    **_quantity(
        "count per volume",
        {
            8848: ("10*3/uL", 1e3),
            9444: ("10*9/L", 1e3),
            8961: ("10*3/mm3", 1e3),
            8647: ("/uL", 1),
            8785: ("/mm3", 1),
        },
        {8815: ("10*6/uL", 1e6), 8734: ("10*12/L", 1e6)},
    ),
    **_quantity("pressure", {8876: ("mmHg mm[Hg]", 133.322), 44777602: ("kPa", 1000)}),
    **_quantity("volume", {8587: ("mL", 1), 8519: ("L", 1000)}, {8583: ("fL", 1e-12)}),
    **_quantity("time", {8555: ("s", 1)}, {8550: ("min", 60)}, {8505: ("h", 3600)}),
    **_quantity("share", {8554: ("% percent", 1)}),
    **_quantity("mass per area", {9531: ("kg/m2", 1)}),
    **_quantity("rate", {8541: ("/min", 1)}),
    **_quantity("enzyme activity", {8645: ("U/L [U]/L", 1)}),
    **_quantity("international units", {8923: ("IU/L [iU]/L", 1)}),
    **_quantity("charge per volume", {9557: ("mEq/L", 1)}),
}
# Of two concepts with one spelling, the first listed is meant.
SPELLINGS = {word: concept for concept in reversed(UNITS) for word in UNITS[concept].spellings}


def _unit_id(given: Any) -> int:
    if type(given) is int and 0 <= given < 2**31:
        return given
    lowered = {word.lower(): concept for word, concept in SPELLINGS.items()}
    if str(given).lower() not in lowered:
        raise ValueError(
            f"'{given}' is not a unit that we know. {suggest(given, lowered)} "
            "Any unit may be written as its concept id."
        )
    return lowered[str(given).lower()]


UnitId = Annotated[int, PlainValidator(_unit_id, json_schema_input_type=int | str)]
