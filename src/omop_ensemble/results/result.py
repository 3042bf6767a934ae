"""A run's results in memory."""

from dataclasses import dataclass

import pandas as pd

from omop_ensemble.results.rows import Tables


@dataclass(frozen=True, repr=False)
class Result:
    """`tables` holds the run's rows of each results table, by its name without the prefix."""

    run_id: str
    tables: Tables

    def __repr__(self) -> str:
        return f"<Result of run {self.run_id}, with the tables {', '.join(self.tables)}>"

    @property
    def attrition(self) -> pd.DataFrame:
        return self.tables["attrition"]

    @property
    def models(self) -> pd.DataFrame:
        return self.tables["model"]

    @property
    def metrics(self) -> pd.DataFrame:
        return self.tables["metric"]

    @property
    def predictions(self) -> pd.DataFrame:
        return self.tables["prediction"]

    @property
    def notes(self) -> list[str]:
        return list(self.tables["note"]["note"])

    @property
    def recommended(self) -> str:
        return self.models.loc[self.models["recommended"], "model"].item()

    @property
    def verdict(self) -> str:
        """Empty for a scoring run that has no outcomes to judge by yet."""
        return " ".join(self.tables["verdict"]["sentence"])

    def metric(self, name: str, split: str | None = None) -> pd.DataFrame:
        """value, ci_low and ci_high by model, over all patients; by default, the held-out ones."""
        split = split or next(iter(self.tables["verdict"]["split"]), "test")
        rows = self.metrics.set_index("model")
        chosen = (rows["metric"] == name) & (rows["split"] == split) & (rows["subgroup"] == "all")
        return rows.loc[chosen, ["value", "ci_low", "ci_high"]].reindex(self.models["model"])

    def model_grid(self) -> pd.DataFrame:
        """Model names, as the opioid paper lays them out: algorithms by feature sets, with the
        ensembles across feature sets in the last columns and the others in the last rows."""
        models = self.models.set_index("model")
        members = self.tables["ensemble_member"].join(models["family"], on="member")
        families = members.groupby("model")["family"]
        one_family = families.first()[families.nunique() == 1]
        across = next(iter(models.loc[models.index.isin(one_family.index), "family"]), "all sets")
        cells: dict[str, dict[str, str]] = {}
        for name, model in models.iterrows():
            if name in one_family:
                row, column = one_family[name], model["family"]
            else:
                has_set = pd.notna(model["feature_set"])
                row, column = model["family"], model["feature_set"] if has_set else across
            cells.setdefault(row, {})[column] = name
        return pd.DataFrame.from_dict(cells, orient="index").loc[list(cells)]
