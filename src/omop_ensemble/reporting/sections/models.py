"""What the models are made of."""

import json
from collections.abc import Iterator

import pandas as pd

from omop_ensemble.reporting import words
from omop_ensemble.reporting.blocks import Section, Table
from omop_ensemble.reporting.charts import models as charts
from omop_ensemble.reporting.view import View


def covariates(view: View) -> Section:
    return Section.of(
        "covariates",
        "Covariates",
        "What the models use",
        charts.importance(view),
        *charts.selections(view),
        *_selected(view),
        _differences(view),
    )


def _selected(view: View) -> Iterator[Table]:
    scores = view["selection_score"].dropna(subset="covariate_name")
    summary = view["covariate_summary"].drop_duplicates("covariate_name")
    cases = summary.set_index("covariate_name")[["cases", "non_cases"]]
    for (name, criterion), rows in scores[scores["selected"]].groupby(["feature_set", "criterion"]):
        # The top scores belong to covariates that a handful of cases have, so they say little.
        rows = rows.join(cases, on="covariate_name").sort_values(
            ["cases", "value"], ascending=False
        )
        rows = rows.head(charts.MOST_COVARIATES)
        table = {
            "Covariate": rows["covariate_name"],
            words.heading(charts.criterion_name(criterion)): rows["value"].map("{:.3g}".format),
        }
        if not view.minimum:
            table |= {
                "Cases": rows["cases"].map(words.count),
                "Non-cases": rows["non_cases"].map(words.count),
            }
        order = "with the highest scores" if view.minimum else "that most cases have"
        title = f"Selected for the set '{name}': the covariates {order}"
        yield Table(title, pd.DataFrame(table), folded=True)


def _differences(view: View) -> Table:
    rows = view["covariate_summary"].dropna(subset="standardised_difference")
    rows = rows.loc[rows["standardised_difference"].abs().nlargest(charts.MOST_COVARIATES).index]

    def level(mean: str) -> pd.Series[str]:
        return (
            rows[mean].map(words.percent).where(rows["is_binary"], rows[mean].map("{:.4g}".format))
        )

    if rows.empty:
        return Table("", rows)
    table = {
        "Covariate": rows["covariate_name"],
        "With the outcome": level("case_mean"),
        "Without": level("non_case_mean"),
        "Standardised difference": rows["standardised_difference"].map("{:+.2f}".format),
    }
    caption = "The share that has the covariate, or its mean, in the whole cohort."
    return Table(
        "The covariates that differ most by outcome", pd.DataFrame(table), caption, folded=True
    )


def ensembles(view: View) -> Section:
    names = view.models.index
    table = pd.DataFrame(
        {
            "Model": names,
            "Kind": [words.model_kind(view, name) for name in names],
            "Settings or members": [_make_up(view, name) for name in names],
        }
    )
    caption = "Settings are as chosen in the training folds. A member's weight is in brackets."
    return Section.of(
        "models",
        "Models",
        "The models",
        *charts.agreement(view),
        Table("Every model", table, caption, text_columns=3, strong=[view.recommended]),
    )


def _make_up(view: View, name: str) -> str:
    model = view.models.loc[name]
    if model["is_ensemble"]:
        parts = [
            row.member if pd.isna(row.weight) else f"{row.member} ({row.weight:.2f})"
            for row in view.members(name).itertuples()
        ]
    else:
        settings = json.loads(model["params"]) if pd.notna(model["params"]) else {}
        parts = [
            f"{key} {value:.3g}" if isinstance(value, float) else f"{key} {value}"
            for key, value in settings.items()
            if value is not None
        ]
    note = model["note"] if pd.notna(model["note"]) else ""
    return ". ".join(filter(None, [", ".join(parts), note]))
