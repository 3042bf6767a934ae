"""Spark's tables. A site can have thousands, so each is described only if asked for."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from omop_ensemble.db.base import Catalog, StoredColumn, StoredTable
from omop_ensemble.db.spark_errors import explained

ParquetTables = Mapping[str, tuple[Path, Sequence[Path]]]  # each has a folder, and files in it


def quoted(*names: str) -> str:
    return ".".join("`" + name.replace("`", "``") + "`" for name in names)


def catalog_of_files(session: Any, tables: ParquetTables) -> Catalog:
    def opened(name: str) -> StoredTable:
        folder, files = tables[name]
        paths = ["file:" + re.sub(r"[][*?{}\\]", r"\\\g<0>", str(file)) for file in files]
        reader = session.read.options(basePath=f"file:{folder}", mergeSchema=True)
        view = quoted(f"oe_file_{name}")
        with explained(f"-- reading the files of {name}"):
            reader.parquet(*paths).createOrReplaceTempView(view)
        return _described(session, view)

    return {"main": _OnDemand({name: partial(opened, name) for name in tables})}


def current_catalog(session: Any) -> Catalog:
    names = [name.strip("`") for (name,) in _shown(session, "SCHEMAS")]
    return _OnDemand({name: partial(_tables_in, session, name) for name in names})


def _tables_in(session: Any, schema: str) -> Mapping[str, StoredTable]:
    return _OnDemand(
        {
            name.lower(): partial(_described, session, quoted(schema, name))
            for _, name, is_temporary in _shown(session, f"TABLES IN {quoted(schema)}")
            if not is_temporary
        }
    )


def _shown(session: Any, what: str) -> list[Any]:
    with explained(sql := f"SHOW {what}"):
        return session.sql(sql).collect()


def _described(session: Any, table: str) -> StoredTable:
    with explained(f"DESCRIBE {table}"):
        types = session.table(table).dtypes
    columns = {name.lower(): StoredColumn(quoted(name), kind.upper()) for name, kind in types}
    return StoredTable(table, columns)


class _OnDemand[T](Mapping[str, T]):
    def __init__(self, makers: Mapping[str, Callable[[], T]]) -> None:
        self._makers = {name: cache(make) for name, make in makers.items()}

    def __getitem__(self, name: str) -> T:
        return self._makers[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)
