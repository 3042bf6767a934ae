"""Cleveland's smoother, with the settings behind Harrell's Eavg, E90 and Emax."""

import numpy as np

from omop_ensemble.data import Floats
from omop_ensemble.kernels import kernel

SPAN = 2 / 3
RESOLUTION = 0.01  # of the range: points nearer than this are interpolated


def lowess(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The knots of the curve, to interpolate between. There are no robustness passes."""
    order = np.lexsort((y, x))
    x, y = x[order], y[order]
    knots = [x[0]]
    while knots[-1] < x[-1]:
        reach = knots[-1] + RESOLUTION * (x[-1] - x[0])
        next_value, past_reach = np.searchsorted(x, [knots[-1], reach], side="right")
        knots.append(x[max(next_value, past_reach - 1)])
    return np.array(knots), _local_lines(x, y, np.array(knots))


@kernel()
def _local_lines(x: Floats, y: Floats, knots: Floats) -> Floats:
    neighbours = min(len(x), max(2, int(SPAN * len(x) + 1e-7)))
    fitted = np.empty(len(knots))
    first = 0
    for position, knot in enumerate(knots):
        while first + neighbours < len(x) and knot - x[first] > x[first + neighbours] - knot:
            first += 1
        radius = max(knot - x[first], x[first + neighbours - 1] - knot)
        total = sum_x = sum_y = sum_xx = sum_xy = 0.0
        for row in range(first, len(x)):
            offset = x[row] - knot
            if offset > radius:
                break
            weight = (1 - abs(offset / radius) ** 3) ** 3 if radius else 1.0
            total += weight
            sum_x += weight * offset
            sum_y += weight * y[row]
            sum_xx += weight * offset**2
            sum_xy += weight * offset * y[row]
        mean_x, mean_y = sum_x / total, sum_y / total
        variance = sum_xx / total - mean_x**2
        fitted[position] = mean_y
        if variance > (0.001 * (x[-1] - x[0])) ** 2:
            fitted[position] -= mean_x * (sum_xy / total - mean_x * mean_y) / variance
    return fitted
