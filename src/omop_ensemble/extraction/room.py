"""Refuses, before anything is fetched, a population whose matrix would not fit in memory."""

from collections.abc import Collection
from math import ceil

from omop_ensemble.db.memory import memory_bytes
from omop_ensemble.errors import DataError
from omop_ensemble.extraction.covariates.extraction import count_cells
from omop_ensemble.extraction.events import Events
from omop_ensemble.study.definition import Study

# A cell takes 8 bytes, and stands about four times while it is fetched, or split into folds.
_CELL_BYTES = 32
_ENTRY_BYTES = 200
_DENSEST_ENTRY = 3000  # cells, on average; where even so many would fit, nothing is counted
_COUNTED_ENTRIES = 5000
_ROOM_TO_TRAIN = 0.5


def require_room(events: Events, study: Study, entries: int, only: Collection[int] | None) -> None:
    """The entries are those in the temporary table oe_population."""
    memory = memory_bytes()
    if entries * (_ENTRY_BYTES + _DENSEST_ENTRY * _CELL_BYTES) <= memory:
        return
    every = ceil(entries / _COUNTED_ENTRIES)
    cells = every * count_cells(events, study, only, every)
    needed = entries * _ENTRY_BYTES + cells * _CELL_BYTES
    if needed <= memory:
        return
    persons = events.cdm.db.scalar("SELECT COUNT(DISTINCT person_id) FROM oe_population")
    fitting = int(float(f"{persons * _ROOM_TO_TRAIN * memory / needed:.1g}"))
    advice = (
        f"Draw a seeded sample of persons, with `sample: {fitting}` under `population`"
        if events.trained_with is None
        else f"Give --cohorts with a target of a random {fitting:,} persons"
    )
    raise DataError(
        f"The {entries:,} entries have about {cells:,} covariate values, which need about "
        f"{needed / 1e9:.2g} GB, and there are {memory / 1e9:.2g} GB of memory. {advice}, or use "
        "a larger machine. `score` has no such limit."
    )
