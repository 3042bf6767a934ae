"""scikit-learn's `ExtraTreesClassifier`."""

from sklearn.ensemble import ExtraTreesClassifier

from omop_ensemble.learn.algorithms.base import Algorithm

ALGORITHM = Algorithm(
    ExtraTreesClassifier, lambda rows: {"n_estimators": [100]}, needs_calibration=True
)
