"""Finding wild readings, while leaving bends, steps and speed-ups alone.

A reading is judged against the line through its nearest neighbours, in units of their own scatter
about that line. Around a step or a bend that scatter is large, so nothing there stands out.
"""

import math
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.compiled import compiled
from wearcast.fleet.noise import Noise

_NEIGHBOURS = 8
_ODD = 4.0  # The score from which a reading gets a closer look.
_WILD = 7.0  # The least score of a wild reading, however well the noise is known.
# How often noise alone may pass for a wild reading, in a whole record; and for a doubtful last
# reading, which decides more and is only ever resolved to the safe side.
_CHANCE, _LAST_CHANCE = 2e-3, 1e-2
_DWARFS = 10  # A miss of this many times the range of the others dwarfs them.
_ABSURD = 50  # No real reading is this many times the size of all the others, and of the limit.
_ERROR_CODES = (-999.0, -999.25, -999.9, -999.99, -9999.0, -99999.0)

_NO_MEASUREMENT = "cannot be a measurement beside the other readings"
_SLIPPED = "looks like a slipped decimal point, as {restored:.6g} would fit the other readings"
_FAR = "is far from the {expected:.4g} that the readings around it suggest"


@dataclass(frozen=True)
class Finding:
    """A doubtful reading, by its index. `reason` continues a sentence that starts with its value.

    `possible` is true where nothing but its distance from the others speaks against it.
    """

    index: int
    reason: str
    possible: bool = False
    kept: bool = False


def screen(
    time: FloatArray, value: FloatArray, noise: Noise, sign: int, limit: float | None
) -> list[Finding]:
    """The doubtful readings of one life. `sign` is the direction of wear, or 0 if unknown."""
    if len(value) < 3:
        return []
    found = _absurd(time, value, limit) or _wild(time, value, noise, sign)
    if len(value) <= 2 * _NEIGHBOURS and all(finding.kept for finding in found):
        return _slipped_on_a_curve(time, value) or found
    return found


def _absurd(time: FloatArray, value: FloatArray, limit: float | None) -> list[Finding]:
    """Every occurrence of a value, such as -999, that stands orders of magnitude from the rest."""
    low, next_low, next_high, high = _extremes(value)
    for extreme, nearest, other in ((low, next_low, high), (high, next_high, low)):
        gap, size = abs(extreme - nearest), max(abs(nearest), abs(other))
        code = extreme in _ERROR_CODES and nearest > extreme / 2
        if not code and not (size and gap > _ABSURD * max(size, abs(limit or 0))):
            continue
        odd = value == extreme
        rest = time[~odd]
        # A reading long after the others, or long before, has had time to move that far.
        if code or gap * (rest[-1] - rest[0]) > _ABSURD * size * (time[-1] - time[0]) / 2:
            return [Finding(int(index), _NO_MEASUREMENT) for index in np.flatnonzero(odd)]
    return []


def _wild(time: FloatArray, value: FloatArray, noise: Noise, sign: int) -> list[Finding]:
    fits = np.empty((len(value), 5))
    if not _fit_neighbours(time, value, noise.size, noise.grain, fits):
        return []
    odd = np.flatnonzero(fits[:, 0] > _ODD)
    found = [_judge(time, value, int(i), _Fit(*fits[i].tolist()), noise, sign) for i in odd]
    wild = [finding for finding in found if finding]
    if len(wild) > 1 and len(value) <= _NEIGHBOURS:  # They were judged against each other.
        return [max(wild, key=lambda finding: fits[finding.index, 0])]
    return [finding for finding in wild if not finding.kept] or wild


def _slipped_on_a_curve(time: FloatArray, value: FloatArray) -> list[Finding]:
    """A short record that bends too much for a line may still be straight in logarithms."""
    low, high = sorted((value.min(), value.max()), key=abs)
    if len(value) < 4 or low * high <= 0 or high / low < 3:
        return []
    logs, fits = np.log10(np.abs(value)), np.empty((len(value), 5))
    _fit_neighbours(time, logs, 0.0, 0.0, fits)
    index = int(fits[:, 0].argmax())
    miss = fits.item(index, 1) - logs[index]
    from_nothing = index == 0 and miss > 0
    if fits[index, 0] < _ODD or abs(abs(miss) - 1) > 0.15 or from_nothing:
        return []
    return [Finding(index, _SLIPPED.format(restored=value[index] * 10.0 ** round(miss)))]


@dataclass(frozen=True)
class _Fit:
    """What the neighbours say of a reading. `leverage` turns their scatter into that of its miss,
    and `score` is the miss in those units."""

    score: float
    expected: float
    scatter: float
    leverage: float
    freedom: float


def _judge(
    time: FloatArray, value: FloatArray, index: int, fit: _Fit, noise: Noise, sign: int
) -> Finding | None:
    reading, last = value.item(index), index == len(value) - 1
    miss, spread = reading - fit.expected, max(fit.scatter, noise.size) * fit.leverage
    # A real collapse, or a start from nothing, can be a tenth of the rest by chance.
    strict = sign * miss >= 0 if last else index == 0 and abs(reading) < abs(fit.expected)
    if restored := _restored(reading, fit.expected, spread if strict else None):
        return Finding(index, _SLIPPED.format(restored=restored))
    bar = noise.bar(int(fit.freedom), _LAST_CHANCE if last else _CHANCE / len(value)) * spread
    if len(value) <= _NEIGHBOURS:  # So few readings prove little, but their range says something.
        bar = min(bar, _DWARFS * np.ptp(np.delete(value, index)))
    bar = max(bar, _WILD * spread)
    if abs(miss) <= bar or not (fit.freedom or noise.freedom):
        return None
    reason = _FAR.format(expected=fit.expected)
    replicates = time.searchsorted(time[index], "right") - time.searchsorted(time[index])
    if replicates > 2:
        wild = True
    elif time[index] == time[-1]:
        if sign * miss >= 0:
            return Finding(index, reason, possible=True, kept=True)
        wild = replicates > 1 or sign * (value[index - 1] - reading) > bar / fit.leverage
    elif index == 0:
        # Running-in makes a steep start, but not one that dwarfs all the wear that follows.
        steep = (value[1] - reading) * (value[-1] - value[1]) > 0
        wild = abs(value[1] - reading) > (_DWARFS if steep else 0.25) * np.ptp(value[1:])
    else:
        wild = (value[index - 1] - reading) * (value[index + 1] - reading) > 0
    return Finding(index, reason, possible=True) if wild else None


def _restored(reading: float, expected: float, spread: float | None) -> float | None:
    """The reading with its decimal point moved, if that brings it back among the others: roughly,
    or, where the `spread` of a sound reading is given, about as close as such a reading lies."""
    if reading * expected <= 0 or not (places := round(math.log10(expected / reading))):
        return None
    restored, size = reading * 10.0**places, abs(expected)
    allowed = 0.35 * size if spread is None else min(0.2 * size, 4 * spread + 0.03 * size)
    return restored if abs(restored - expected) <= allowed else None


@compiled
def _extremes(value: FloatArray) -> tuple[float, float, float, float]:
    """The two lowest and the two highest distinct values, in order."""
    low = high = value[0]
    for reading in value:
        low, high = reading if reading < low else low, reading if reading > high else high
    next_low, next_high = high, low
    for reading in value:
        next_low = reading if low < reading < next_low else next_low
        next_high = reading if next_high < reading < high else next_high
    return low, next_low, next_high, high


@compiled
def _fit_neighbours(
    time: FloatArray, value: FloatArray, noise: float, grain: float, fits: FloatArray
) -> bool:
    """Fill in a `_Fit` for each reading, and say whether any is odd.

    Two wild readings close together would hide each other, so one neighbour may be left out if it
    is wild too. The first two and the last two never count as such a pair: they may be a step.
    """
    count, any_odd = len(value), False
    for i in range(count):
        stop = i + 1 + _NEIGHBOURS // 2
        stop = _NEIGHBOURS + 1 if stop <= _NEIGHBOURS else stop
        stop = count if stop > count else stop
        first = stop - _NEIGHBOURS - 1 if stop > _NEIGHBOURS else 0
        miss, scatter, leverage, _ = _line(time, value, first, stop, i, i)
        freedom = stop - first - 3
        if freedom > 3 and abs(miss) > _WILD / 2 * noise and abs(miss) > scatter:
            for j in range(first, stop):
                if j != i and 1 < i + j < 2 * count - 3:
                    own, rest, lever, other = _line(time, value, first, stop, i, j)
                    if rest < scatter and other > _WILD * (rest if rest > noise else noise):
                        miss, scatter, leverage, freedom = own, rest, lever, stop - first - 4
        scatter = grain if scatter < grain else scatter
        fits[i, 0] = abs(miss) / (scatter * leverage)
        fits[i, 1] = value[i] - miss
        fits[i, 2] = scatter
        fits[i, 3] = leverage
        fits[i, 4] = freedom
        if count > 2 * _NEIGHBOURS and abs(miss) < _ODD * noise * leverage:
            fits[i, 0] = 0.0
        any_odd |= fits[i, 0] > _ODD
    return any_odd


@compiled
def _line(
    time: FloatArray, value: FloatArray, first: int, stop: int, one: int, other: int
) -> tuple[float, float, float, float]:
    """Fit a line to a window without two of its readings (or one, given twice).

    Returns the first one's miss, the scatter, the miss's leverage, and the other's distance.
    """
    n = mean_t = mean_v = tt = tv = vv = 0.0
    for j in range(first, stop):
        if j != one and j != other:
            n += 1
            mean_t += time[j] - time[one]
            mean_v += value[j] - value[one]
    mean_t, mean_v = mean_t / n, mean_v / n
    for j in range(first, stop):
        if j != one and j != other:
            t, v = time[j] - time[one] - mean_t, value[j] - value[one] - mean_v
            tt, tv, vv = tt + t * t, tv + t * v, vv + v * v
    if tt <= 1e-12 * mean_t * mean_t:  # All at one time: they say nothing of any other.
        return -mean_v, np.sqrt(vv / (n - 1)), np.sqrt(1 + 1 / n) if mean_t == 0 else np.inf, 0.0
    slope, far = tv / tt, time[other] - time[one] - mean_t
    # Two readings cannot show their scatter, so all of their change may be scatter.
    scatter = np.sqrt(abs(vv - slope * tv) / (n - 2) if n > 2 else vv / 2)
    distance = abs(value[other] - value[one] - mean_v - slope * far)
    return (
        slope * mean_t - mean_v,
        scatter,
        np.sqrt(1 + 1 / n + mean_t * mean_t / tt),
        distance / np.sqrt(1 + 1 / n + far * far / tt),
    )
