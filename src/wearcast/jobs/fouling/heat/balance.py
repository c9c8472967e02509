"""The heat balance: do the two sides' duties agree, and if not, which instrument is off?"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.errors import InputError
from wearcast.jobs.fouling.heat.streams import Streams

ROW_TOLERANCE = 0.15  # A row whose balance is this far from its neighbours' is not steady.
_LEAST_BIAS = 0.015  # Good flow meters differ by this much.
_MOST_BIAS = 1.5  # Past this ratio of the duties, the fault is in the exchanger file.
_FEW_ROWS = 0.05  # A bias in under this share of the rows is ignored, unless it is still there.
_STEADIER = 1.25  # A thermometer is blamed if the error is this much steadier in kelvin.
_OTHER_SIDE = {"hot": "cold", "cold": "hot"}


class MeterFault(NamedTuple):
    """The tags of a biased instrument, what is wrong with it, and a message that explains it."""

    meter: str
    symptom: str
    message: str


NO_FAULT = MeterFault("", "", "")


@dataclass(frozen=True, eq=False)
class Balance:
    """The streams with any biased flow put right, and the duty to believe in each row."""

    streams: Streams
    duty: FloatArray
    steady: BoolArray
    fault: MeterFault = NO_FAULT


def reconcile(streams: Streams) -> Balance:
    """Take the mean of duties that agree. Where they do not, believe one side and name the other.

    The rows must all be running, and in order of time.
    """
    hot, cold, trust = streams.hot, streams.cold, streams.exchanger.trust
    if streams.exchanger.condensing:
        return Balance(streams, cold.duty, np.ones(len(streams), bool))
    imbalance, window = np.log(hot.duty / cold.duty), max(25, len(streams) // 50)
    bias = _running_median(imbalance, window)
    deviation = np.abs(imbalance - bias)
    steady = deviation <= ROW_TOLERANCE
    # The standard error of the running median, from the median absolute deviation.
    standard_error = 2 * np.median(deviation) / np.sqrt(min(window, len(streams)))
    biased = np.abs(bias) > max(_LEAST_BIAS, 4 * standard_error)
    if biased.mean() < _FEW_ROWS and not biased[-1]:
        duty = streams.side(trust).duty if trust else (hot.duty + cold.duty) / 2
        return Balance(streams, duty, steady)

    ratio = float(np.exp(np.median(bias[biased])))
    if abs(np.median(bias)) > np.log(_MOST_BIAS):
        raise InputError(
            f"The hot side gives up {ratio:.3g} times the heat that the cold side takes. Check "
            "each side's tags, heat capacity (J/kgK) and flow unit in the exchanger file.",
            "exchanger",
        )
    if_trusting = {
        "hot": replace(streams, cold=replace(cold, flow=cold.flow * np.exp(bias))),
        "cold": replace(streams, hot=replace(hot, flow=hot.flow / np.exp(bias))),
    }
    if trust:
        reason = "The exchanger file says to trust it."
    else:
        trust, reason = _side_to_trust(if_trusting, lower="cold" if ratio > 1 else "hot")
    side, duty = _OTHER_SIDE[trust], streams.side(trust).duty
    suspect, gain = streams.side(side), ratio if side == "hot" else 1 / ratio
    direction = "high" if gain > 1 else "low"

    # A flow meter's error is a steady share of the duty, and a thermometer's is steady in kelvin.
    share = _running_median(suspect.duty / duty - 1, window)
    kelvin = _running_median((suspect.duty - duty) / suspect.capacity_rate, window)
    if _STEADIER * np.std(kelvin) * abs(np.mean(share)) < np.std(share) * abs(np.mean(kelvin)):
        meter = f"{suspect.stream.inlet} or {suspect.stream.outlet}"
        error = f"{abs(np.median(kelvin)):.1f} K {direction}"
        symptom = f"{meter} is off: the {side} side's temperature change reads {error}"
    else:
        meter, error = str(suspect.stream.flow), f"{abs(gain - 1):.1%} {direction}"
        symptom = f"The {side} flow meter {meter} (or that side's heat capacity) reads {error}"
        streams = if_trusting[trust]
    extent = "" if biased.mean() > 0.9 else f" in {biased.mean():.0%} of the rows"
    message = f"{symptom}{extent}, so the {trust} side's duty is used. {reason}"
    return Balance(streams, duty, steady, MeterFault(meter, symptom, message))


def _side_to_trust(if_trusting: dict[str, Streams], lower: str) -> tuple[str, str]:
    """The side whose duty to believe, and why. `lower` is the side that shows less duty.

    The balance alone cannot tell a high meter from a low one on the other side, but the clean
    coefficient can: too high a duty makes the cleanest Rf negative. Failing such a sign, the lower
    duty is the safe one, since it gives the larger Rf.
    """
    higher, window = _OTHER_SIDE[lower], max(15, len(if_trusting[lower]) // 100)
    smaller_rf, larger_rf = (
        if_trusting[side].fouling_resistance(if_trusting[side].side(side).duty)
        for side in (higher, lower)
    )
    gap, early = _running_median(larger_rf - smaller_rf, window), smaller_rf[: 2 * window]
    initial_rf = np.polyfit(np.arange(len(early)), early, min(1, len(early) - 1))[-1]
    # An Rf that is negative by either duty says nothing about which is right.
    levels, gaps = np.r_[initial_rf, _running_median(smaller_rf, window)], np.r_[gap[0], gap]
    if np.any((-1.5 * gaps < levels) & (levels < -gaps / 2)):
        return lower, "The other side's would make the exchanger cleaner than new."
    if abs(initial_rf) < gap[0] / 2:
        return higher, (
            "It matches the clean coefficient at the start of the record. If the exchanger was "
            f'not clean then, set trust = "{lower}" in the exchanger file.'
        )
    return lower, (
        f"The data cannot rule out that the {lower} side reads low instead; this choice gives the "
        'larger Rf. Check both meters, and set "trust" in the exchanger file.'
    )


def _running_median(values: FloatArray, window: int) -> FloatArray:
    return pd.Series(values).rolling(window, min_periods=1, center=True).median().to_numpy()
