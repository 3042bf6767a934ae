"""What all scenarios draw alike: people, operations, histories, measurements and the risk."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit

from omop_ensemble.data import Floats, Integers
from omop_ensemble.synthetic.charts import EMERGENCY_ROOM, OUTPATIENT, Charts, Mask
from omop_ensemble.synthetic.long_tail import record_long_tail
from omop_ensemble.synthetic.scenario import Measurement

AGE_SPREAD = 4.0  # the beta distribution's a + b, which gives a standard deviation near 16 years
EMPTY_SHARE = 0.02  # of measurements, recorded without a value


@dataclass(frozen=True)
class Patients:
    """The facts that the tables and the truth need beside the charts."""

    operated_on: NDArray[np.datetime64]
    age: Integers  # year of operation less year of birth, as in OHDSI's tools
    female: Mask


def draw_patients(charts: Charts, wrong_years: list[int], wrong_ages: list[int]) -> Patients:
    people = charts.scenario.people
    youngest, oldest = people.ages
    middle = (people.mean_age - youngest) / (oldest - youngest)
    spread = charts.rng.beta(AGE_SPREAD * middle, AGE_SPREAD * (1 - middle), charts.size)
    age = np.rint(youngest + spread * (oldest - youngest)).astype(np.int64)
    age = np.where(charts.chance(0.004), charts.pick(people.ages), age)
    age = np.where(charts.fated("wrong_age"), charts.pick(wrong_ages), age)
    year = np.where(charts.fated("wrong_year"), charts.pick(wrong_years), charts.pick(people.years))
    new_year = (year - 1970).astype("datetime64[Y]")
    # Day 365 is the last of a leap year; other years end a day sooner.
    eve = (new_year + np.timedelta64(1, "Y")).astype("datetime64[D]") - np.timedelta64(1, "D")
    operated_on = np.minimum(new_year.astype("datetime64[D]") + charts.days((0, 365)), eve)
    female = charts.chance(people.female)
    charts.features |= {
        "age": (age - people.mean_age) / 10,
        "year": (year - min(people.years)) / np.ptp(people.years),
        "female": female,
        "frailty": charts.rng.normal(size=charts.size),
    }
    return Patients(operated_on, age, female)


class Surgery:
    """An operation for each patient. It is in their chart once `perform` is called."""

    def __init__(self, charts: Charts) -> None:
        self.charts = charts
        operations = charts.scenario.operations.values()
        possible = [charts.features["female"] | (not operation.female) for operation in operations]
        weights = np.array([[operation.weight] for operation in operations]) * possible
        # The shortest of several exponential waits is a draw in proportion to their rates.
        chosen = np.argmax(weights / charts.rng.exponential(size=weights.shape), axis=0)
        self.concept = np.choose(chosen, [charts.pick(each.concepts) for each in operations])
        self.specialty = np.array([each.specialty for each in operations])[chosen]
        self.kinds = {name: chosen == i for i, name in enumerate(charts.scenario.operations)}

    def perform(self, who: Mask, day: ArrayLike) -> None:
        self.charts.record("procedure", who, self.concept, day, phase=0.5, specialty=self.specialty)


def plan_routine_visits(charts: Charts) -> None:
    """The frail come more often."""
    appetite = np.exp(0.4 * charts.features["frailty"])
    for visits in charts.scenario.visits:
        counts = charts.rng.poisson(visits.mean * appetite)
        for number in range(counts.max()):
            kind = np.where(charts.chance(0.08), EMERGENCY_ROOM, OUTPATIENT)
            charts.visit(counts > number, charts.days(visits.days), kind, detail=visits.detail)


def draw_history(charts: Charts, surgery: Surgery, never: dict[str, Mask]) -> Floats:
    """Fill the charts, whose visits are planned, and give each patient's true risk.

    `never` gives, by trait, the patients who cannot have it.
    """
    scenario = charts.scenario
    charts.features |= surgery.kinds
    charts.features["codes"] = record_long_tail(charts)
    for name, trait in scenario.traits.items():
        has = charts.chance(expit(logit(trait.share) + charts.score(trait.depends)))
        if name in never:
            has &= ~never[name]
        charts.features[name] = has
        for who in (has, has & charts.chance(0.4) & (trait.days != (0, 0))):
            day = charts.days(trait.days)
            specialty = np.where(day == 0, surgery.specialty, np.nan)
            charts.record_any(who, trait.concepts, day, specialty=specialty)
    for name, measurement in scenario.measurements.items():
        charts.features[name] = _measure(charts, measurement)
    return expit(scenario.risk.intercept + charts.score(scenario.risk.terms))


def _measure(charts: Charts, measurement: Measurement) -> Floats:
    """Record up to two readings, and give the true value in standard deviations."""
    true = charts.score(measurement.depends) + charts.rng.normal(size=charts.size)
    shares, factors = np.array(list(measurement.units.values())).T
    low, high = measurement.normal or (np.nan, np.nan)
    measured = charts.chance(measurement.share)
    for who in (measured, measured & charts.chance(0.3)):
        reading = measurement.mean + measurement.sd * charts.rng.normal(true, 0.1)
        choice = charts.rng.choice(len(shares), charts.size, p=shares)
        value = (reading.clip(*measurement.limits) * factors[choice]).round(measurement.decimals)
        unit = np.array(list(measurement.units))[choice]
        charts.record(
            "measurement",
            who,
            measurement.concept,
            charts.days(measurement.days),
            value=np.where(charts.chance(EMPTY_SHARE), np.nan, value),
            unit=np.where(unit == 0, np.nan, unit),
            low=low,
            high=high,
        )
    return true
