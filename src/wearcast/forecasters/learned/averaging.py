"""Several forecasts made one, by averaging their quantiles."""

from collections.abc import Sequence

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.forecast import Forecast

# Between these quantiles, and their mirror images, the anchor's tails take over where wider.
_TAIL = (0.8, 0.95)


def average(
    anchor: Forecast,
    forecasts: Sequence[Forecast | None],
    weights: FloatArray,
    width: FloatArray,
    fast: FloatArray,
    slow: float,
) -> Forecast:
    """`weights` has a row per time and a column per forecast; `width` and `fast` are columns.

    The sorted values are averaged step by step, so that a change of weights makes no jump, and
    dealt out in the order of the anchor's paths, so that they are joint paths again. `fast` and
    `slow` say how far the anchor's two tails are kept. The noise and the present rate are its own.
    """
    order, count = anchor.paths.argsort(), len(anchor.rate)
    own = np.take_along_axis(anchor.paths, order, axis=1)
    steps = np.zeros_like(own)
    for forecast, weight in zip(forecasts, weights.T, strict=True):
        if forecast is not None:
            ordered = own if forecast is anchor else np.sort(forecast.paths)
            steps[0] += weight[0] * ordered[0]
            steps[1:] += weight[1:, None] * (ordered[1:] - ordered[:-1])
    middle = steps[:, count // 2 - 1 : count // 2 + 1].mean(axis=1, keepdims=True)
    ordered = np.cumsum(middle + width * (steps - middle), axis=0)

    place, side = np.linspace(-1, 1, count), 1 if anchor.rate.mean() >= 0 else -1
    tails = np.interp(np.abs(place), 2 * np.array(_TAIL) - 1, (0, 1))
    beyond = own - ordered
    tails = tails * np.where(place * side > 0, fast, slow)
    ordered += tails * np.where(beyond * place > 0, beyond, 0)

    paths = np.empty_like(ordered)
    np.put_along_axis(paths, order, ordered, axis=1)
    return Forecast(anchor.ahead, paths, anchor.noise, anchor.rate)
