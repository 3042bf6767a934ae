"""Two-class labels and risks, as the learners, selectors and combiners take them."""

from typing import Any

import numpy as np
from scipy.special import xlogy
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets

from omop_ensemble.data import Floats, Labels


class TwoClasses(ClassifierMixin, BaseEstimator):
    def predict(self, X: Any) -> Any:
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def encode_labels(y: Any) -> tuple[Any, Labels]:
    """The two classes in order, and 1 where `y` is the second."""
    check_classification_targets(y)
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) > 2:
        raise ValueError("Only binary classification is supported.")
    if len(classes) < 2:
        raise ValueError("The labels hold one class; two are needed.")
    return classes, labels.astype(np.int8)


def log_loss(labels: Any, risks: Floats) -> float:
    """The mean negative log-likelihood. scikit-learn's spends most of its time on checks."""
    risks = np.clip(risks, 1e-15, 1 - 1e-15)
    return -float(np.mean(xlogy(labels, risks) + xlogy(1 - labels, 1 - risks)))
