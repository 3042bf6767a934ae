"""CSV and Parquet files, or Arrow tables, into a CDM."""

from omop_ensemble.ingest.files import load_files, open_files
from omop_ensemble.ingest.sources import holds_files
from omop_ensemble.ingest.writer import Loaded, Progress, write_cdm

__all__ = ["Loaded", "Progress", "holds_files", "load_files", "open_files", "write_cdm"]
