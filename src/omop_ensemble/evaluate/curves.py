"""The points behind a model's plots."""

import numpy as np
import pandas as pd

from omop_ensemble.data import Floats
from omop_ensemble.evaluate.ranking import Ranking

CURVE_POINTS = 200
# Finer below 1%, where decisions on a rare outcome are made.
DECISION_THRESHOLDS = np.append(np.arange(1, 10) / 1000, np.arange(1, 100) / 100)
HISTOGRAM_BINS = 50
HISTOGRAM_ENDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)


def curve(ranking: Ranking) -> pd.DataFrame:
    """ROC and precision-recall points, evenly spaced along the ROC curve."""
    found, false_alarms = ranking.true_positives, ranking.false_positives
    with np.errstate(invalid="ignore"):
        sensitivity, fallout = found / found[-1], false_alarms / false_alarms[-1]
    points = pd.DataFrame(
        {
            "threshold": ranking.thresholds,
            "true_positives": found,
            "false_positives": false_alarms,
            "sensitivity": sensitivity,
            "specificity": 1 - fallout,
            "ppv": found / (found + false_alarms),
        }
    )
    if len(points) <= CURVE_POINTS:
        return points
    travelled = np.nansum([sensitivity, fallout], axis=0)
    marks = np.linspace(travelled[0], travelled[-1], CURVE_POINTS)
    return points.iloc[np.unique(np.searchsorted(travelled, marks))]


def net_benefit(ranking: Ranking, thresholds: Floats = DECISION_THRESHOLDS) -> pd.DataFrame:
    found, false_alarms = ranking.flagged(thresholds)
    harm, entries = thresholds / (1 - thresholds), len(ranking.step)
    return pd.DataFrame(
        {
            "threshold": thresholds,
            "true_positives": found,
            "false_positives": false_alarms,
            "net_benefit": (found - harm * false_alarms) / entries,
            "treat_all": (ranking.cases.sum() - harm * ranking.non_cases.sum()) / entries,
        }
    )


def risk_histogram(ranking: Ranking) -> pd.DataFrame:
    """Equal bins from zero to a round number."""
    end = next((end for end in HISTOGRAM_ENDS if end >= ranking.scores[0]), ranking.scores[0])
    edges = np.linspace(0, end, HISTOGRAM_BINS + 1).round(12)
    return pd.DataFrame(
        {
            "risk_from": edges[:-1],
            "risk_to": edges[1:],
            "cases": np.histogram(ranking.scores, edges, weights=ranking.cases)[0],
            "non_cases": np.histogram(ranking.scores, edges, weights=ranking.non_cases)[0],
        }
    )
