import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from omop_ensemble.learn.calibration import Calibration, recalibrate
from omop_ensemble.learn.combiners import (
    GreedyCombiner,
    MeanCombiner,
    VoteCombiner,
    WeightedCombiner,
)
from omop_ensemble.learn.diversity import diverse_subset
from omop_ensemble.learn.selectors import FrequencyFilter, RelevanceFilter
from omop_ensemble.learn.stacks import (
    BayesianLogisticStack,
    ForestStack,
    LogisticStack,
    ShrunkStack,
)

COMBINERS = [
    MeanCombiner(),
    WeightedCombiner(),
    GreedyCombiner(),
    VoteCombiner(),
    LogisticStack(),
    LogisticStack(non_negative=True),
    ShrunkStack(),
    BayesianLogisticStack(),
    ForestStack(),
]


@pytest.mark.filterwarnings("ignore:No features were selected")
@pytest.mark.parametrize(
    "estimator", [*COMBINERS, FrequencyFilter(), RelevanceFilter("chi_square", 0.0)], ids=repr
)
def test_scikit_learn_contract(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.fixture(scope="module")
def cohort():
    """The true risk, a noisy copy of it, and a member that is the wrong way round."""
    rng = np.random.default_rng(0)
    odds, other = rng.normal(-2, 1.3, 4000), rng.normal(size=4000)
    members = np.column_stack([odds, odds + rng.normal(size=4000), other - 2])
    labels = (rng.random(4000) < expit(odds - 0.5 * other)).astype(np.int8)
    return expit(members), labels


@pytest.mark.parametrize("combiner", COMBINERS, ids=repr)
def test_a_data_frame_works_and_a_missing_risk_is_an_error(combiner, cohort):
    frame = pd.DataFrame(cohort[0], columns=["good", "noisy", "wrong"])
    combiner.fit(frame[:2000], cohort[1][:2000])
    assert roc_auc_score(cohort[1][2000:], combiner.predict_proba(frame[2000:])[:, 1]) > 0.65
    with pytest.raises(ValueError, match="NaN"):
        combiner.predict_proba(frame.assign(noisy=np.nan))


def test_weights_are_shares_of_the_summed_auroc(cohort):
    risks, labels = cohort
    areas = [roc_auc_score(labels, member) for member in risks.T]
    fused = WeightedCombiner().fit(risks, labels).predict_proba(risks)[:, 1]
    assert fused == pytest.approx(np.average(risks, axis=1, weights=areas))


def test_greedy_selection_is_no_worse_than_any_member(cohort):
    risks, labels = cohort
    greedy = GreedyCombiner().fit(risks, labels)
    assert greedy.weights_.argmax() == 0
    assert greedy.weights_.sum() == pytest.approx(1)
    best = min(log_loss(labels, member) for member in risks.T)
    assert log_loss(labels, greedy.predict_proba(risks)) <= best + 1e-12


def test_each_member_votes_at_its_own_threshold_and_a_tie_loses():
    vote = VoteCombiner().fit([[0.01, 0.5], [0.02, 0.6], [0.04, 0.8], [0.05, 0.9]], [0, 0, 1, 1])
    new = [[0.05, 0.9], [0.05, 0.6], [0.01, 0.6]]
    assert vote.predict_proba(new)[:, 1].tolist() == [1, 0.5, 0]
    assert vote.predict(new).tolist() == [1, 0, 0]


@pytest.mark.parametrize(("non_negative", "used"), [(False, [0, 1, 2]), (True, [0])])
def test_logistic_stack_is_maximum_likelihood(cohort, non_negative, used):
    risks, labels = cohort
    if non_negative:
        risks = risks[:, [0, 2]]
    expected = LogisticRegression(alpha=0, tol=1e-10).fit(logit(risks[:, used]), labels)
    stack = LogisticStack(non_negative).fit(risks, labels)
    assert stack.predict_proba(risks) == pytest.approx(
        expected.predict_proba(logit(risks[:, used])), abs=1e-5
    )


def test_shrunk_stack_goes_from_equal_weights_to_maximum_likelihood(cohort):
    risks, labels = cohort
    assert ShrunkStack().fit(risks[:30], labels[:30]).weights_ == pytest.approx(1 / 3, abs=0.2)
    many = np.tile(risks, (25, 1)), np.tile(labels, 25)
    likeliest = LogisticStack(non_negative=True).fit(*many).weights_
    assert likeliest[2] == 0
    assert ShrunkStack().fit(*many).weights_ == pytest.approx(likeliest, abs=0.01)


def test_shrunk_stack_has_the_stated_prior(cohort):
    risks, labels = cohort[0][:300, :2], cohort[1][:300]
    stack = ShrunkStack().fit(risks, labels)
    residuals = labels - stack.predict_proba(risks)[:, 1]
    assert residuals.sum() == pytest.approx(0, abs=1e-3)
    assert residuals @ logit(risks) == pytest.approx((stack.weights_ - 0.5) / 0.25**2, abs=1e-3)


@pytest.mark.parametrize(
    "stack", [LogisticStack(), ShrunkStack(), BayesianLogisticStack()], ids=repr
)
def test_equal_members_share_a_weight_and_a_constant_gets_none(stack, cohort):
    risks, labels = cohort
    stack.fit(np.column_stack([risks[:, 0], risks[:, 0], np.full(4000, 0.1)]), labels)
    assert stack.weights_ == pytest.approx([0.5, 0.5, 0], abs=0.05)


@pytest.mark.parametrize(
    ("separable", "expected"),
    [
        (False, [-0.700323, 0.785585, 0.653740, -0.024896]),
        (True, [-4.058100, 11.204752, -0.242455, 0.140035]),
    ],
)
def test_bayesian_stack_equals_bayesglm(separable, expected):
    """From arm 1.13.1: `coef(bayesglm(y ~ qlogis(a) + qlogis(b) + qlogis(c), binomial))`."""
    i = np.arange(1, 61)
    a, b, c = (i * 7 % 19 + 1) / 21, (i * 5 % 23 + 1) / 25, np.where(i % 3 == 0, 0.4, 0.1)
    labels = a > 0.6 if separable else a + b + i % 5 / 5 > 1.5
    stack = BayesianLogisticStack().fit(np.column_stack([a, b, c]), labels)
    assert [stack.intercept_, *stack.weights_] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("by", ["hierarchical", "kmeans"])
def test_diverse_subset_keeps_the_best_of_each_family(by):
    rng = np.random.default_rng(0)
    families = rng.normal(size=(500, 3))
    risks = expit(families[:, [0, 1, 0, 2, 1, 2, 0]] + rng.normal(0, 0.05, (500, 7)))
    labels = (families.sum(axis=1) > 0).astype(np.int8)
    scores = np.array([0.7, 0.6, 0.9, 0.55, 0.65, 0.5, 0.8])
    assert diverse_subset(risks, labels, scores, 3, by).tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    "distort",
    [lambda odds: expit(odds + 2), lambda odds: expit(np.sinh(odds)), lambda odds: 0.5 + odds / 50],
    ids=["resampled", "overconfident", "squeezed"],
)
def test_calibration_recovers_the_true_risk(distort):
    rng = np.random.default_rng(0)
    odds = rng.normal(-2, 1.2, 20_000)
    labels = (rng.random(20_000) < expit(odds)).astype(np.int8)
    risks = Calibration.fit(distort(odds), labels).apply(distort(odds))
    assert np.abs(risks - expit(odds)).mean() < 0.005


def test_calibration_never_reverses_a_ranking(cohort):
    risks, labels = cohort
    assert Calibration.fit(risks[:, 2], labels).apply(risks[:, 2]) == pytest.approx(labels.mean())


def test_a_folds_labels_do_not_shape_its_own_calibration(cohort):
    risks, labels = cohort
    folds = np.arange(4000) % 4
    _, before = recalibrate(risks[:, 1], labels, folds)
    _, after = recalibrate(risks[:, 1], np.where(folds == 0, 1 - labels, labels), folds)
    assert (before == after).tolist() == (folds == 0).tolist()
