"""Riley's criteria for the smallest sample on which to develop a model of a binary outcome.

Riley and others, Statistics in Medicine 2019; 38: 1276.
"""

from dataclasses import dataclass
from math import ceil, floor, log

SHRINKAGE = 0.9
OPTIMISM = 0.05  # in Nagelkerke's R squared
MARGIN = 0.05  # of the overall risk's 95% interval
ASSUMED_NAGELKERKE = 0.15  # the authors' advice where nothing is known of the model


@dataclass(frozen=True)
class SampleSize:
    """The entries that each criterion needs."""

    for_shrinkage: int
    for_optimism: int
    for_overall_risk: int
    prevalence: float
    entries_per_parameter: float

    @property
    def entries(self) -> int:
        return max(self.for_shrinkage, self.for_optimism, self.for_overall_risk)

    @property
    def outcomes(self) -> int:
        return ceil(self.entries * self.prevalence)

    def parameters_supported(self, entries: int) -> int:
        """How many candidate parameters a sample of this size can bear."""
        return floor(entries / self.entries_per_parameter) * (entries >= self.for_overall_risk)


def required_sample_size(
    prevalence: float, parameters: int, r_squared: float | None = None
) -> SampleSize:
    """`r_squared` is the Cox-Snell value expected of the model."""
    if not 0 < prevalence < 1:
        raise ValueError("the prevalence must lie between 0 and 1")
    largest = 1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2
    expected = ASSUMED_NAGELKERKE * largest if r_squared is None else r_squared
    if not 0 < expected < (1 - OPTIMISM) * largest:
        raise ValueError(f"R squared must lie between 0 and {(1 - OPTIMISM) * largest:.3f}")
    for_shrinkage, for_optimism = (
        1 / ((shrinkage - 1) * log(1 - expected / shrinkage))
        for shrinkage in (SHRINKAGE, expected / (expected + OPTIMISM * largest))
    )
    return SampleSize(
        for_shrinkage=ceil(parameters * for_shrinkage),
        for_optimism=ceil(parameters * for_optimism),
        for_overall_risk=ceil((1.96 / MARGIN) ** 2 * prevalence * (1 - prevalence)),
        prevalence=prevalence,
        entries_per_parameter=max(for_shrinkage, for_optimism),
    )
