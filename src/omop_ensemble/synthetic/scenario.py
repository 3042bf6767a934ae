"""A scenario file of `synthetic_omop/`: who the patients are, and what sets their risk."""

from pydantic import BaseModel, ConfigDict
from ruamel.yaml import YAML

from omop_ensemble.errors import InputError, suggest
from omop_ensemble.resources import shipped

SCENARIOS = ("opioid", "transfusion")

Window = tuple[int, int]  # days from the operation, both ends included
Effects = dict[str, float]  # by feature, or by a product of features written "a * b"


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class People(Section):
    years: list[int]
    ages: tuple[int, int]
    mean_age: float
    female: float


class Operation(Section):
    weight: float
    specialty: int
    concepts: list[int]
    female: bool = False


class Visits(Section):
    days: Window
    mean: float
    detail: float  # scales the number of codes recorded at each


class Codes(Section):
    count: int
    per_visit: float


class Trait(Section):
    concepts: list[int]
    share: float  # where every feature in `given` is zero
    days: Window
    given: Effects = {}  # log-odds


class Measurement(Section):
    concept: int
    mean: float
    sd: float
    limits: tuple[float, float]
    share: float
    days: Window
    units: dict[int, tuple[float, float]]  # share of records, and factor from the first unit
    given: Effects = {}  # standard deviations
    decimals: int = 1
    normal: tuple[float, float] | None = None


class Risk(Section):
    intercept: float
    terms: Effects


class Scenario(Section):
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
