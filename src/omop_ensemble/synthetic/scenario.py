"""A scenario file of `synthetic_omop/`: who the patients are, and what sets their risk."""

from pydantic import Field
from ruamel.yaml import YAML

from omop_ensemble.errors import InputError, suggest
from omop_ensemble.resources import shipped
from omop_ensemble.study.base import Part

SCENARIOS = ("opioid", "transfusion")

Window = tuple[int, int]  # days from the operation, both ends included
Effects = dict[str, float]  # by feature, or by a product of features written "a * b"


class People(Part):
    years: list[int]
    ages: tuple[int, int]
    mean_age: float
    female: float


class Operation(Part):
    weight: float
    specialty: int
    concepts: list[int]
    female: bool = False


class Visits(Part):
    days: Window
    mean: float
    detail: float  # scales the number of codes recorded at each


class Codes(Part):
    count: int
    per_visit: float


class Trait(Part):
    concepts: list[int]
    share: float  # where every feature in `depends` is zero
    days: Window
    depends: Effects = Field(default_factory=dict)  # log-odds


class Measurement(Part):
    concept: int
    mean: float
    sd: float
    limits: tuple[float, float]
    share: float
    days: Window
    units: dict[int, tuple[float, float]]  # share of records, and factor from the first unit
    depends: Effects = Field(default_factory=dict)  # standard deviations
    decimals: int = 1
    normal: tuple[float, float] | None = None


class Risk(Part):
    intercept: float
    terms: Effects


class Scenario(Part):
    demo_persons: int
    paper_persons: int
    people: People
    ineligible: dict[str, float]
    operations: dict[str, Operation]
    visits: list[Visits]
    codes: dict[str, Codes]
    traits: dict[str, Trait]
    measurements: dict[str, Measurement]
    risk: Risk


def load_scenario(name: str) -> Scenario:
    if name not in SCENARIOS:
        raise InputError(f"There is no synthetic scenario '{name}'. {suggest(name, SCENARIOS)}")
    return Scenario.model_validate(
        YAML(typ="safe").load(shipped("synthetic_omop") / f"{name}.yaml")
    )
