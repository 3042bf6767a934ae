"""The files in a folder or zip."""

import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from omop_ensemble.errors import InputError
from omop_ensemble.files import scratch_folder

MAX_FILES = 100_000
# CDM tables pack about 5 to 30 times. The ratio is judged only past a harmless size.
MAX_EXPANSION = 200
_HARMLESS_BYTES = 50 * 2**20
_DATA_SUFFIX = re.compile(r"(\.(snappy|gz|zstd))?\.(parquet|pq)$|\.(csv|tsv|txt)(\.gz)?$")


@dataclass(frozen=True)
class SourceFile:
    name: PurePosixPath  # inside the source, as the user knows it
    path: Path  # where it can be read

    @property
    def stem(self) -> str:
        return _DATA_SUFFIX.sub("", self.name.name.lower())

    @property
    def is_data(self) -> bool:
        return self.stem != self.name.name.lower()

    @property
    def is_parquet(self) -> bool:
        return self.name.suffix.lower() in {".parquet", ".pq"}

    @property
    def is_gzip(self) -> bool:
        return self.name.suffix.lower() == ".gz"


def holds_files(path: Path) -> bool:
    """True for a folder or zip, as opposed to a database file."""
    return path.is_dir() or is_zip(path)


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and not path.is_dir()


@contextmanager
def source_files(source: Path) -> Iterator[list[SourceFile]]:
    """A zip is unpacked into a private temporary folder, for as long as this is open."""
    with scratch_folder() as folder:
        try:
            files = _unpacked(source, Path(folder)) if is_zip(source) else _listed(source)
            for file in files:
                if file.is_data and file.is_gzip:
                    _check_gzip(file)
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"Cannot read {source}: {error}") from None
        yield sorted(files, key=lambda file: file.name)


def _listed(source: Path) -> list[SourceFile]:
    if source.is_file():
        return [SourceFile(PurePosixPath(source.name), source)]
    files, pending = [], [source]
    while pending:  # not rglob, which passes over linked and unreadable folders without a word
        for path in pending.pop().iterdir():
            name = PurePosixPath(path.relative_to(source).as_posix())
            if _is_clutter(name):
                continue
            if path.is_dir():
                pending.append(path)
            else:
                files.append(SourceFile(name, path))
        _check_count(source, len(files) + len(pending))
    return files


def _unpacked(source: Path, folder: Path) -> list[SourceFile]:
    files = []
    with zipfile.ZipFile(source) as archive:
        members = archive.infolist()
        _check_count(source, len(members))
        # zipfile never gives more bytes than a member declares.
        size = sum(member.file_size for member in members)
        if size > max(_HARMLESS_BYTES, MAX_EXPANSION * source.stat().st_size):
            raise _expands_too_far(source)
        if size > shutil.disk_usage(folder).free:
            raise InputError(
                f"{source} unpacks to {size / 1e9:.1f} GB, more than the temporary folder has. "
                "Set TMPDIR to a larger disk, or unpack it and give the folder."
            )
        for number, member in enumerate(members):
            # Numbered, so that no name in the zip decides where anything is written.
            file = SourceFile(
                PurePosixPath(member.filename.replace("\\", "/")), folder / str(number)
            )
            if member.is_dir() or _is_clutter(file.name):
                continue
            files.append(file)
            if file.is_data:
                with archive.open(member) as packed, file.path.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked, 2**20)
    return files


def _is_clutter(name: PurePosixPath) -> bool:
    """What macOS, Office and Spark leave beside the data."""
    if "_delta_log" in name.parts:
        raise InputError(
            f"{name}: a Delta table's folder also holds deleted rows. Export it as plain Parquet."
        )
    spark = ("_SUCCESS", "_temporary", "_committed", "_started", "_metadata", "_common_metadata")
    clutter = (".", "~$", "__MACOSX", *spark)
    return any(part.startswith(clutter) and part != ".." for part in name.parts)


def _check_count(source: Path, count: int) -> None:
    if count > MAX_FILES:
        raise InputError(f"{source} holds more than {MAX_FILES:,} files. Give the CDM's alone.")


def _check_gzip(file: SourceFile) -> None:
    with file.path.open("rb") as packed:
        start = packed.read(_HARMLESS_BYTES // MAX_EXPANSION)
    try:
        unpacked = zlib.decompressobj(wbits=31).decompress(start, _HARMLESS_BYTES)
    except zlib.error:
        raise InputError(f"{file.name} is damaged, or is not gzip. Export it again.") from None
    if len(unpacked) == _HARMLESS_BYTES:
        raise _expands_too_far(file.name)


def _expands_too_far(name: Path | PurePosixPath) -> InputError:
    return InputError(
        f"{name} unpacks to more than {MAX_EXPANSION} times its size, which no CDM does. "
        "If you trust it, unpack it and give the folder."
    )
