"""Lay finished charts out as the CDM's clinical tables, with real dates and times of day."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from omop_ensemble.data import Integers
from omop_ensemble.synthetic.charts import Charts
from omop_ensemble.synthetic.eras import build_eras
from omop_ensemble.synthetic.patients import Patients

Columns = dict[str, Any]

MALE, FEMALE = 8507, 8532
RACES = {8527: 0.65, 8515: 0.132, 8516: 0.035, 0: 0.183}
ETHNICITIES = {38003563: 0.135, 38003564: 0.849, 0: 0.016}
INTERNIST = 38004456
PROVIDERS_PER_SPECIALTY = 12
MINUTES = 24 * 60


def providers(specialties: Integers) -> Columns:
    """`specialties` is sorted; 0 stands for providers whose specialty is not recorded."""
    specialty = np.repeat(specialties, PROVIDERS_PER_SPECIALTY)
    ids = np.arange(len(specialty)) + 1
    names = [f"Made-up provider {number}" for number in ids]
    return {"provider_id": ids, "provider_name": names, "specialty_concept_id": specialty}


class ClinicalTables:
    """Record ids, other than those of persons and visits, and type concepts are added later."""

    def __init__(
        self, charts: Charts, patients: Patients, first_person: int, first_visit: int
    ) -> None:
        self.charts, self.patients, self.rng = charts, patients, charts.rng
        self.person_ids = first_person + np.arange(charts.size)
        self.specialties = charts.vocabulary.specialties

        visits = self._observed(charts.visits)
        visits["end"] = self._until(visits, visits.day + visits.nights)
        visits["arrival"] = self.rng.integers(6 * 60, 18 * 60, len(visits))
        visits["departure"] = visits.arrival + self.rng.integers(20, 6 * 60, len(visits))
        visits["id"] = first_visit + visits.index
        self.visits = visits

    def build(self) -> dict[str, Columns]:
        return {
            "person": self._persons(),
            "observation_period": self._periods(),
            "death": self._deaths(),
            "visit_occurrence": self._visits(),
            **self._conditions(),
            **self._drugs(),
            "procedure_occurrence": self._procedures(),
            "measurement": self._measurements(),
            "observation": self._events("observation", "observation")[1],
        }

    def _persons(self) -> Columns:
        size = self.charts.size
        year = self.patients.operated_on.astype("datetime64[Y]") - self.patients.age
        born = pd.DatetimeIndex(year + self.rng.integers(365 * MINUTES, size=size).astype("m8[m]"))
        return {
            "person_id": self.person_ids,
            "gender_concept_id": np.where(self.patients.female, FEMALE, MALE),
            "year_of_birth": born.year,
            "month_of_birth": born.month,
            "day_of_birth": born.day,
            "birth_datetime": born,
            **{
                f"{name}_concept_id": self.rng.choice(list(shares), size, p=list(shares.values()))
                for name, shares in [("race", RACES), ("ethnicity", ETHNICITIES)]
            },
        }

    def _periods(self) -> Columns:
        charts = self.charts
        split = np.flatnonzero(charts.has_gap)
        person = np.r_[np.arange(charts.size), split]
        ends = np.where(charts.has_gap, charts.gap[:, 0], charts.last_day)
        return {
            "person_id": self.person_ids[person],
            "observation_period_start_date": self._date(
                person, np.r_[charts.first_day, charts.gap[split, 1]]
            ),
            "observation_period_end_date": self._date(person, np.r_[ends, charts.last_day[split]]),
        }

    def _deaths(self) -> Columns:
        dead = np.flatnonzero(self.charts.dies)
        died = self._date(dead, self.charts.last_day[dead])
        return {"person_id": self.person_ids[dead], "death_date": died}

    def _visits(self) -> Columns:
        visits = self.visits
        return {
            "visit_occurrence_id": visits.id,
            "person_id": self.person_ids[visits.person],
            "visit_concept_id": visits.concept,
            **_moment("visit_start", self._date(visits.person, visits.day), visits.arrival),
            **_moment("visit_end", self._date(visits.person, visits.end), visits.departure),
            "provider_id": self._provider(pd.Series(INTERNIST, visits.index)),
        }

    def _conditions(self) -> dict[str, Columns]:
        records, columns = self._events("condition", "condition_start")
        source = records.concept.map(self.charts.vocabulary.source_of).fillna(0)
        # As in OHDSI's era script, a condition without an end date lasts one day.
        eras = build_eras(records.assign(end=records.day + 1))
        return {
            "condition_occurrence": columns | {"condition_source_concept_id": source},
            "condition_era": self._eras("condition", eras, "condition_occurrence_count"),
        }

    def _drugs(self) -> dict[str, Columns]:
        records, columns = self._events("drug", "drug_exposure_start")
        supply = self.rng.choice([1, 1, 3, 7, 14, 30], len(records))
        records["end"] = self._until(records, records.day + supply - 1)
        columns["drug_exposure_end_date"] = self._date(records.person, records.end)
        columns["days_supply"] = supply
        by_ingredient = records[["person", "concept", "day", "end"]].merge(
            self.charts.vocabulary.ingredients, left_on="concept", right_on="descendant"
        )
        eras = build_eras(by_ingredient.assign(concept=by_ingredient.ancestor))
        return {
            "drug_exposure": columns,
            "drug_era": self._eras("drug", eras, "drug_exposure_count"),
        }

    def _procedures(self) -> Columns:
        records, columns = self._events("procedure", "procedure")
        return columns | {"provider_id": self._provider(records.specialty.fillna(INTERNIST))}

    def _measurements(self) -> Columns:
        records, columns = self._events("measurement", "measurement")
        return columns | {
            "value_as_number": records.value,
            "unit_concept_id": records.unit,
            "range_low": records.low,
            "range_high": records.high,
        }

    def _events(self, domain: str, dated: str) -> tuple[pd.DataFrame, Columns]:
        """A record on a day of a visit belongs to that visit, and falls within its hours."""
        records = self._observed(self.charts.records[domain])
        person, day = records.person.to_numpy(), records.day.to_numpy()
        latest = (np.searchsorted(_timeline(self.visits), _timeline(records), "right") - 1).clip(0)
        visit = {name: column.to_numpy()[latest] for name, column in self.visits.items()}
        during = (visit["person"] == person) & (visit["day"] <= day) & (day <= visit["end"])
        earliest = np.where(during & (day == visit["day"]), visit["arrival"], 0)
        last = np.where(during & (day == visit["end"]), visit["departure"], MINUTES)
        minute = earliest + records.phase.to_numpy() * (last - earliest)
        return records, {
            "person_id": self.person_ids[person],
            f"{domain}_concept_id": records.concept,
            **_moment(dated, self._date(person, day), minute),
            "visit_occurrence_id": np.where(during, visit["id"], np.nan),
        }

    def _eras(self, domain: str, eras: pd.DataFrame, count: str) -> Columns:
        return {
            "person_id": self.person_ids[eras.person],
            f"{domain}_concept_id": eras.concept,
            f"{domain}_era_start_date": self._date(eras.person, eras.day),
            f"{domain}_era_end_date": self._date(eras.person, eras.end),
            count: eras["count"],
        }

    def _observed(self, parts: list[pd.DataFrame]) -> pd.DataFrame:
        """The rows up to each patient's last day, in order of person and day."""
        rows = pd.concat(parts, ignore_index=True)
        order = np.argsort(_timeline(rows), kind="stable")
        in_time = rows.day.to_numpy() <= self.charts.last_day[rows.person]
        return rows.take(order[in_time[order]]).reset_index(drop=True)

    def _until(self, rows: pd.DataFrame, end: pd.Series) -> Integers:
        return np.minimum(end.to_numpy(), self.charts.last_day[rows.person])

    def _date(self, person: Integers, day: ArrayLike) -> NDArray[np.datetime64]:
        return self.patients.operated_on[person] + np.asarray(day).astype("m8[D]")

    def _provider(self, specialty: pd.Series) -> Integers:
        first = np.searchsorted(self.specialties, specialty) * PROVIDERS_PER_SPECIALTY + 1
        return first + self.rng.integers(PROVIDERS_PER_SPECIALTY, size=len(specialty))


def _timeline(rows: pd.DataFrame) -> Integers:
    """One number that sorts by person, then day."""
    return rows.person.to_numpy() * 2**16 + rows.day.to_numpy()


def _moment(name: str, date: NDArray[np.datetime64], minute: ArrayLike) -> Columns:
    time = (np.asarray(minute) * 60).astype(np.int64).astype("m8[s]")
    return {f"{name}_date": date, f"{name}_datetime": date + time}
