"""Reports, figures and exports. They are made from a run's stored tables, never from patients."""

from omop_ensemble.reporting.page import write_report

__all__ = ["write_report"]
