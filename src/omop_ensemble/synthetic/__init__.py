"""Seeded, made-up patients in a valid CDM 5.4, with a known true risk."""

from omop_ensemble.synthetic.generator import SyntheticCdm, generate
from omop_ensemble.synthetic.scenario import SCENARIOS, load_scenario

__all__ = ["SCENARIOS", "SyntheticCdm", "generate", "load_scenario"]
