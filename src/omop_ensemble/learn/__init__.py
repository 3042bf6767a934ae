"""From covariates and labels to fitted base models and ensembles."""
