"""When a count is safe to show, and the two ways to make a set of counts so.

Hiding a small count is not enough, as it is the difference of two others. So counts are either
pooled until every part is large, or thinned until any two are far apart.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from omop_ensemble.reporting.view import View

_FEW_RISKS = 10


@dataclass(frozen=True)
class Rule:
    persons: int  # the fewest that a count may stand for
    entries: int  # so many entries must come from at least that many persons
    judged: bool  # the held-out set is large enough for anything to be said of it
    # With few distinct risks, a model's metrics are equations that give the count at each risk.
    coarse: frozenset[str]

    @classmethod
    def for_run(cls, view: View, minimum: int) -> Self:
        entries, size = _entries_needed(view, minimum), view.size(view.split)
        judged = size is not None and min(size["cases"], size["entries"] - size["cases"]) >= entries
        coarse = frozenset(
            str(model)
            for model, points in view.held_out("curve").groupby("model")
            if 1 < len(points) <= _FEW_RISKS and _steps(points).min() < entries
        )
        return cls(minimum, entries, bool(judged), coarse)

    def allows(self, *counts: Any) -> Any:
        """Whether all are large; elementwise, for columns."""
        return np.all(np.array(counts, dtype=float) >= self.entries, axis=0)

    def pooled(self, parts: ArrayLike) -> list[list[int]]:
        """Runs of neighbouring rows whose sums are all large; none if even the totals are not."""
        counts = np.asarray(parts)
        runs: list[list[int]] = []
        pending: list[int] = []
        for row in range(len(counts)):
            pending.append(row)
            if self.allows(*counts[pending].sum(axis=0)):
                runs.append(pending)
                pending = []
        return [*runs[:-1], runs[-1] + pending] if runs else []


class Chain:
    """Counts of nested groups, admitted one by one while no two differ by a little."""

    def __init__(self, least: ArrayLike, *known: Sequence[float], zeros: bool) -> None:
        """With `zeros`, two groups may agree in one count while they differ in another."""
        self._least, self._zeros, self._known = least, zeros, [*map(tuple, known)]

    def admits(self, counts: Iterable[float]) -> bool:
        counts = tuple(counts)
        gaps = np.abs(np.array(self._known, dtype=float) - counts)
        same = gaps == 0 if self._zeros else (gaps == 0).all(axis=1, keepdims=True)
        fits = bool((same | (gaps >= self._least)).all())
        if fits:
            self._known.append(counts)
        return fits


def significant(values: pd.Series[Any], digits: int) -> pd.Series[float]:
    return values.astype(float).map(lambda value: float(f"{value:.{digits}g}"))


def _steps(points: pd.DataFrame) -> Any:
    flagged = np.sort(points[["true_positives", "false_positives"]].to_numpy(), axis=0)
    return np.diff(flagged, axis=0, prepend=0)


def _entries_needed(view: View, persons: int) -> int:
    """One more than the entries that the `persons - 1` persons with the most can have."""
    repeats = view["entries_per_person"].sort_values("entries", ascending=False)
    if repeats.empty:
        groups = pd.concat([view["attrition"].tail(1), view["subgroup"]])
        return persons + int(max([0, *(groups["entries"] - groups["persons"])]))
    before = repeats["persons"].cumsum() - repeats["persons"]
    taken = (persons - 1 - before).clip(0, repeats["persons"])
    return max(persons, int((taken * repeats["entries"]).sum()) + 1)
