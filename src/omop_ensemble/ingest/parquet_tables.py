"""Which files of a Parquet folder make up each table, for an engine that reads them itself."""

from collections.abc import Callable
from pathlib import Path

from omop_ensemble.db.duck import DuckDb
from omop_ensemble.errors import InputError
from omop_ensemble.ingest.files import _planned
from omop_ensemble.ingest.sources import source_files


def parquet_tables(
    folder: Path, on_note: Callable[[str], None]
) -> dict[str, tuple[Path, list[Path]]]:
    """For each table, the folder in which any partitions lie, and its files."""
    with source_files(folder.resolve()) as files, DuckDb() as reader:
        plan = _planned(reader, folder, files)
    tables = {}
    for name, parts in plan.tables.items():
        if parts[0].csv:
            raise InputError(
                f"Spark reads Parquet, and {parts[0].source.name} is text. "
                "Export it as Parquet, or leave out --engine."
            )
        paths = [part.source.path for part in parts]
        tables[name] = next(above for above in paths[0].parents if "=" not in above.name), paths
    for note in plan.notes:
        on_note(note)
    return tables
