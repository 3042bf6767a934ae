"""How a CSV file is laid out, from its first lines. DuckDB reads the rest."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TextIO

from omop_ensemble.db.spec import VOCABULARY_TABLES
from omop_ensemble.errors import InputError
from omop_ensemble.ingest.columns import PERSON_COLUMNS, known_types, plain_name
from omop_ensemble.ingest.sources import SourceFile

MAX_ROW_BYTES = 8 * 2**20
ROW_TOO_LONG = f"the row is longer than {MAX_ROW_BYTES // 2**20} MB, or a quote is not closed"
_SAMPLE_CHARACTERS = 2**16
_MAX_TITLE_LINES = 30


@dataclass(frozen=True)
class CsvFile:
    source: SourceFile
    separator: str
    header: list[str] | None  # as written
    above: list[str]  # the lines above the header
    lines: list[str]  # the first lines, from the header on

    @property
    def names(self) -> list[str]:
        return [plain_name(name) for name in self.header or ()]

    @property
    def skip(self) -> int:
        """The number of lines before the first row."""
        return len(self.above) + 1 if self.header else 0

    @property
    def is_padded(self) -> bool:
        """Written with a space after each separator."""
        return {name[:1] for name in (self.header or [])[1:]} == {" "}

    def has_quoting(self, table: str) -> bool:
        """Athena separates with tabs and quotes nothing: a quote in a name is part of it."""
        if self.separator != "\t" or table not in VOCABULARY_TABLES:
            return True
        return self.lines[0].startswith('"') or any('\t""\t' in line for line in self.lines)

    @cached_property
    def sample(self) -> list[list[str]]:
        """The first rows that are as wide as the header, or else as the first of them."""
        rows = [_cells(line, self.separator) for line in self.lines]
        rows = [row for row in rows if any(row) and len(row) == len(rows[0])]
        return rows[1:] if self.header else rows

    def line_of(self, record: int, *, quoting: bool, blanks_count: bool) -> int:
        """The line on which a record starts, counting records from 1 after the header."""
        for seen, line in enumerate(self._record_starts(quoting, blanks_count), 1):
            if seen == record:
                return line
        return self.skip + record

    def _record_starts(self, quoting: bool, blanks_count: bool) -> Iterator[int]:
        opening = re.compile(rf'(?:^|{re.escape(self.separator)}) ?"(?:[^"]|"")*+(")?')
        inside_quotes = False
        with _opened(self.source) as text:
            for number, line in enumerate(text, 1):
                if number <= self.skip:
                    continue
                if not inside_quotes and (blanks_count or line != "\n"):
                    yield number
                if quoting and '"' in line:
                    closers = opening.findall('"' * inside_quotes + line)
                    inside_quotes = closers[-1:] == [""]


def inspect_csv(source: SourceFile) -> CsvFile | None:
    """None for an empty file."""
    try:
        with _opened(source) as text:
            start = text.read(_SAMPLE_CHARACTERS) + text.readline(MAX_ROW_BYTES)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {source.name}: {error}") from None
    if not start.strip():
        return None
    lines = start.split("\n")
    if len(lines[-1]) >= MAX_ROW_BYTES:  # DuckDB can pass over such a first row without a word
        raise InputError(f"{source.name}, line {len(lines)}: {ROW_TOO_LONG}.")
    known = [_known_names(line) for line in lines[: _MAX_TITLE_LINES + 1]]
    best = max(known, key=len)
    if len(best) > 1 or best & PERSON_COLUMNS:
        at = known.index(best)
        separator = _separator_of(lines[at])
        header = _cells(lines[at], separator)
        return CsvFile(source, separator, header, lines[:at], lines[at:])
    lines = start.lstrip("\n").split("\n")
    return CsvFile(source, _separator_of(lines[0]), None, [], lines)


def _known_names(line: str) -> set[str]:
    names = map(plain_name, _cells(line, _separator_of(line)))
    return {name for name in names if "_" in name and name in known_types()}


def _separator_of(line: str) -> str:
    return "\t" if "\t" in line else max(",;|", key=line.count)


def _cells(line: str, separator: str) -> list[str]:
    if separator == "\t":  # where a stray quote is likelier than a quoted tab
        return [cell.strip('"') for cell in line.split("\t")]
    return next(csv.reader([line[:_SAMPLE_CHARACTERS]], delimiter=separator), [])


def _opened(source: SourceFile) -> TextIO:
    # Bytes that are not UTF-8 are left for DuckDB to report, with their line.
    stream = gzip.GzipFile(source.path) if source.is_gzip else source.path.open("rb")
    return io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
