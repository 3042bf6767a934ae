"""CSV and Parquet files, or Arrow tables, into a CDM."""

from omop_ensemble.ingest.writer import Loaded, Progress, write_cdm

__all__ = ["Loaded", "Progress", "write_cdm"]
