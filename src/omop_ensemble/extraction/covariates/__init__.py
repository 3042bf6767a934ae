"""From a study's covariate groups to a sparse matrix.

plan lists the analyses; site drops or refuses those that the CDM cannot serve; queries gives each
one's SQL; screening vets the covariates found; ids and names describe them; matrix joins them.
"""

from omop_ensemble.extraction.covariates.extraction import check_covariates, extract_covariates

__all__ = ["check_covariates", "extract_covariates"]
