"""The text of a study file and of the files that it names."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainValidator, ValidationInfo

from omop_ensemble.errors import InputError

MAX_LINKED_BYTES = 64 * 2**20
# JSON and YAML can spell these with escapes, but no database can store them.
NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")


@dataclass(frozen=True)
class LinkedText:
    name: str
    text: str


def read_text(path: Path, max_bytes: int = MAX_LINKED_BYTES) -> str:
    # Only the ids and codes of a concept list are read, so its names may be in any code page.
    errors = "replace" if path.suffix.lower() in {".csv", ".tsv", ".txt"} else "strict"
    try:
        with path.open(encoding="utf-8-sig", errors=errors) as file:
            text = file.read(max_bytes + 1)  # a pipe or a device does not tell its size
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(text) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes // 2**20} MB.")
    return text


def most_values(text: str) -> int:
    """How many values JSON may hold, known before the parser takes memory for them."""
    return sum(map(text.count, ",[{"))


def _file(name: Any, info: ValidationInfo) -> LinkedText:
    if not isinstance(name, str):
        raise ValueError("must be the path of a file.")
    assert info.context is not None
    read: Callable[[str], str] = info.context["read"]
    try:
        return LinkedText(name, read(name))
    except InputError as error:
        raise ValueError(str(error)) from None


def _file_or_statement(given: Any, info: ValidationInfo) -> LinkedText:
    if isinstance(given, str) and "select" in given.lower().split():
        return LinkedText("the SQL", given)
    return _file(given, info)


LinkedFile = Annotated[LinkedText, PlainValidator(_file, json_schema_input_type=str)]
LinkedSql = Annotated[LinkedText, PlainValidator(_file_or_statement, json_schema_input_type=str)]
