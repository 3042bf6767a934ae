"""Cohorts made with OHDSI's tools: ATLAS definitions and their SQL."""
