"""The one place that runs SQL, and what a CDM looks like."""
