"""The medical charts of a block of patients, while they are being written.

Days count from each patient's operation. A record's `phase`, from 0 to 1, orders it within its
day; the operation is at 0.5.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from omop_ensemble.data import Floats, Integers
from omop_ensemble.synthetic.scenario import Effects, Scenario, Window
from omop_ensemble.synthetic.vocabulary import Vocabulary

Mask = NDArray[np.bool_]

ELIGIBLE = "eligible"
INPATIENT, OUTPATIENT, EMERGENCY_ROOM, EMERGENCY_ADMISSION = 9201, 9202, 9203, 262
EDGE_SHARE = 0.02  # of days drawn from a window, this share falls on each of its ends


class Charts:
    """`fate` says of each patient which rule of the study they will fail, if any."""

    def __init__(
        self,
        scenario: Scenario,
        vocabulary: Vocabulary,
        fate: NDArray[np.str_],
        rng: np.random.Generator,
    ) -> None:
        self.scenario, self.vocabulary, self.fate, self.rng = scenario, vocabulary, fate, rng
        self.size = len(fate)
        self.everyone = np.ones(self.size, dtype=bool)
        self.features: dict[str, NDArray[Any]] = {}
        self.records: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self.visits: list[pd.DataFrame] = []

        # Each is observed from the first day to the last, except between the ends of their gap.
        self.first_day = rng.integers(-2000, -365, self.size)
        self.last_day = rng.integers(366, 1500, self.size)
        self.dies = self.chance(0.04)
        self.has_gap = self.chance(0.15) & (self.first_day < -1000)
        self.gap = np.column_stack([self.days((-900, -700)), self.days((-600, -400))])

    def fated(self, *fates: str) -> Mask:
        return np.isin(self.fate, fates)

    def chance(self, probability: float | Floats) -> Mask:
        return self.rng.random(self.size) < probability

    def pick(self, choices: Sequence[int] | Integers) -> Integers:
        return self.rng.choice(choices, self.size)

    def days(self, window: Window) -> Integers:
        """A day for each patient, with extra weight on the ends, where off-by-one faults show."""
        draw = self.rng.random(self.size)
        inside = self.rng.integers(*window, self.size, endpoint=True)
        return np.select([draw < EDGE_SHARE, draw > 1 - EDGE_SHARE], window, inside)

    def phases(self, day: Integers) -> Floats:
        """Any time of day, but on day 0 before the operation."""
        return self.rng.random(len(day)) * np.where(day == 0, 0.5, 1)

    def score(self, effects: Effects) -> Floats:
        """The weighted sum of features and their products."""
        total = np.zeros(self.size)
        for term, weight in effects.items():
            total += weight * np.prod([self.features[name] for name in term.split(" * ")], axis=0)
        return total

    def record(
        self, domain: str, who: Mask, concept: ArrayLike, day: ArrayLike, **more: ArrayLike
    ) -> None:
        """One record for each chosen patient. Values are one for all, or one for each patient."""
        day = np.maximum(day, self.first_day)
        self.records[domain].append(
            self._rows(who, {"concept": concept, "day": day, "phase": self.phases(day), **more})
        )

    def record_any(
        self, who: Mask, concepts: Sequence[int], day: ArrayLike, **more: ArrayLike
    ) -> None:
        """Record one of the concepts or their descendants, in the table of their domain."""
        domain = self.vocabulary.concepts.domain_id[concepts[0]].lower()
        self.record(domain, who, self.pick(self.vocabulary.recordable(concepts)), day, **more)

    def visit(
        self,
        who: Mask,
        day: ArrayLike,
        concept: ArrayLike = OUTPATIENT,
        nights: ArrayLike = 0,
        detail: float = 0.05,
    ) -> None:
        columns = {"concept": concept, "day": day, "nights": nights, "detail": detail}
        self.visits.append(self._rows(who & (np.asarray(day) >= self.first_day), columns))

    def forget_visits(self, who: Mask, window: Window) -> None:
        self.visits = [
            visits[~(who[visits.person] & visits.day.between(*window))] for visits in self.visits
        ]

    def _rows(self, who: Mask, columns: dict[str, ArrayLike]) -> pd.DataFrame:
        chosen = {name: np.broadcast_to(value, self.size)[who] for name, value in columns.items()}
        return pd.DataFrame({"person": np.flatnonzero(who), **chosen})
