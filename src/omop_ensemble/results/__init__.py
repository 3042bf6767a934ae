"""The results schema: its tables, and writing and reading a run."""
