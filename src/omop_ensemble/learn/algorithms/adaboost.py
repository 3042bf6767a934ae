"""scikit-learn's `AdaBoostClassifier`."""

from sklearn.ensemble import AdaBoostClassifier

from omop_ensemble.learn.algorithms.base import Algorithm

ALGORITHM = Algorithm(
    AdaBoostClassifier, lambda rows: {"n_estimators": [100]}, needs_calibration=True
)
