"""Watching a model meet new patients: what the site lacks, and what has shifted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from omop_ensemble.data import Floats
from omop_ensemble.errors import DataError, first_few
from omop_ensemble.evaluate.shift import (
    Moments,
    band_counts,
    stability_index,
    standardised_difference,
)
from omop_ensemble.evaluate.tables import SHIFT_TABLES
from omop_ensemble.extraction.coverage import demographic_analyses, unrecorded
from omop_ensemble.extraction.events import Events
from omop_ensemble.extraction.vocabulary import concept_names
from omop_ensemble.learn.features import fenced
from omop_ensemble.model_file.model import TrainedModel

_SURELY_SEEN = 10  # a covariate that this many entries should have is not absent by chance
_IMPLAUSIBLE_WIDTHS = 10
_FIRST_LOCAL_ID = 2_000_000_000  # the CDM leaves these ids to each site
_NAMED = 5


@dataclass(frozen=True)
class Sums:
    """All that is kept of a batch of entries."""

    moments: Moments
    bands: Floats
    risk: float
    implausible: Floats  # by covariate, the values far beyond its fences

    @classmethod
    def of(cls, model: TrainedModel, aligned: csr_array, risks: Floats) -> Self:
        low, high = (model.covariates[end].to_numpy(np.float32) for end in ("lowest", "highest"))
        margin = _IMPLAUSIBLE_WIDTHS * (high - low)
        is_far = fenced(aligned, low - margin, high + margin) != aligned.data
        implausible = np.bincount(aligned.indices[is_far], minlength=len(low)).astype(np.float64)
        return cls(Moments.of(aligned), band_counts(risks, _cuts(model)), risks.sum(), implausible)


def _cuts(model: TrainedModel) -> Floats:
    return np.array(model.origin.risks.cuts if model.origin.risks else ())


class Shift:
    """Takes the entries in batches, and keeps only sums."""

    def __init__(self, model: TrainedModel, covariate_ids: np.ndarray) -> None:
        """`covariate_ids` are those of the model's that are extracted."""
        self.model = model
        self._is_extracted = model.covariates["covariate_id"].isin(covariate_ids)
        self._moments = Moments(0, np.zeros((3, len(model.covariates))))
        self._bands, self._risk_sum = np.zeros(len(_cuts(model)) + 1), 0.0
        self._implausible = np.zeros(len(model.covariates))

    def add(self, aligned: csr_array, risks: Floats) -> None:
        self.include(Sums.of(self.model, aligned, risks))

    def include(self, sums: Sums) -> None:
        self._moments += sums.moments
        self._bands += sums.bands
        self._risk_sum += sums.risk
        self._implausible += sums.implausible

    def tables(self, events: Events) -> dict[str, pd.DataFrame]:
        """Also notes what the site lacks, and refuses a site that lacks too much."""
        entries, profile = self._moments.entries, self.model.origin.risks
        if not entries:
            return {name: schema.empty_table().to_pandas() for name, schema in SHIFT_TABLES.items()}
        risks = {
            "model": self.model.decisions.recommended,
            "entries": entries,
            "training_mean_risk": profile.mean if profile else np.nan,
            "mean_risk": self._risk_sum / entries,
            "stability_index": (
                stability_index(np.array(profile.counts), self._bands) if profile else np.nan
            ),
        }
        return {"covariate_shift": self._covariates(events), "risk_shift": pd.DataFrame([risks])}

    def _covariates(self, events: Events) -> pd.DataFrame:
        study, training = self.model.study_file.study, self.model.covariates[self._is_extracted]
        now = self._moments.summary(self.model.covariates)[self._is_extracted]
        is_absent = now["entries"] == 0
        is_missed = is_absent & (training["prevalence"] * self._moments.entries >= _SURELY_SEEN)
        never = unrecorded(events, study, training[is_absent & ~is_missed])
        table = training.assign(
            **now[["entries", "prevalence", "mean"]],
            is_lacking=is_missed | training["covariate_id"].isin(never),
            training_prevalence=training["prevalence"],
            training_mean=training["mean"],
            standardised_difference=standardised_difference(now, training),
        )
        is_clinical = ~table["analysis_id"].isin(demographic_analyses(study))
        _judge(table, is_clinical, events.notes.append)
        _refuse_other_local_concepts(events, table[~is_absent])
        if total := int(self._implausible.sum()):
            events.notes.append(
                f"{total:,} values lie so far from training's that they may be codes or other "
                "units. They count as the nearest plausible value, so check these patients' "
                f"risks: {_named(self.model.covariates[self._implausible > 0])}."
            )
        return table[SHIFT_TABLES["covariate_shift"].names].reset_index(drop=True)


def _named(covariates: pd.DataFrame) -> str:
    return first_few(covariates["covariate_name"], _NAMED, "; ")


def _refuse_other_local_concepts(events: Events, found: pd.DataFrame) -> None:
    local = found[found["concept_id"] >= _FIRST_LOCAL_ID]
    here = concept_names(events.cdm, local["concept_id"])
    for concept, there in zip(local["concept_id"], local["covariate_name"], strict=True):
        unnamed = f"concept {concept}"
        both_named = here[concept] != unnamed and unnamed not in there
        if both_named and here[concept].lower() not in there.lower():
            raise DataError(
                f"The local concept {concept} is '{here[concept]}' here, but the model learnt "
                f"it as '{there}'. Train on standard concepts, or at this site."
            )


def _judge(table: pd.DataFrame, is_clinical: pd.Series, note: Callable[[str], None]) -> None:
    lacking = table[table["is_lacking"]].sort_values("weight", ascending=False)
    if lacking.empty:
        return
    names = _named(lacking)
    summary = (
        f"The site lacks {len(lacking):,} of the model's {len(table):,} covariates, which carry "
        f"{lacking['weight'].sum():.0%} of its weight: {names}."
    )
    has_only_demographics = table["is_lacking"][is_clinical].all() and lacking["weight"].sum() > 0.5
    if len(lacking) == len(table) or has_only_demographics:
        raise DataError(
            f"{summary} Its risks would mean nothing here. Check that the CDM uses the same "
            "standard concepts, or train at this site."
        )
    note(summary)
