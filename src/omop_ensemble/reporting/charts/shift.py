"""How new patients differ from those that a model was trained on."""

from omop_ensemble.reporting.blocks import Figure
from omop_ensemble.reporting.charts import base as c
from omop_ensemble.reporting.charts.models import MOST_COVARIATES, named_bars
from omop_ensemble.reporting.view import View

_DIRECTIONS = {"More here": c.ORANGE, "Less here": c.BLUE}


def case_mix(view: View) -> Figure | None:
    rows = view["covariate_shift"].dropna(subset="standardised_difference")
    rows = rows.assign(difference=rows["standardised_difference"].abs())
    rows = rows[rows["difference"] > 0].nlargest(MOST_COVARIATES, "difference")
    if rows.empty:
        return None
    more, less = _DIRECTIONS
    rows = rows[["covariate_name", "difference"]].assign(
        rank=range(len(rows)),
        direction=[more if value > 0 else less for value in rows["standardised_difference"]],
    )
    bars = named_bars(rows, c.along("difference", "Standardised difference", ".2~f"), _DIRECTIONS)
    spec = c.chart(view, rows, c.guide(x=0.1), *bars, height=c.BAR_ROW * len(rows))
    caption = "Against the training data. By custom, a difference under 0.1 (dashed) is negligible."
    return Figure("case_mix", "The largest shifts in case mix", caption, spec, wide=True)
