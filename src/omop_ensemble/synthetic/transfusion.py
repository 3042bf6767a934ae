"""The course of patients transfused during surgery, who may then have TACO or TRALI."""

import numpy as np

from omop_ensemble.data import Floats
from omop_ensemble.synthetic.charts import ELIGIBLE, INPATIENT, Charts, Mask
from omop_ensemble.synthetic.patients import (
    Patients,
    Surgery,
    draw_history,
    draw_patients,
    plan_routine_visits,
)

RED_CELLS = 4022173
GENERAL_ANAESTHESIA = 4174669
HEART_OPERATION, CARDIAC_SURGEON = 4275564, 38004497
RESPIRATORY_FAILURE = 4256228
TACO, TRALI = 4261830, 443425
FUROSEMIDE = 956874


def write_charts(charts: Charts) -> tuple[Patients, Floats, Mask]:
    """Gives the patients, their true risk, and who had the outcome."""
    patients = draw_patients(charts, wrong_years=[2003, 2005, 2010, 2012], wrong_ages=[9, 16, 17])
    surgery = Surgery(charts)
    plan_routine_visits(charts)
    charts.visit(charts.everyone, charts.pick([0, 0, -1, -2]), INPATIENT, charts.days((4, 12)), 2)
    # Without surgery there is no emergency operation, and without transfusion no plasma.
    never = {"emergency": charts.fated("no_surgery"), "non_rbc": charts.fated("no_transfusion")}
    risk = draw_history(charts, surgery, never)
    outcome = charts.chance(risk)
    _operate(charts, surgery)
    _transfuse(charts)
    _react(charts, outcome)
    return patients, risk, outcome


def _operate(charts: Charts, surgery: Surgery) -> None:
    day = np.where(charts.fated("no_surgery"), charts.pick([-1, 1]), 0)
    surgery.perform(charts.everyone, day)
    charts.record("procedure", ~charts.fated("no_anaesthesia"), GENERAL_ANAESTHESIA, day)
    cardiac = charts.fated("cardiac_surgery")
    charts.record_any(cardiac, [HEART_OPERATION], 0, specialty=CARDIAC_SURGEON)

    failing = charts.fated("respiratory_failure")
    charts.record_any(failing, [RESPIRATORY_FAILURE], charts.days((-30, -1)))
    for window in [(-365, -31), (0, 2)]:  # too early and too late to exclude anyone
        charts.record_any(charts.chance(0.02), [RESPIRATORY_FAILURE], charts.days(window))


def _transfuse(charts: Charts) -> None:
    transfused = ~charts.fated("no_transfusion")
    red_cells = transfused & ~(charts.features["non_rbc"] & charts.chance(0.3))
    charts.record_any(red_cells, [RED_CELLS], 0, phase=0.55)
    # Transfusions on the ward, and with a later operation: neither is the first eligible one.
    charts.record_any(transfused & charts.chance(0.08), [RED_CELLS], charts.days((-365, -3)))
    again, day = charts.fated(ELIGIBLE) & charts.chance(0.05), charts.days((20, 200))
    Surgery(charts).perform(again, day)
    for concept in (GENERAL_ANAESTHESIA, RED_CELLS):
        charts.record("procedure", again, concept, day)


def _react(charts: Charts, outcome: Mask) -> None:
    reaction = np.where(charts.chance(0.8), TACO, TRALI)
    day = charts.pick([0, 0, 1])
    charts.record("condition", outcome, reaction, day, phase=0.7)
    # The treatment gives the outcome away to a covariate whose window runs too far.
    charts.record_any(outcome & (reaction == TACO), [FUROSEMIDE], day, phase=0.8)
    charts.record("condition", charts.chance(0.01), reaction, charts.pick([-1, 2]))
