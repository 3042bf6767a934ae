"""scikit-learn's `RandomForestClassifier`."""

from sklearn.ensemble import RandomForestClassifier

from omop_ensemble.learn.algorithms.base import Algorithm

ALGORITHM = Algorithm(
    RandomForestClassifier, lambda rows: {"n_estimators": [100]}, needs_calibration=True
)
