"""The peer of the transfusion study: GridSearchCV over its nine models and their full grids.

It takes a library's estimator wherever one has the algorithm, and ours for the other three. It
starts from extracted files, and gives no interval, ensemble or report.
"""

import sys
import warnings
from pathlib import Path

from imblearn.ensemble import RUSBoostClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import read_matrix
from omop_ensemble.learn.algorithms import algorithm_named
from omop_ensemble.learn.algorithms.base import Rows

CORES = 2
# Each library estimator, with its names for our parameters.
LIBRARIES = {
    "logistic": (LogisticRegression(alpha=1e-4), {}),
    "random_forest": (RandomForestClassifier(), {}),
    "bagged_trees": (
        BaggingClassifier(DecisionTreeClassifier()),
        {"min_samples_leaf": "estimator__min_samples_leaf"},
    ),
    "svm": (SVC(), {"gamma_factor": "gamma"}),
    "neural_net": (
        MLPClassifier(activation="logistic", solver="lbfgs", max_iter=100),
        {"hidden_units": "hidden_layer_sizes", "decay": "alpha"},
    ),
    "rusboost": (
        RUSBoostClassifier(DecisionTreeClassifier()),
        {"max_depth": "estimator__max_depth"},
    ),
}


def main(folder):
    warnings.simplefilter("ignore")
    matrix, labels = read_matrix(folder)
    sparse, _, y, _ = train_test_split(
        matrix, labels, test_size=0.2, stratify=labels, random_state=1
    )
    X, cases = sparse.toarray(), int(y.sum())
    balancing = [SMOTE(sampling_strategy={1: 3 * cases}), RandomUnderSampler()]
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=3, random_state=1)
    for name in (*LIBRARIES, "fda", "c50", "sparse_lda"):
        algorithm = algorithm_named(name)
        model, renamed = LIBRARIES.get(name) or (algorithm.estimator(), {})
        grid = dict(algorithm.default_grid(Rows(sparse, y)))
        if name == "svm":
            grid["gamma_factor"] = [factor / X.shape[1] for factor in grid["gamma_factor"]]
        pipeline = make_pipeline(StandardScaler(), *balancing * (name != "rusboost"), model)
        step = pipeline.steps[-1][0]
        grid = {f"{step}__{renamed.get(key, key)}": values for key, values in grid.items()}
        search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=folds, n_jobs=CORES).fit(X, y)
        print(name, search.best_score_, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
