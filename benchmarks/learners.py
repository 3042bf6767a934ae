"""Our learners against their peers on the same rows, in CPU time on one core."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.sparse import csr_matrix
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, ParameterGrid, PredefinedSplit
from sklearn.naive_bayes import BernoulliNB
from sklearn.preprocessing import MaxAbsScaler
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

from benchmarks.harness import STUDIES, Row, extracted, read_matrix
from omop_ensemble.data import Floats
from omop_ensemble.learn.algorithms import algorithm_named
from omop_ensemble.learn.algorithms.base import Rows
from omop_ensemble.learn.algorithms.classifier import canonical
from omop_ensemble.learn.binary import log_loss
from omop_ensemble.study.file import read_study

FOLDS = 5
GRID_ROWS = 2400  # to keep the peer's time within reason
PEERS = {
    "random_forest": RandomForestClassifier,
    "naive_bayes": BernoulliNB,
    "adaboost": lambda: AdaBoostClassifier(random_state=0),
    "xgboost": lambda: XGBClassifier(n_jobs=1),
}
ONE_FIT = {"random_forest": "5", "adaboost": "4", "naive_bayes": "", "xgboost": ""}  # targets
GLMNET = """
suppressMessages(library(glmnet))
folder <- commandArgs(TRUE)[1]
read <- function(name, type = "integer") {
  path <- file.path(folder, name)
  readBin(path, type, file.size(path) / 4, size = 4)
}
labels <- read("labels")
folds <- read("folds")
table <- function(name) sparseMatrix(
  j = read(paste0(name, ".j")), p = read(paste0(name, ".p")), index1 = FALSE,
  x = read(paste0(name, ".x"), "double"), dims = read(paste0(name, ".dims")))
train <- table("train")
seconds <- system.time(fit <- cv.glmnet(
  train, labels, family = "binomial", foldid = folds,
  lambda = read("penalties", "double"), standardize = FALSE))
cat(sum(seconds[1:2]), predict(fit, table("test"), s = "lambda.min"))
"""
Timed = tuple[float, Floats]
Trial = dict[str, Any]


def one_fit(name: str, params: dict[str, Any], train: Rows, test: Rows) -> Trial:
    """A fit and its test predictions, with the same settings on both sides."""
    _warm_up(name, train)
    models = algorithm_named(name).estimator(), PEERS[name]()
    if "random_state" in models[0].get_params():
        params = params | {"random_state": 0}
    ours, peer = (_timed(_risks, model.set_params(**params), train, test) for model in models)
    return _compared(f"One fit of {name}", type(models[1]).__name__, ours, peer, test)


def lasso_with_cv(train: Rows, test: Rows) -> Trial:
    """The same problem on the same folds. glmnet is spared the penalties that we stop short of."""
    _warm_up("lasso", train)
    scaler = MaxAbsScaler().fit(train.matrix)  # as a study does
    train, test = (Rows(canonical(scaler.transform(r.matrix)), r.labels) for r in (train, test))
    reached = [point["alpha"] for point, merit in _merits("lasso", train) if merit > -np.inf]
    with TemporaryDirectory() as name:
        np.array(reached, np.float32).tofile(Path(name, "penalties"))
        arrays = {"labels": train.labels, "folds": _folds(train) + 1}
        for side, matrix in {"train": train.matrix, "test": test.matrix}.items():
            matrix.data.astype(np.float32).tofile(Path(name, f"{side}.x"))
            parts = {"j": matrix.indices, "p": matrix.indptr, "dims": matrix.shape}
            arrays |= {f"{side}.{part}": values for part, values in parts.items()}
        for file, values in arrays.items():
            np.asarray(values, np.int32).tofile(Path(name, file))
        Path(name, "peer.R").write_text(GLMNET)
        printed = subprocess.check_output(["Rscript", Path(name, "peer.R"), name], text=True)
    seconds, *risks = map(float, printed.split())
    ours = _timed(_search, "lasso", train, test)
    return _compared("lasso with CV", "cv.glmnet", ours, (seconds, np.array(risks)), test)


def default_grid(name: str, train: Rows, test: Rows) -> Trial:
    """The search over our default grid and the refit, on the same folds."""
    _warm_up(name, train)
    algorithm = algorithm_named(name)
    search = GridSearchCV(
        PEERS[name](),
        dict(algorithm.default_grid(train)),
        scoring="roc_auc" if algorithm.tuned_on == "auroc" else "neg_log_loss",
        cv=PredefinedSplit(_folds(train)),
    )
    ours, peer = _timed(_search, name, train, test), _timed(_risks, search, train, test)
    return _compared(f"{name} default grid", "GridSearchCV", ours, peer, test)


def split(matrix: Any, labels: Any, seed: int = 0) -> tuple[Rows, Rows]:
    """80% and 20% of the rows, on the columns present in 0.1% of the first part."""
    train, test = np.split(
        np.random.default_rng(seed).permutation(len(labels)), [len(labels) * 4 // 5]
    )
    counts = np.bincount(matrix[train].indices, minlength=matrix.shape[1])
    matrix = canonical(matrix[:, np.flatnonzero(counts >= 0.001 * len(train))])
    return Rows(matrix[train], labels[train]), Rows(matrix[test], labels[test])


def _search(name: str, train: Rows, test: Rows) -> Floats:
    best, _ = max(_merits(name, train), key=lambda pair: pair[1])
    return _risks(algorithm_named(name).estimator().set_params(**best), train, test)


def _merits(name: str, train: Rows) -> list[tuple[dict[str, Any], float]]:
    algorithm, folds = algorithm_named(name), _folds(train)
    candidates = list(ParameterGrid(dict(algorithm.default_grid(train))))
    merits = np.zeros(len(candidates))
    for fold in range(FOLDS):
        rest, held = (
            Rows(train.matrix[r], train.labels[r]) for r in (folds != fold, folds == fold)
        )
        grid = algorithm.predict_grid(algorithm.estimator(), candidates, rest, held)
        merits += [_merit(algorithm.tuned_on, held.labels, risks) for risks in grid]
    return list(zip(candidates, merits, strict=True))


def _merit(metric: str, labels: Any, risks: Floats) -> float:
    if np.isnan(risks).any():
        return -np.inf
    return roc_auc_score(labels, risks) if metric == "auroc" else -log_loss(labels, risks)


def _folds(rows: Rows) -> Any:
    """Stratified: the rows are dealt out in order of label."""
    return np.argsort(np.argsort(rows.labels, kind="stable")) % FOLDS


def _risks(model: Any, train: Rows, test: Rows) -> Floats:
    model.fit(csr_matrix(train.matrix), train.labels)
    return model.predict_proba(csr_matrix(test.matrix))[:, 1]


def _warm_up(name: str, rows: Rows) -> None:
    """Compiling happens once per installation, so it is not timed."""
    few = Rows(rows.matrix[:20], np.arange(20, dtype=np.int8) % 2)
    _risks(algorithm_named(name).estimator(), few, few)


def _timed(work: Callable[..., Floats], *arguments: Any) -> Timed:
    with threadpool_limits(1):
        start = time.process_time()
        risks = work(*arguments)
        return time.process_time() - start, risks


def _compared(work: str, peer: str, ours: Timed, theirs: Timed, test: Rows) -> Trial:
    return {
        "work": work,
        "peer": peer,
        "ours": ours[0],
        "theirs": theirs[0],
        "our AUROC": roc_auc_score(test.labels, ours[1]),
        "their AUROC": roc_auc_score(test.labels, theirs[1]),
    }


def _mean_row(trials: list[Trial], target: str) -> Row:
    mean = pd.DataFrame(trials).mean(numeric_only=True)
    accuracy = f"AUROC {mean['our AUROC']:.4f} against {mean['their AUROC']:.4f}"
    return Row(trials[0]["work"], trials[0]["peer"], mean["ours"], mean["theirs"], target, accuracy)


def _over_five_splits(trials_on: Callable[[Rows, Rows], list[Trial]], targets: list[str]):
    data = read_matrix(extracted("opioid"))
    trials = Parallel(2)(delayed(trials_on)(*split(*data, seed)) for seed in range(5))
    for of_one, target in zip(zip(*trials, strict=True), targets, strict=True):
        yield _mean_row(list(of_one), target)


def _study_models(train: Rows, test: Rows) -> list[Trial]:
    settings = read_study(STUDIES / "opioid.yaml").study.models
    fits = (one_fit(name, settings[name].params, train, test) for name in ONE_FIT)
    return [lasso_with_cv(train, test), *fits]


def _grids(train: Rows, test: Rows) -> list[Trial]:
    few = Rows(train.matrix[:GRID_ROWS], train.labels[:GRID_ROWS])
    return [default_grid(name, few, test) for name in ("xgboost", "adaboost")]


def against_libraries():
    """At the paper's size and with the study's settings."""
    return _over_five_splits(_study_models, ["4", *ONE_FIT.values()])


def default_grids():
    return _over_five_splits(_grids, ["3", "3"])
