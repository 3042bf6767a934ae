"""The course of surgical patients who may still take opioids three to six months later."""

import numpy as np

from omop_ensemble.data import Floats, Integers
from omop_ensemble.synthetic.charts import ELIGIBLE, EMERGENCY_ADMISSION, INPATIENT, Charts, Mask
from omop_ensemble.synthetic.patients import (
    Patients,
    Surgery,
    draw_history,
    draw_patients,
    plan_routine_visits,
)

OPIOIDS = (1201620, 1154029, 1174888, 1126658, 1102527, 1103640, 1110410, 1124957, 1103314)
BEFORE, AFTER = (-730, -30), (30, 730)  # the study wants two visits in each


def write_charts(charts: Charts) -> tuple[Patients, Floats, Mask]:
    """Gives the patients, their true risk, and who had the outcome."""
    patients = draw_patients(charts, wrong_years=[2006, 2007, 2020, 2021], wrong_ages=[12, 17, 90])
    surgery = Surgery(charts)
    _operate(charts, surgery)
    plan_routine_visits(charts)
    _admit(charts)
    leaves_early = charts.fated(ELIGIBLE) & charts.chance(0.03)
    _plan_required_visits(charts, leaves_early)
    risk = draw_history(charts, surgery, never={})
    outcome = charts.chance(risk)
    outcome_day = charts.days((90, 180))
    _prescribe(charts, outcome, outcome_day)
    _cut_observation(charts, leaves_early, np.where(outcome, outcome_day, 180))
    return patients, risk, outcome


def _operate(charts: Charts, surgery: Surgery) -> None:
    operated = ~charts.fated("no_surgery")
    surgery.perform(operated, 0)
    Surgery(charts).perform(charts.fated("second_surgery"), charts.days((61, 213)))
    # Further operations that exclude nobody: on the same day, or either side of that window.
    for window in [(0, 0), (1, 60), (214, 900)]:
        Surgery(charts).perform(operated & charts.chance(0.03), charts.days(window))


def _admit(charts: Charts) -> None:
    day, nights = charts.pick([0, 0, 0, 0, 0, -1, -2]), charts.days((2, 12))
    # A few stays only touch days -2 to 2; those of patients without a stay miss by a day.
    no_stay = charts.fated("no_stay")
    reach = np.where(no_stay, 3, 2)
    apart = charts.chance(np.where(no_stay, 0.5, 0.02))
    day = np.where(apart, np.where(charts.chance(0.5), reach, -reach - nights), day)
    kind = np.where(charts.chance(0.2), EMERGENCY_ADMISSION, INPATIENT)
    charts.visit(~no_stay | apart, day, kind, nights, detail=2)
    charts.visit(no_stay | apart, 0, detail=1)


def _plan_required_visits(charts: Charts, leaves_early: Mask) -> None:
    for fate, window, usual, near_miss in [
        ("unseen_before", BEFORE, (-365, -30), [-731, -29]),
        ("unseen_after", AFTER, (30, 59), [29, 731]),
    ]:
        unseen = charts.fated(fate)
        on_the_edges = charts.chance(0.02) & ~(unseen | leaves_early | charts.has_gap)
        on_the_edges &= (charts.first_day <= BEFORE[0]) & (charts.last_day >= AFTER[1])
        charts.forget_visits(unseen | on_the_edges, window)
        charts.visit(charts.everyone, np.where(on_the_edges, window[0], charts.days(usual)))
        second = np.where(on_the_edges, window[1], charts.days(usual))
        charts.visit(charts.everyone, np.where(unseen, charts.pick(near_miss), second))


def _prescribe(charts: Charts, outcome: Mask, outcome_day: Integers) -> None:
    day = np.where(charts.chance(0.9), charts.pick([0, 0, 0, 1, 2, 3]), charts.days((-30, 30)))
    day = np.where(charts.fated("no_opioid"), charts.pick([-31, 31]), day)
    charts.record_any(charts.everyone, OPIOIDS, day)

    # Refills either side of the time at risk are likelier in cases, but are not the outcome.
    for window in [(31, 89), (181, 365)]:
        refill = charts.chance(np.where(outcome, 0.6, 0.12))
        charts.record_any(refill, OPIOIDS, charts.days(window))
    charts.record_any(outcome & ~charts.fated("short_follow_up"), OPIOIDS, outcome_day)


def _cut_observation(charts: Charts, leaves_early: Mask, label_known: Integers) -> None:
    """Those who leave early stay just long enough for the study to keep them."""
    unobserved = charts.fated("unobserved_surgery")
    for who, last_day, dies in [
        (charts.dies & charts.chance(0.1) & (charts.last_day < AFTER[1]), np.array(366), True),
        (leaves_early, label_known, False),
        (charts.fated("died"), charts.days((0, 365)), True),
        (charts.fated("short_follow_up"), charts.days((60, 179)), False),
        (unobserved, charts.days((1001, 1500)), False),
    ]:
        charts.last_day = np.where(who, last_day, charts.last_day)
        charts.dies[who] = dies
    charts.has_gap[unobserved] = True
    charts.gap[unobserved] = (-1, 901)  # past their last operation
