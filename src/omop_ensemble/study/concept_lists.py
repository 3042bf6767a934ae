"""Concept lists in files: a CSV, or ATLAS's export of a concept set."""

import csv
import io
import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from omop_ensemble.study.linked import NOT_TEXT, LinkedText, most_values

MAX_CONCEPT_ID = 2**52  # leaves room for the three digits that a covariate's id appends
MAX_JSON_VALUES = 2_000_000  # ATLAS writes 15 for each concept
MAX_LINES = 500_000

# The headings of the CDM, of Athena's search results and of ATLAS's exports, as bare letters.
_HEADINGS = {
    "id": ("conceptid", "id"),
    "vocabulary": ("vocabularyid", "vocabulary", "vocab"),
    "code": ("conceptcode", "code"),
    "excluded": ("isexcluded", "exclude", "excluded"),
    "descendants": ("includedescendants", "descendants"),
    "mapped": ("includemapped", "mapped"),
}
_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1", "x"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0"), False
)


@dataclass(frozen=True)
class ConceptItem:
    concept: int | str  # an id, or VOCABULARY:code
    descendants: bool
    excluded: bool = False
    mapped: bool = False  # also the source concepts that map to it


def concept_reference(given: object) -> int | str:
    text = str(given).strip()
    if re.fullmatch(r"\d{1,18}(\.0+)?", text, re.ASCII):
        number = int(text.partition(".")[0])
        if number < MAX_CONCEPT_ID:
            return number
    vocabulary, _, code = (part.strip() for part in text.partition(":"))
    if isinstance(given, str) and vocabulary and code:
        return f"{vocabulary}:{code}"
    raise ValueError(f"'{text[:60]}' is neither a concept id nor VOCABULARY:code.")


def _number(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text[:60]} is not a finite number")
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key '{key[:60]}' is repeated")
    for key, value in pairs:
        if found := NOT_TEXT.search(key + value if isinstance(value, str) else key):
            raise ValueError(f"{found[0]!a} is not a character of text")
    return content


_DECODER = json.JSONDecoder(parse_float=_number, parse_constant=_number, object_pairs_hook=_object)


def parse_json(file: LinkedText) -> Any:
    """ATLAS's JSON, taken out of the `expression` envelope that its WebAPI adds."""
    if most_values(file.text) > MAX_JSON_VALUES:
        raise ValueError(f"{file.name} has more than {MAX_JSON_VALUES:,} values.")
    try:
        content = _DECODER.decode(file.text)
        if isinstance(content, dict) and "expression" in content:
            content = content["expression"]
            return _DECODER.decode(content) if isinstance(content, str) else content
    except ValueError as error:
        raise ValueError(f"{file.name} is not valid JSON: {error}.") from None
    except RecursionError:
        raise ValueError(f"{file.name} is nested too deeply.") from None
    return content


def atlas_items(file: LinkedText) -> list[ConceptItem]:
    if not file.name.lower().endswith(".json"):
        return csv_items(file, descendants=False)
    try:
        return [
            ConceptItem(
                concept_reference(item["concept"]["CONCEPT_ID"]),
                descendants=_flag(item.get("includeDescendants"), False),
                excluded=_flag(item.get("isExcluded"), False),
                mapped=_flag(item.get("includeMapped"), False),
            )
            for item in parse_json(file)["items"]
        ]
    except KeyError, TypeError:
        raise ValueError(
            f"{file.name} is not an ATLAS concept set: "
            "it needs `items`, each with a `concept` that has a `CONCEPT_ID`."
        ) from None


def csv_items(file: LinkedText, descendants: bool) -> list[ConceptItem]:
    items = []
    for line, row in _labelled_rows(file):
        try:
            concept = row.get("id") or f"{row.get('vocabulary', '')}:{row.get('code', '')}"
            items.append(
                ConceptItem(
                    concept_reference(concept),
                    descendants=_flag(row.get("descendants"), descendants),
                    excluded=_flag(row.get("excluded"), False),
                    mapped=_flag(row.get("mapped"), False),
                )
            )
        except ValueError as error:
            raise ValueError(f"{file.name}, line {line}: {error}") from None
    return items


def _flag(given: object, default: bool) -> bool:
    if given is None or given == "":
        return default
    if str(given).lower() not in _FLAGS:
        raise ValueError(f"'{str(given)[:60]}' is neither true nor false.")
    return _FLAGS[str(given).lower()]


def _labelled_rows(file: LinkedText) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows under the header, whichever separator shows one; else a bare list of concepts."""
    if file.text.count("\n") > MAX_LINES:
        raise ValueError(f"{file.name} has more than {MAX_LINES:,} lines.")
    readings = [_rows(file, separator) for separator in ",;\t|"]
    headers = [
        (len(columns), -place, rows, columns)
        for rows in readings
        for place, (_, cells) in enumerate(rows[:20])
        if (columns := _known_columns(cells))
    ]
    if not headers:
        if any(any(cells[1:]) for _, cells in readings[0]) or "\0" in file.text:
            raise ValueError(
                f"{file.name} must be UTF-8 text with a column concept_id, "
                "or the columns vocabulary_id and concept_code."
            )
        yield from ((line, {"id": cells[0].rstrip(";")}) for line, cells in readings[0])
        return
    _, place, rows, columns = max(headers, key=lambda header: header[:2])
    for line, cells in rows[1 - place :]:
        yield line, {role: cells[at] for role, at in columns.items() if at < len(cells)}


def _rows(file: LinkedText, separator: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(file.text), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise ValueError(f"{file.name}, line {reader.line_num}: {error}.") from None
    return [(line, cells) for line, cells in rows if any(cells) and not _is_remark(cells)]


def _is_remark(cells: list[str]) -> bool:
    # With more cells, # may head a column of row numbers, or start a concept's name.
    return cells[0].startswith(("# ", "```", "sep=")) and not any(cells[1:])


def _known_columns(cells: list[str]) -> dict[str, int]:
    """Where each known heading stands; nothing unless the headings can name a concept."""
    headings = [re.sub("[^a-z]", "", cell.lower()) for cell in cells]
    columns = {}
    for role, spellings in _HEADINGS.items():
        if found := [headings.index(name) for name in spellings if name in headings]:
            columns[role] = found[0]
    has_codes = "vocabulary" in columns and "code" in columns
    # Beside codes, a bare `id` is as likely to number the rows, unless Athena wrote the file.
    if has_codes and "conceptid" not in headings and "domain" not in headings:
        columns.pop("id", None)
    return columns if has_codes or "id" in columns else {}
