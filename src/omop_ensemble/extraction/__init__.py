"""From a CDM to a population and its covariates."""
