"""What a report may draw on: a run's aggregate tables, and its study."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from omop_ensemble.results.reading import PATIENT_TABLES
from omop_ensemble.results.result import Result
from omop_ensemble.results.rows import Tables
from omop_ensemble.results.schema import TABLES
from omop_ensemble.study.definition import Study
from omop_ensemble.study.file import SourceText, parse_study

SPLIT_NAMES = {
    "cv": "training set",
    "test": "test set",
    "external": "validation set",
    "monitor": "monitored set",
}


@dataclass(frozen=True)
class View:
    run_id: str
    tables: Tables
    study: Study | None  # None unless the run succeeded
    minimum: int | None = None  # in an export, the fewest persons that a count may stand for

    @classmethod
    def of(cls, result: Result) -> Self:
        tables = {name: rows for name, rows in result.tables.items() if name not in PATIENT_TABLES}
        covariates, models = tables["covariate_summary"], tables["model"]
        direction = np.sign(covariates["standardised_difference"])
        tables["covariate_summary"] = covariates.assign(direction=direction)
        distinct_risks = models["model"].map(tables["curve"]["model"].value_counts())
        tables["model"] = models.assign(is_constant=distinct_risks == 1)
        succeeded = tables["run"]["status"].item() == "succeeded"
        return cls(result.run_id, tables, _stored_study(tables) if succeeded else None)

    def __getitem__(self, name: str) -> pd.DataFrame:
        """A table with all of its columns; what is absent or withheld is missing."""
        return self.result.tables[name].copy(deep=False)

    @cached_property
    def result(self) -> Result:
        tables = {}
        for name in TABLES.keys() - PATIENT_TABLES:
            rows = self.tables.get(name)
            blank = TABLES[name].empty_table().to_pandas(date_as_object=False)
            if rows is not None:
                absent = blank.columns.difference(rows.columns)
                blank = pd.concat([rows, blank[absent].reindex(rows.index)], axis=1)
            tables[name] = blank
        return Result(self.run_id, tables)

    @cached_property
    def run(self) -> pd.Series[Any]:
        return self["run"].iloc[0]

    @property
    def plan(self) -> Study:
        assert self.study is not None
        return self.study

    @cached_property
    def split(self) -> str:
        """The split on which this kind of run judges its models."""
        return {"validate": "external", "score": "monitor"}.get(self.run["kind"], "test")

    @property
    def split_name(self) -> str:
        return SPLIT_NAMES[self.split]

    def held_out(self, name: str, split: str | None = None) -> pd.DataFrame:
        rows = self[name]
        return rows[rows["split"] == (split or self.split)]

    def size(self, split: str) -> pd.Series[Any] | None:
        """The entries, persons and cases of a split."""
        rows = self["subgroup"]
        rows = rows[(rows["split"] == split) & (rows["subgroup"] == "all")]
        return rows.iloc[0] if len(rows) else None

    @cached_property
    def models(self) -> pd.DataFrame:
        return self["model"].set_index("model")

    @cached_property
    def recommended(self) -> str:
        return self.result.recommended

    @cached_property
    def verdict(self) -> pd.Series[Any] | None:
        rows = self.held_out("verdict")
        return rows.iloc[0] if len(rows) else None

    @cached_property
    def contenders(self) -> list[str]:
        """The recommended model, then its rival in the verdict."""
        rivals = (
            [] if self.verdict is None else self.verdict[["best_base", "best_ensemble"]].dropna()
        )
        return list(dict.fromkeys([self.recommended, *rivals]))

    def metric(self, name: str, split: str | None = None) -> pd.DataFrame:
        """value, ci_low and ci_high by model."""
        return self.result.metric(name, split or self.split)

    def members(self, model: str) -> pd.DataFrame:
        rows = self["ensemble_member"]
        return rows[rows["model"] == model]

    @cached_property
    def frozen_thresholds(self) -> pd.DataFrame:
        """One row for each model and threshold rule."""
        rows = self.held_out("threshold_metric").drop_duplicates(["model", "rule"])
        return rows.sort_values("position", kind="stable")

    @cached_property
    def operating_points(self) -> pd.DataFrame:
        """Each threshold that the reader can move to, with whom it flags."""
        columns = ["model", "threshold", "true_positives", "false_positives"]
        grid = self.held_out("net_benefit")[columns]
        grid = grid[grid["true_positives"] + grid["false_positives"] > 0]
        points = pd.concat([self.frozen_thresholds[[*columns, "rule", "position"]], grid])
        points = points.dropna(subset=columns).drop_duplicates(["model", "threshold"])
        return points.sort_values(["model", "threshold"], ignore_index=True)


def _stored_study(tables: Tables) -> Study:
    """The study as it ran, on the site's own cohorts where it was given some."""
    linked, own = (
        dict(tables[name][["name", "content"]].itertuples(index=False))
        for name in ("study_file", "cohorts_file")
    )
    stored = parse_study(tables["run"]["study_text"].item(), "the stored study", linked.__getitem__)
    return (
        stored.with_cohorts(SourceText("the stored cohorts", own[""], own)) if own else stored
    ).study
