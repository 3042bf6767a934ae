"""The many made-up codes of routine care: a few common, most rare, and clustered by body system."""

import numpy as np
import pandas as pd

from omop_ensemble.data import Floats, Integers
from omop_ensemble.synthetic.charts import Charts
from omop_ensemble.synthetic.vocabulary import BODY_SYSTEMS, FIRST_ID

SYSTEMS = len(BODY_SYSTEMS)
TAIL_POWER = 1.45  # a code's frequency falls as its rank to this power
ON_TOPIC = 0.6  # share of a visit's codes that come from the body system it is about
UNMAPPED = 0.005  # share of records with concept 0
RISK_DAYS = (-180, 0)
EFFECT_SHARE = 0.15  # of codes, that move the risk


def record_long_tail(charts: Charts) -> Floats:
    """Record codes at every visit, and give each patient's sum of the codes' effects on risk."""
    rng = charts.rng
    visits = pd.concat(charts.visits)
    person, day = visits.person.to_numpy(), visits.day.to_numpy()
    ailing = rng.integers(SYSTEMS, size=(charts.size, 2))
    topic = ailing[person, rng.integers(2, size=len(visits))]
    burden = np.zeros(charts.size)
    for domain, codes in charts.scenario.codes.items():
        at = np.repeat(np.arange(len(visits)), rng.poisson(codes.per_visit * visits.detail))
        size = len(at)
        system = np.where(rng.random(size) < ON_TOPIC, topic[at], rng.integers(SYSTEMS, size=size))
        code = _ranks(rng, codes.count // SYSTEMS, size) * SYSTEMS + system
        mapped = rng.random(size) >= UNMAPPED
        records = pd.DataFrame(
            {
                "person": person[at],
                "concept": np.where(mapped, FIRST_ID[domain] + code, 0),
                "day": day[at],
                "phase": charts.phases(day[at]),
            }
        )
        if domain == "measurement":
            records["value"] = rng.normal(100 + 5 * charts.features["frailty"][person[at]], 15)
            records = records.assign(value=records.value.round(1), low=70.0, high=130.0)
        charts.records[domain].append(records)

        counted = mapped & records.day.between(*RISK_DAYS).to_numpy()
        who, which = np.divmod(pd.unique((person[at] * codes.count + code)[counted]), codes.count)
        burden += np.bincount(who, _effects(domain, codes.count)[which], charts.size)
    return burden


def _ranks(rng: np.random.Generator, count: int, size: int) -> Integers:
    """Draw from 0 to count - 1 by inverting a truncated power law."""
    exponent = 1 - TAIL_POWER
    start, stop = 3.0**exponent, (3.0 + count) ** exponent
    ranks = (start + rng.random(size) * (stop - start)) ** (1 / exponent) - 3
    return ranks.astype(np.int64).clip(0, count - 1)


def _effects(domain: str, count: int) -> Floats:
    """A code's effect is part of the scenario, so it does not depend on the seed."""
    rng = np.random.default_rng(FIRST_ID[domain])
    return rng.normal(0.2, 1, count) * (rng.random(count) < EFFECT_SHARE)
