"""From what the user typed to an open database."""

import re
from pathlib import Path

lazy from sqlalchemy import URL, make_url
lazy from sqlalchemy.exc import ArgumentError

from omop_ensemble.db.base import Database
from omop_ensemble.errors import InputError
lazy from omop_ensemble.db.duck import DuckDb
lazy from omop_ensemble.db.postgres import Postgres
lazy from omop_ensemble.db.spark import Spark
lazy from omop_ensemble.db.spark_session import own_session, remote_session

Address = str | Path
RUNNING_SPARK = "spark:"  # the catalog of the Spark session that this process has
_EXAMPLE = "postgresql://user@host:5432/database"


def local_path(address: Address) -> Path | None:
    """The file or folder that `address` names; None for a server."""
    text = str(address)
    if text.startswith("duckdb:///"):
        return Path(text.removeprefix("duckdb:///")).expanduser()
    # A mistyped URL must not be echoed as a path that does not exist: it may hold a password.
    looks_remote = ":" in text[2:] or "password=" in text
    return None if looks_remote and not Path(text).exists() else Path(text).expanduser()


def is_spark(address: Address) -> bool:
    return address == RUNNING_SPARK or str(address).startswith("sc://")


def label_of(address: Address) -> str:
    """Says where `address` is, without a user, password or option."""
    if path := local_path(address):
        return path.name
    if is_spark(address):
        server = re.split("[/;?]", str(address).removeprefix("sc://"))[0].rpartition("@")[2]
        return "Spark" if address == RUNNING_SPARK else f"Spark on {server}"
    url = _postgres_url(str(address))
    return f"{url.database or 'the default database'} on {url.host or 'the default host'}"


def open_database(
    address: Address, *, writable: bool = False, threads: int | None = None
) -> Database:
    """`address` is a SQLAlchemy or Spark Connect URL, or the path of a DuckDB file."""
    if path := local_path(address):
        return DuckDb(path, writable=writable, threads=threads)
    if is_spark(address):
        label = label_of(address)
        if address == RUNNING_SPARK:
            return Spark(own_session(threads, may_start=False), label)
        return Spark(remote_session(str(address), label), label)
    return Postgres(_postgres_url(str(address)))


def _postgres_url(text: str) -> URL:
    try:
        url = make_url(text)
    except ArgumentError, ValueError:
        raise InputError(f"The database is neither a file nor a URL such as {_EXAMPLE}.") from None
    if url.get_backend_name() not in {"postgresql", "postgres"}:
        raise InputError(
            f"'{url.get_backend_name()}' is not a supported database. "
            f"Give a DuckDB file or a URL such as {_EXAMPLE}."
        )
    if text.count("@") > 1:  # part of the password would be taken for the host, and shown
        raise InputError("The URL holds more than one @. In a name or password, write it as %40.")
    return url
