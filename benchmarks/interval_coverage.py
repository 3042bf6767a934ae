"""Simulated studies with a known truth: do intervals cover it, and is the verdict honest?

Run with `python -m benchmarks.interval_coverage`. Exits 1 if a target is missed.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from omop_ensemble.data import Floats, ModelInfo, Predictions
from omop_ensemble.evaluate.decisions import decide
from omop_ensemble.evaluate.metrics import Scored
from omop_ensemble.evaluate.sample import Sample
from omop_ensemble.evaluate.verdict import verdict
from omop_ensemble.study.evaluation import EvaluationSettings

STUDIES = 2000
COVERAGE = (0.93, 0.97)
FALSE_GAINS = 0.05
BETWEEN_MODELS = 0.7  # the correlation of two models' noise
WITHIN_PERSON = 0.7  # the correlation between a person's entries
SETTINGS = EvaluationSettings()
WEAK = ("weak_1", "weak_2", "weak_3")
MODELS = (
    *(ModelInfo(name, "simulated", None, name) for name in ("strong", *WEAK)),
    *(ModelInfo(f"mean_{name}", "mean", None, "mean", ("strong", name)) for name in WEAK),
)


@dataclass(frozen=True)
class Design:
    persons: int  # in the test set; the training set has four times as many
    prevalence: float
    auroc: float
    most_entries: int = 1


DESIGNS = (
    Design(100, 0.20, 0.65),
    Design(200, 0.05, 0.75),
    Design(300, 0.15, 0.50),
    Design(300, 0.15, 0.75),
    Design(650, 0.04, 0.85),
    Design(500, 0.10, 0.95),
    Design(200, 0.15, 0.75, most_entries=6),
)


def simulate(
    design: Design, persons: int, random: np.random.Generator
) -> tuple[Predictions, Sample]:
    """Normal scores. Each mean of the strong model and a weak one has the strong one's AUROC."""
    person = np.repeat(np.arange(persons), random.integers(1, design.most_entries + 1, persons))

    def noise(columns: int) -> Floats:
        shared = random.normal(size=(persons, columns))[person]
        own = random.normal(size=shared.shape)
        return np.sqrt(WITHIN_PERSON) * shared + np.sqrt(1 - WITHIN_PERSON) * own

    is_case = noise(1)[:, 0] < ndtri(design.prevalence)
    strong = np.sqrt(2) * ndtri(design.auroc)
    weak = strong * (np.sqrt(2 + 2 * BETWEEN_MODELS) - 1)
    base = np.sqrt(BETWEEN_MODELS) * noise(1) + np.sqrt(1 - BETWEEN_MODELS) * noise(1 + len(WEAK))
    base += np.outer(is_case, [strong] + [weak] * len(WEAK))
    scores = np.column_stack([base, (base[:, :1] + base[:, 1:]) / 2])
    return Predictions(MODELS, expit(scores)), Sample.of(is_case, person)


def run_study(design: Design, seed: int) -> dict[str, bool]:
    random = np.random.default_rng(seed)
    out_of_fold, training = simulate(design, 4 * design.persons, random)
    # The strong model is the best by construction; a weak one would be truly beaten.
    decisions = decide(out_of_fold, training.is_case, SETTINGS, balanced=False).keeping(
        model.name for model in MODELS if model.name not in WEAK
    )
    predictions, sample = simulate(design, design.persons, random)
    bootstrapped = Scored.of(predictions, sample, SETTINGS.bootstrap, seed)
    intervals = {
        "bootstrap": bootstrapped.area("strong", "auroc"),
        "delong": Scored.of(predictions, sample, 0, seed).area("strong", "auroc"),
    }
    covered = {name: ci.ci_low <= design.auroc <= ci.ci_high for name, ci in intervals.items()}
    replicates = bootstrapped.replicates.get("strong", {"auroc": np.full(1, np.nan)})["auroc"]
    low, high = np.quantile(replicates, [0.025, 0.975])
    judged = verdict(bootstrapped, decisions, "test")
    return covered | {
        "percentile (not used)": low <= design.auroc <= high,
        "difference": judged["ci_low"] <= 0 <= judged["ci_high"],
        "false gain": judged["finding"] == "better",
    }


def main() -> int:
    rows = []
    for number, design in enumerate(DESIGNS):
        seeds = range(number * STUDIES, (number + 1) * STUDIES)
        rates = pd.DataFrame(run_study(design, seed) for seed in seeds).mean()
        covers = rates[["bootstrap", "delong"]].between(*COVERAGE).all()
        met = covers and rates["false gain"] <= FALSE_GAINS
        rows.append(vars(design) | rates.to_dict() | {"met": met})
    table = pd.DataFrame(rows)
    print(f"Shares of {STUDIES} studies a row; an interval that is not given counts as a miss.")
    print(table.to_string(index=False, float_format="{:.3f}".format))
    return 0 if table["met"].all() else 1


if __name__ == "__main__":
    sys.exit(main())
