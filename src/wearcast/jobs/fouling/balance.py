"""The heat balance: do the two sides' duties agree, and if not, which instrument is off?"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.jobs.fouling.streams import Streams

ROW_TOLERANCE = 0.15  # A row whose balance is this far from its neighbours' is not steady.
_LEAST_BIAS = 0.015  # Good flow meters differ by this much.
_MOST_BIAS = 1.5  # Past this ratio, the fault is in the exchanger file.
_OTHER = {"hot": "cold", "cold": "hot"}


@dataclass(frozen=True, eq=False)
class Balance:
    """The streams with any biased flow put right, and the duty to believe in each row."""

    streams: Streams
    duty: FloatArray
    steady: BoolArray
    biased_meter: str | None = None
    fault: str = ""
    notes: tuple[Note, ...] = ()


def reconcile(streams: Streams) -> Balance:
    """Take the mean of duties that agree. Where they do not, believe one side and name the other.

    The rows must all be running, and in order of time.
    """
    hot, cold = streams.hot, streams.cold
    if hot.stream is None:
        return Balance(streams, cold.duty, np.ones(len(cold.flow), bool))
    imbalance, window = np.log(hot.duty / cold.duty), max(25, len(hot.flow) // 50)
    usual = _running_median(imbalance, window)
    steady = np.abs(imbalance - usual) <= ROW_TOLERANCE
    error = 2 * np.median(np.abs(imbalance - usual)) / np.sqrt(min(window, len(usual)))
    off = np.abs(usual) > max(_LEAST_BIAS, 4 * error)
    if off.mean() < 0.05 and not off[-1]:
        trust = streams.exchanger.trust
        duty = getattr(streams, trust).duty if trust else (hot.duty + cold.duty) / 2
        return Balance(streams, duty, steady)
    ratio = float(np.exp(np.median(usual[off])))
    if abs(np.median(usual)) > np.log(_MOST_BIAS):
        raise InputError(
            f"The hot side gives up {ratio:.3g} times the heat that the cold side takes. Check "
            "each side's tags, heat capacity (J/kgK) and flow unit in the exchanger file.",
            "exchanger",
        )
    mended = {
        "hot": replace(streams, cold=replace(cold, flow=cold.flow * np.exp(usual))),
        "cold": replace(streams, hot=replace(hot, flow=hot.flow / np.exp(usual))),
    }
    trusted, reason = _side_to_trust(mended, lower="cold" if ratio > 1 else "hot")
    meter, fault, of_flow = _fault(streams, trusted, ratio if trusted == "cold" else 1 / ratio)
    when = "" if off.mean() > 0.9 else f" in {off.mean():.0%} of the rows"
    message = f"{fault}{when}, so the {trusted} side's duty is used. {reason}"
    duty, notes = getattr(streams, trusted).duty, (Note("biased_meter", message),)
    return Balance(mended[trusted] if of_flow else streams, duty, steady, meter, fault, notes)


def _side_to_trust(mended: dict[str, Streams], lower: str) -> tuple[str, str]:
    """The balance alone cannot tell a high meter from a low one on the other side; the clean
    coefficient can. Too high a duty makes the cleanest Rf negative. Failing such a sign, the lower
    duty is the safe one, since it gives the larger Rf."""
    if given := mended[lower].exchanger.trust:
        return given, "The exchanger file says to trust it."
    higher, window = _OTHER[lower], max(15, len(mended[lower].hot.flow) // 100)
    less, more = (mended[s].fouling(getattr(mended[s], s).duty) for s in (higher, lower))
    gap, first = _running_median(more - less, window), less[: 2 * window]
    start = np.polyfit(np.arange(len(first)), first, min(1, len(first) - 1))[-1]
    # A resistance that is negative by either duty says nothing about which is right.
    floors, gaps = np.r_[start, _running_median(less, window)], np.r_[gap[0], gap]
    if np.any((-1.5 * gaps < floors) & (floors < -gaps / 2)):
        return lower, "The other side's would make the exchanger cleaner than new."
    if abs(start) < gap[0] / 2:
        return higher, (
            "It matches the clean coefficient at the start of the record. If the exchanger was "
            f'not clean then, set trust = "{lower}" in the exchanger file.'
        )
    return lower, (
        f"The data cannot rule out that the {lower} side reads low instead; this choice gives the "
        'larger Rf. Check both meters, and set "trust" in the exchanger file.'
    )


def _fault(streams: Streams, trusted: str, gain: float) -> tuple[str, str, bool]:
    """The suspect's name, its fault in words, and whether it is the flow meter.

    A flow meter's error is a steady share of the duty; a thermometer's is steady in kelvin.
    """
    name = _OTHER[trusted]
    side, duty = getattr(streams, name), getattr(streams, trusted).duty
    window = max(25, len(duty) // 50)
    share = _running_median(side.duty / duty - 1, window)
    kelvin = _running_median((side.duty - duty) / side.capacity_rate, window)
    way = "high" if gain > 1 else "low"
    if 1.25 * np.std(kelvin) * abs(np.mean(share)) < np.std(share) * abs(np.mean(kelvin)):
        meter = f"{side.stream.inlet} or {side.stream.outlet}"
        error = f"{abs(np.median(kelvin)):.1f} K {way}"
        return meter, f"{meter} is off: the {name} side's temperature change reads {error}", False
    meter, error = str(side.stream.flow), f"{abs(gain - 1):.1%} {way}"
    return (
        meter,
        f"The {name} flow meter {meter} (or that side's heat capacity) reads {error}",
        True,
    )


def _running_median(values: FloatArray, window: int) -> FloatArray:
    return pd.Series(values).rolling(window, min_periods=1, center=True).median().to_numpy()
