"""Combiners that fit a second model on the members' risks."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from omop_ensemble.data import Floats, Labels
from omop_ensemble.evaluate.logistic import log_odds
from omop_ensemble.learn.algorithms import algorithm_named
from omop_ensemble.learn.combiners import Combiner


class _LinearStack(Combiner):
    """A logistic model of the members' log-odds, so a weight of 1 passes a risk on unchanged."""

    @abstractmethod
    def _solve(self, design: Floats, centres: Floats, labels: Labels) -> Floats:
        """The coefficients for a column of ones followed by the members less their `centres`."""

    def _learn(self, risks: Floats, labels: Labels) -> None:
        inputs = log_odds(risks)
        varies = np.ptp(inputs, axis=0) > 0
        centres = inputs.mean(axis=0)
        design = np.column_stack([np.ones(len(inputs)), (inputs - centres)[:, varies]])
        solution = self._solve(design, centres[varies], labels)
        self.weights_ = np.zeros(risks.shape[1])
        self.weights_[varies] = solution[1:]
        self.intercept_ = float(solution[0] - centres @ self.weights_)

    def _combine(self, risks: Floats) -> Floats:
        return expit((log_odds(risks) * self.weights_).sum(axis=1) + self.intercept_)


class LogisticStack(_LinearStack):
    """Maximum likelihood. With `non_negative`, no member can count against the others."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {"non_negative": ["boolean"]}
    # Too weak to move a well-defined fit; it shares the weight evenly between equal members.
    _RIDGE = 1e-4

    def __init__(self, non_negative: bool = False) -> None:
        self.non_negative = non_negative

    def _solve(self, design: Floats, centres: Floats, labels: Labels) -> Floats:
        return _penalised_fit(design, labels, self._RIDGE, 0, 0 if self.non_negative else None)


class ShrunkStack(_LinearStack):
    """Non-negative weights, drawn towards equal shares by a normal prior.

    With few outcomes it is close to the mean of the log-odds, and with many to maximum likelihood.
    """

    _PRIOR_DEVIATION = 0.25

    def _solve(self, design: Floats, centres: Floats, labels: Labels) -> Floats:
        equal_share = 1 / max(len(centres), 1)
        return _penalised_fit(design, labels, self._PRIOR_DEVIATION**-2, equal_share, 0)


def _penalised_fit(
    design: Floats, labels: Labels, strength: float, towards: float, lowest: float | None
) -> Floats:
    """Logistic regression, with a ridge that draws the members' weights `towards` one value."""
    members = design.shape[1] - 1
    ridge, signs = np.array([0] + [strength] * members), 2.0 * labels - 1
    start = np.array([logit(labels.mean())] + [towards] * members)

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds, moved = design @ weights, weights - start
        value = ridge @ moved**2 / 2 - log_expit(signs * odds).sum()
        return value, design.T @ (expit(odds) - labels) + ridge * moved

    bounds = [(None, None)] + [(lowest, None)] * members
    return minimize(loss, start, jac=True, bounds=bounds, tol=1e-13).x


class BayesianLogisticStack(_LinearStack):
    """Weak Cauchy priors, fitted by the approximate EM of Gelman and others (2008).

    The priors' scales are 10 for the intercept and 2.5 per two standard deviations of a member
    (per its range, if it has two values), which are the defaults of R's `arm::bayesglm`.
    """

    def _solve(self, design: Floats, centres: Floats, labels: Labels) -> Floats:
        units = [np.ptp(x) if len(np.unique(x)) == 2 else 2 * x.std(ddof=1) for x in design.T[1:]]
        scales = np.append(10, 2.5 / np.array(units))
        weights, variances = np.zeros(len(scales)), scales**2
        # bayesglm puts the prior on the centred intercept, but updates it from the uncentred one.
        uncentre = np.eye(len(scales))
        uncentre[0, 1:] = -centres
        for _ in range(500):
            risks = expit(design @ weights)
            information = (design.T * (risks * (1 - risks))) @ design
            covariance = np.linalg.inv(information + np.diag(1 / variances))
            step = covariance @ (design.T @ (labels - risks) - weights / variances)
            weights += step
            squares = (uncentre @ weights) ** 2 + np.diag(uncentre @ covariance @ uncentre.T)
            variances = (squares + scales**2) / 2
            if np.abs(step).max() < 1e-9:
                break
        return weights


class ForestStack(Combiner):
    """A random forest of the members' risks. Like any forest's, its output needs recalibrating."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {"random_state": ["random_state"]}

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def _learn(self, risks: Floats, labels: Labels) -> None:
        # A few strong, noisy inputs call for large leaves.
        self.forest_ = (
            algorithm_named("random_forest")
            .estimator()
            .set_params(
                n_estimators=200,
                min_samples_leaf=int(np.sqrt(len(risks))),
                random_state=self.random_state,
            )
        )
        self.forest_.fit(risks, labels)

    def _combine(self, risks: Floats) -> Floats:
        return self.forest_.predict_proba(risks)[:, 1]
