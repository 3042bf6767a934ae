import pyarrow as pa
import pyarrow.parquet
import pytest

from omop_ensemble.errors import InputError
from omop_ensemble.ingest import open_files


class Export:
    """A folder of files, written by a test and read as `--cdm` reads it."""

    def __init__(self, folder):
        self.folder = folder
        self.notes = []

    def write(self, files):
        """Text and bytes are written as they are; a dict of columns as Parquet."""
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, dict):
                pyarrow.parquet.write_table(pa.table(content), path)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self.folder

    def rows(self, files, sql):
        with open_files(self.write(files), 1, self.notes.append) as db:
            return db.rows(sql)

    def refusal(self, files):
        with pytest.raises(InputError) as caught:
            self.rows(files, "SELECT 1")
        return str(caught.value)


@pytest.fixture
def export(tmp_path):
    return Export(tmp_path / "export [1] it's")
