"""Says where a file went wrong. DuckDB's own messages quote the row, so none is passed on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
import pyarrow as pa

from omop_ensemble.db.duck import DuckDb
from omop_ensemble.errors import CdmError, InputError, QueryError
from omop_ensemble.ingest.csv_file import ROW_TOO_LONG
from omop_ensemble.ingest.parts import Field, Part

_READER_ERRORS = (
    duckdb.InvalidInputException,
    duckdb.IOException,
    duckdb.NotImplementedException,
    UnicodeDecodeError,
)
_EXPECTED = {
    "integer": "is not a whole number that is exact in 64 bits. Write ids with all their digits",
    "number": "is not a finite number such as 1234.5. Leave the field empty if there is none",
    "time": "is not a date, or could be read in two ways. Write dates as 2024-01-31",
    "text": "holds a NUL character, or a quote that runs over other rows. Remove it",
}
_MALFORMED = {
    "Expected Number of Columns": "it does not have {width} fields. Quote any text that holds "
    "the separator, remove any line of spaces, and check that the file is whole",
    "unterminated quote": "a quote is not closed. Inside a quoted text, write a quote twice",
    "Invalid unicode": "it is not UTF-8. Save the file in UTF-8",
    "Invalid string encoding": "it holds text that is not UTF-8. Export it in UTF-8",
    "Maximum line size": ROW_TOO_LONG,
    "Parallel CSV Reader": ROW_TOO_LONG,
    "invalid state": "its lines end in more than one way, or a quote is out of place. "
    "Save it again as CSV",
}


@contextmanager
def locating_faults(part: Part) -> Iterator[None]:
    """If the block fails and the file is at fault, raises where. Any other failure stands."""
    try:
        yield
    except QueryError, CdmError:
        # A session of its own: the failed one is inside a broken transaction.
        with DuckDb() as db:
            for file in part.members or [part]:
                if fault := _first_fault(db, file):
                    raise InputError(f"{file.source.name}{fault}.") from None
        raise


def _first_fault(db: DuckDb, part: Part) -> str | None:
    try:
        found = db.connection.execute(part.sql(db, "first_fault")).fetchall()
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except _READER_ERRORS as error:
        return _malformed(part, str(error))
    if not found:
        return None
    [(record, position)] = found
    where = f", row {record}"
    if part.csv:
        where = f", line {part.csv.line_of(record, quoting=part.quoting, blanks_count=False)}"
    if position < 0:
        return f"{where}: it does not have {part.width} fields. Check that the file is whole"
    field = part.fields[position]
    return f"{where}, column {field.name}: the value {_expected(field)}"


def _expected(field: Field) -> str:
    if field.type == pa.string():
        return _EXPECTED["text"]
    return _EXPECTED.get(field.conversion, _EXPECTED["number"])


def _malformed(part: Part, message: str) -> str:
    causes = (cause for sign, cause in _MALFORMED.items() if sign in message)
    cause = next(causes, "it is damaged or cut short. Export it again").format(width=part.width)
    counted = re.search(r"CSV Error on Line: (\d+)", message)
    if not (part.csv and counted):
        return f": {cause}"
    # DuckDB counts a text of several lines as one.
    record = int(counted[1]) - part.csv.skip
    return f", line {part.csv.line_of(record, quoting=part.quoting, blanks_count=True)}: {cause}"
