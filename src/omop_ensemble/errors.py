"""Errors with a cause that we can name. Anything else that is raised is our fault."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

KeyPath = tuple[str | int, ...]


class InputError(Exception):
    """The user's input is at fault. The message names the cause and the fix, never a patient."""


class StudyError(InputError):
    """A fault at one key of the study file; `StudyFile.locating` adds the line."""

    def __init__(self, message: str, key: KeyPath = ()) -> None:
        super().__init__(message)
        self.key = key


class StudyFaultsError(InputError):
    """Several faults in the study, found in one go."""

    def __init__(self, faults: Sequence[StudyError]) -> None:
        super().__init__("\n".join(map(str, faults)))
        self.faults = faults


class CdmError(InputError):
    """The CDM cannot be reached, or lacks what the study needs."""


class DataError(InputError):
    """The extracted data cannot support the study: too few patients, outcomes or covariates."""


class QueryError(Exception):
    """The database refused a statement, or went away."""

    def __init__(self, cause: str, sql: str) -> None:
        super().__init__(f"{cause}\nThe statement was:\n{sql.strip()[:2000]}")
        self.cause = cause


def suggest(word: object, choices: Iterable[str]) -> str:
    """A sentence offering the nearest valid spelling, or all of them where none is near."""
    valid = list(choices)
    lowered = {choice.lower(): choice for choice in valid}
    nearest = get_close_matches(str(word).lower(), lowered, n=1)
    if nearest:
        return f"Did you mean '{lowered[nearest[0]]}'?"
    return f"Choose from: {', '.join(valid)}." if valid else "None is defined."


def first_few(items: Iterable[object], most: int, separator: str = ", ") -> str:
    listed = list(map(str, items))
    shown = separator.join(listed[:most])
    return f"{shown} and {len(listed) - most:,} more" if len(listed) > most else shown


def require_known_format(what: str, found: int, known: int) -> None:
    if found > known:
        raise InputError(
            f"{what} has format {found}, and this release knows formats up to {known}. "
            "Upgrade omop-ensemble."
        )


def spelled(key: KeyPath) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in key)[1:]
