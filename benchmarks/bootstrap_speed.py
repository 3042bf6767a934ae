"""2,000 stratified bootstrap replicates, ours against R's pROC, in CPU time on one core."""

import subprocess
import time

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.harness import Row
from omop_ensemble.data import ModelInfo, Predictions
from omop_ensemble.evaluate.metrics import Scored
from omop_ensemble.evaluate.sample import Sample

ENTRIES, PREVALENCE, REPLICATES = 8335, 0.146, 2000  # the opioid paper's test set
REPEATS = 3
PROC = f"""
data <- read.csv(file("stdin"))
invisible(loadNamespace("pROC"))
for (score in data[-1]) {{
  seconds <- system.time(interval <- pROC::ci.auc(
    pROC::roc(data$label, score, levels = 0:1, direction = "<"),
    method = "bootstrap", boot.n = {REPLICATES}, boot.stratified = TRUE))
  cat(sum(seconds[1:2]), interval[1], interval[3], "\\n")
}}
"""


def measure(models: int) -> Row:
    """Our time includes the replicates of AUPRC and average precision; pROC's does not."""
    random = np.random.default_rng(0)
    labels = (random.random(ENTRIES) < PREVALENCE).astype(np.int8)
    risks = expit(labels[:, None] + random.normal(size=(ENTRIES, models)) - 2)
    infos = tuple(ModelInfo(f"m{number}", "simulated", None, "m") for number in range(models))
    predictions = Predictions(infos, risks)

    seconds = []
    for _ in range(REPEATS):
        start = time.process_time()
        scored = Scored.of(predictions, Sample.of(labels, np.arange(ENTRIES)), REPLICATES, seed=1)
        ours = [scored.area(name, "auroc")[1:3] for name in predictions.names]
        seconds.append(time.process_time() - start)

    table = pd.DataFrame({"label": labels} | dict(zip(predictions.names, risks.T, strict=True)))
    printed = subprocess.check_output(
        ["Rscript", "-e", PROC], input=table.to_csv(index=False), text=True
    )
    theirs = np.loadtxt(printed.splitlines(), ndmin=2)
    gap = f"intervals' ends within {np.abs(theirs[:, 1:] - ours).max():.4f}"
    return Row(
        "2,000 bootstrap replicates", "pROC", np.median(seconds), theirs[:, 0].sum(), "20", gap
    )


def bootstrap():
    yield measure(models=1)
