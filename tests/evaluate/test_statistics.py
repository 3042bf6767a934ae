"""The statistics against libraries, brute force and published examples."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score

from omop_ensemble.evaluate.bootstrap import AREAS, _areas, _walk, bootstrap
from omop_ensemble.evaluate.calibration import calibration_metrics
from omop_ensemble.evaluate.comparisons import holm
from omop_ensemble.evaluate.delong import delong_error
from omop_ensemble.evaluate.intervals import proportion
from omop_ensemble.evaluate.logistic import fit_line, fit_recalibration
from omop_ensemble.evaluate.ranking import Ranking, auroc
from omop_ensemble.evaluate.sample import Sample
from omop_ensemble.evaluate.sample_size import required_sample_size
from omop_ensemble.evaluate.venkatraman import venkatraman_test
from tests.evaluate.studies import noisy

tied_entries = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 6)), max_size=40).map(
    lambda rows: np.array([(0, 3), (1, 2), *rows]).T
)


@given(tied_entries)
def test_areas_equal_scikit_learns(entries):
    assert auroc(*entries) == pytest.approx(roc_auc_score(*entries))
    assert Ranking.of(*entries).average_precision == pytest.approx(
        average_precision_score(*entries)
    )


@given(tied_entries)
def test_a_replicate_equals_the_sample_with_persons_repeated(entries):
    labels, scores = entries
    sample = Sample.of(labels, np.arange(len(labels)) // 2)
    counts = np.random.default_rng(0).integers(0, 4, (sample.persons, 5), np.uint8)
    counts[0] = 1
    areas = _areas(*_walk(Ranking.of(labels, scores), sample), counts)
    for times, ours in zip(counts[sample.person].T, areas.T, strict=True):
        repeated = Ranking.of(labels.repeat(times), scores.repeat(times))
        assert ours == pytest.approx([getattr(repeated, area) for area in AREAS])


def test_the_bootstrap_keeps_the_prevalence():
    labels = np.arange(50) < 7
    constant = Ranking.of(labels, np.ones(50))
    [replicates] = bootstrap([constant], Sample.of(labels, np.arange(50)), 301, seed=1)
    assert replicates["auprc"] == pytest.approx(np.full(301, 7 / 50))


def test_clustered_delong_equals_obuchowskis_formula():
    random = np.random.default_rng(3)
    person, is_case = random.integers(0, 40, 150), random.random(150) < 0.3
    scores = noisy(is_case, 1, seed=4).round(1)
    wins = (np.sign(scores[is_case, None] - scores[~is_case]) + 1) / 2
    ids = np.unique(person)
    case, non_case = (
        np.array([(placement - wins.mean())[owner == one].sum() for one in ids]) / len(owner)
        for placement, owner in ((wins.mean(1), person[is_case]), (wins.mean(0), person[~is_case]))
    )
    with_case, with_non_case = len(set(person[is_case])), len(set(person[~is_case]))
    variance = (
        with_case / (with_case - 1) * case @ case
        + with_non_case / (with_non_case - 1) * non_case @ non_case
        + 2 * len(ids) / (len(ids) - 1) * case @ non_case
    )
    ours = delong_error(Ranking.of(is_case, scores), Sample.of(is_case, person))
    assert ours**2 == pytest.approx(variance, rel=0.005)


def test_venkatramans_ties_are_the_mean_of_every_order():
    labels = np.array([1, 0, 0, 1, 0, 1])
    tied, distinct = np.array([3, 3, 3, 2, 1, 1]), np.array([2, 6, 1, 5, 3, 4])

    def errors(scores):
        orders = [list(o) for o in permutations(range(6)) if (np.diff(scores[list(o)]) <= 0).all()]
        counts = [
            [(1 - labels[o[:cut]]).sum() + labels[o[cut:]].sum() for cut in range(1, 6)]
            for o in orders
        ]
        return np.mean(counts, axis=0)

    rankings = Ranking.of(labels, tied), Ranking.of(labels, distinct)
    ours = venkatraman_test(*rankings, Sample.of(labels, np.arange(6)), 100, seed=1)
    assert ours.statistic == pytest.approx(np.abs(errors(tied) - errors(distinct)).sum())


@pytest.mark.parametrize("hits", [0, 3, 20])
def test_proportions_have_wilsons_interval(hits):
    hit = np.arange(20) < hits
    ours = proportion(hit, np.ones(20, bool), Sample.of(hit, np.arange(20)))
    assert ours[1:3] == pytest.approx(tuple(binomtest(hits, 20).proportion_ci(method="wilson")))


def test_calibration_intervals_have_the_spread_of_repeated_studies():
    random = np.random.default_rng(5)
    studies = []
    for _ in range(400):
        x = random.normal(-1.5, 1, 600)
        sample = Sample.of(random.random(600) < expit(0.3 + 0.8 * x), np.arange(600))
        studies.append([one[:3] for one in calibration_metrics(expit(x), sample).values()])
    value, low, high = np.transpose(studies)
    assert (high - low).mean(axis=1) / 3.92 == pytest.approx(value.std(axis=1), rel=0.12)


def test_logistic_fit_with_a_rare_outcome_and_extreme_scores():
    x = np.append(np.random.default_rng(6).normal(size=3000), [25, 27, 26, -27])
    labels = np.append(np.arange(3000) < 3, [1, 1, 0, 0]).astype(float)
    theirs = LogisticRegression(alpha=0, tol=1e-12, max_iter=1000).fit(x[:, None], labels)
    assert fit_line(labels, x) == pytest.approx(
        [theirs.intercept_[0], theirs.coef_[0, 0]], rel=1e-5
    )


def test_recalibration_is_finite_for_separating_and_constant_scores():
    intercept, slope = fit_recalibration([0, 0, 1, 1], [0, 0, 1, 1])
    assert expit([intercept, intercept + slope]) == pytest.approx([1 / 4, 3 / 4])
    assert fit_recalibration([0, 0, 0, 1], [2, 2, 2, 2]) == pytest.approx((np.log(1 / 3), 0))


def test_holm():
    # R: p.adjust(c(0.04, NA, 0.01, 0.03, 0.6), "holm")
    corrected = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6]))
    assert corrected == pytest.approx([0.09, np.nan, 0.04, 0.09, 0.6], nan_ok=True)


def test_rileys_example_of_chagas_disease():
    size = required_sample_size(prevalence=0.174, parameters=24, r_squared=0.288)
    assert (size.for_shrinkage, size.for_optimism, size.for_overall_risk) == (623, 662, 221)
    assert (size.entries, size.outcomes) == (662, 116)
    assert [size.parameters_supported(entries) for entries in (220, 661, 662)] == [0, 23, 24]


def test_sample_size_assumes_a_modest_model():
    # At a prevalence of one half, the largest Cox-Snell R squared is 0.75.
    assert required_sample_size(0.5, 30).entries == required_sample_size(0.5, 30, 0.1125).entries
    with pytest.raises(ValueError, match="prevalence"):
        required_sample_size(0, 30)
