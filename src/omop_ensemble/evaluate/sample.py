"""The entries under evaluation. Persons, not entries, are the independent units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from omop_ensemble.data import Floats, Integers

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Sample:
    """`person[i]` numbers the person of row i from 0, in order of id."""

    is_case: Mask
    person: Integers

    @classmethod
    def of(cls, labels: ArrayLike, subject_ids: ArrayLike) -> Self:
        return cls(np.asarray(labels) == 1, np.unique(subject_ids, return_inverse=True)[1])

    def __len__(self) -> int:
        return len(self.is_case)

    def take(self, rows: Integers | Mask) -> Self:
        return self.of(self.is_case[rows], self.person[rows])

    def by_person(self, values: Floats | Mask) -> Floats:
        """Each person's sum."""
        return np.bincount(self.person, values).astype(np.float64, copy=False)

    @cached_property
    def has_case(self) -> Mask:
        """For each person, whether any entry has the outcome."""
        return self.by_person(self.is_case) > 0

    @property
    def persons(self) -> int:
        return len(self.has_case)

    @cached_property
    def persons_by_class(self) -> tuple[int, int]:
        """Persons with a case and persons with a non-case; one person can be both."""
        return int(self.has_case.sum()), int((self.by_person(~self.is_case) > 0).sum())

    @property
    def missing_class(self) -> str | None:
        """Why the classes cannot be compared, if they cannot."""
        with_case, with_non_case = self.persons_by_class
        if not with_case:
            return "no entry has the outcome"
        return None if with_non_case else "every entry has the outcome"

    @property
    def too_few(self) -> str | None:
        """Why a comparison of the classes has no interval, if it has none."""
        if min(self.persons_by_class) > 1:
            return None
        return self.missing_class or "an interval needs two persons in each class"
