"""Several forecasts made one, by averaging their quantiles."""

from collections.abc import Sequence

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.forecast import Forecast

# Between these quantiles the anchor's fast tail takes over, where it is the faster.
_TAIL = (0.8, 0.95)


def average(
    anchor: Forecast,
    forecasts: Sequence[Forecast | None],
    weights: FloatArray,
    width: FloatArray,
    unseen: FloatArray,
) -> Forecast:
    """`weights` has a row per time and a column per forecast; `width` and `unseen` are columns.

    The sorted values are averaged step by step, so that a change of weights makes no jump, and
    dealt out in the order of the anchor's paths, so that they are joint paths again. Backtests
    cannot show what has never happened, so as far as an age is `unseen`, the blend keeps the
    anchor's chance of a run-away. The noise and the present rate are the anchor's.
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

    side = 1 if anchor.rate.mean() >= 0 else -1
    tail = np.interp(np.linspace(0, 1, count), _TAIL, (0, side))[::side]
    ordered += unseen * tail * np.maximum(side * (own - ordered), 0)

    paths = np.empty_like(ordered)
    np.put_along_axis(paths, order, ordered, axis=1)
    return Forecast(anchor.ahead, paths, anchor.noise, anchor.rate)
