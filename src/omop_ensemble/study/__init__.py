"""The study file as validated, frozen models."""
