"""A feed-forward network with one hidden layer and weight decay (Ripley, 1996)."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval

from omop_ensemble.data import Floats
from omop_ensemble.kernels import kernel
from omop_ensemble.learn.algorithms.base import Algorithm
from omop_ensemble.learn.algorithms.dense import DenseClassifier, Limits, Table, share_fits


class NeuralNet(DenseClassifier):
    """Logistic units on standardised columns, fitted by L-BFGS for at most `max_iter` steps.

    It minimises the summed log loss plus `decay` times the summed squares of the weights. Biases
    go free, so that decay does not pull the risk of a rare outcome towards one half.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "hidden_units": [Interval(Integral, 1, 1_000, closed="both")],
        "decay": [Interval(Real, 0, None, closed="left")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        hidden_units: int = 3,
        decay: float = 1.0,
        max_iter: int = 100,
        random_state: int | None = None,
    ) -> None:
        self.hidden_units = hidden_units
        self.decay = decay
        self.max_iter = max_iter
        self.random_state = random_state

    def _fit_together(self, models: Sequence[Self], table: Table) -> None:
        values, centre, factor = table.standardised()
        inputs = np.vstack([values.T, np.ones(len(values))])
        size = self.hidden_units * len(inputs)
        start = check_random_state(self.random_state).uniform(-1, 1, size + self.hidden_units + 1)
        start[:size] /= np.sqrt(len(inputs))  # so that no unit starts saturated
        best = minimize(
            _loss_and_gradient,
            start,
            args=(np.ascontiguousarray(inputs), table.labels, table.weights, float(self.decay)),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": self.max_iter, "ftol": 1e-7},
        )
        hidden = best.x[:size].reshape(self.hidden_units, -1)
        for model in models:
            model.hidden_coef_ = hidden[:, :-1] * factor
            model.hidden_intercept_ = hidden[:, -1] - model.hidden_coef_ @ centre
            model.output_coef_ = best.x[size:-1]
            model.output_intercept_ = float(best.x[-1])
            model.n_iter_ = int(best.nit)

    def _risk(self, values: Floats) -> Floats:
        activations = expit(values @ self.hidden_coef_.T + self.hidden_intercept_)
        return expit(activations @ self.output_coef_ + self.output_intercept_)


@kernel()
def _loss_and_gradient(
    parameters: Floats, inputs: Floats, labels: Floats, weights: Floats, decay: float
) -> tuple[float, Floats]:
    """`inputs` is columns by rows, and ends in ones.

    `parameters` holds each hidden unit's weights and bias, then those of the output.
    """
    width, rows = inputs.shape
    units = (len(parameters) - 1) // (width + 1)
    size = units * width
    gradient = np.zeros(len(parameters))
    layer = np.dot(parameters[:size].reshape(units, width), inputs)
    loss = 0.0
    for row in range(rows):
        log_odds = parameters[-1]
        for unit in range(units):
            layer[unit, row] = 1 / (1 + np.exp(-layer[unit, row]))
            log_odds += parameters[size + unit] * layer[unit, row]
        lesser_odds = np.exp(-abs(log_odds))
        risk = (1.0 if log_odds > 0 else lesser_odds) / (1 + lesser_odds)
        loss += weights[row] * (np.log(1 + lesser_odds) + max(log_odds, 0) - labels[row] * log_odds)
        error = weights[row] * (risk - labels[row])
        gradient[-1] += error
        for unit in range(units):
            activation = layer[unit, row]
            gradient[size + unit] += error * activation
            # From here on the layer holds the error passed back to each unit.
            layer[unit, row] = error * parameters[size + unit] * activation * (1 - activation)
    np.dot(layer, inputs.T, gradient[:size].reshape(units, width))
    for i in range(len(parameters) - 1):
        if i >= size or i % width < width - 1:
            loss += decay * parameters[i] ** 2
            gradient[i] += 2 * decay * parameters[i]
    return loss, gradient


ALGORITHM = Algorithm(
    estimator=NeuralNet,
    default_grid=lambda rows: {"hidden_units": [1, 3, 5], "decay": [3.0, 1.0, 0.1]},
    predict_grid=share_fits,
    needs_calibration=True,
    refusal=Limits(
        "each step of the fit reads the whole table",
        rows=500_000,
        columns=2_000,
        uses_every_column=True,
    ),
)
