"""The peer of a whole opioid study: its five all-covariate models with scikit-learn and XGBoost.

It starts from extracted files, searches no penalty, and gives no interval, ensemble or report.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.naive_bayes import BernoulliNB
from sklearn.preprocessing import MaxAbsScaler
from xgboost import XGBClassifier

from benchmarks.harness import read_matrix

CORES = 2


def main(folder):
    X, X_test, y, y_test = train_test_split(*read_matrix(folder), test_size=0.2, random_state=1)
    frequent = np.flatnonzero(X.getnnz(axis=0) >= 0.001 * X.shape[0])
    scaler = MaxAbsScaler().fit(X[:, frequent])
    X, X_test = scaler.transform(X[:, frequent]), scaler.transform(X_test[:, frequent])
    for model in (
        LogisticRegression(l1_ratio=1, alpha=20, solver="liblinear"),
        RandomForestClassifier(500, max_depth=17, n_jobs=CORES),
        XGBClassifier(n_estimators=300, max_depth=4, learning_rate=0.1, n_jobs=CORES),
        AdaBoostClassifier(n_estimators=50),
        BernoulliNB(),
    ):
        folds_at_once = 1 if model.get_params().get("n_jobs") else CORES
        cross_val_predict(model, X, y, cv=5, method="predict_proba", n_jobs=folds_at_once)
        risks = model.fit(X, y).predict_proba(X_test)[:, 1]
        print(type(model).__name__, roc_auc_score(y_test, risks))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
