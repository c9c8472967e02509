"""Finding wild readings, while leaving bends, steps and speed-ups alone.

A reading is judged against the line through its nearest neighbours, in units of their own scatter
about that line. Around a step or a bend that scatter is large, so nothing there stands out.
"""

import math
from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.fusion.error_codes import ERROR_CODES
from wearcast.screening.neighbours import (
    NEIGHBOURS,
    ODD,
    WILD,
    Fit,
    extremes,
    fit_neighbours,
    leaps,
)
from wearcast.screening.noise import Noise

# How often noise alone may pass for a wild reading, in a whole record; and for a doubtful last
# reading, which decides more and is only ever resolved to the safe side.
_CHANCE, _LAST_CHANCE = 2e-3, 2e-2
_DWARFS = 10  # A miss of this many times the range of the others dwarfs them.
_GROSS = (
    0.1  # A few lone readings may line up by chance, so a miss must be this share of the level.
)
_RENEWED = 4  # No renewal makes a signal this many times what it ever was.
_ABSURD = 50  # No real reading is this many times the size of all the others, and of the limit.

_NO_MEASUREMENT = "cannot be a measurement beside the other readings"
_SLIPPED = "looks like a slipped decimal point, as {restored:.6g} would fit the other readings"
_LEAPS = "is one of a few readings that leap far away from the others and back"
_TOO_GOOD = "is several times better than new, as it would be in another unit"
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
    if not len(value):
        return []
    if (absurd := _absurd(time, value, limit)) or len(value) < 3:
        return absurd
    found = _wild(time, value, noise, sign) or _excursion(value)
    found = found or _better_than_new(value, sign, noise)
    if len(value) <= 2 * NEIGHBOURS and all(finding.kept for finding in found):
        return _slipped_on_a_curve(time, value) or found
    return found


def _absurd(time: FloatArray, value: FloatArray, limit: float | None) -> list[Finding]:
    """Every occurrence of a value, such as -999, that stands orders of magnitude from the rest."""
    low, next_low, next_high, high = extremes(value)
    for extreme, nearest, other in ((low, next_low, high), (high, next_high, low)):
        gap, size = abs(extreme - nearest), max(abs(nearest), abs(other))
        code = extreme in ERROR_CODES and _stands_apart(extreme, nearest, limit)
        if not code and not (size and gap > _ABSURD * max(size, abs(limit or 0))):
            continue
        odd = value == extreme
        rest, step = time[~odd], odd[:2].all() or odd[-2:].all()
        # A reading long after the others, or long before, has had time to move that far.
        if code or (not step and gap * np.ptp(rest) > _ABSURD * size * (time[-1] - time[0]) / 2):
            return [Finding(int(index), _NO_MEASUREMENT) for index in np.flatnonzero(odd)]
    return []


def _stands_apart(code: float, nearest: float, limit: float | None) -> bool:
    """Whether an error code is too far from the other readings and the limit to be a real one."""
    if code < 0:
        return nearest > code / 2 or (nearest == code and (limit or 0) > code / 2)
    return max(nearest, limit or 0) < code / 5


def _excursion(value: FloatArray) -> list[Finding]:
    """A few readings in a row that leap away and leap back, as a mistyped block does."""
    leave, back, margin = leaps(value)
    if margin < _DWARFS / 2 or not 2 < back - leave <= min(NEIGHBOURS, len(value) / 3):
        return []
    return [Finding(index, _LEAPS, possible=True) for index in range(leave, back)]


def _better_than_new(value: FloatArray, sign: int, noise: Noise) -> list[Finding]:
    """The last few readings, if they would pass for a renewal but are far too good for one."""
    new = -sign * value[0]
    if not _DWARFS * noise.size < new < -sign * value[-1] / _RENEWED:
        return []
    health = -sign * value
    first = int((health > _RENEWED * new).argmax())
    if first < len(value) / 2 or health[first:].min() < _RENEWED * health[:first].max():
        return []
    return [Finding(index, _TOO_GOOD) for index in range(first, len(value))]


def _wild(time: FloatArray, value: FloatArray, noise: Noise, sign: int) -> list[Finding]:
    fits = np.empty((len(value), 5))
    if not fit_neighbours(time, value, noise.size, noise.grain, fits):
        return []
    odd = np.flatnonzero(fits[:, 0] > ODD)
    found = [_judge(time, value, int(i), Fit(*fits[i].tolist()), noise, sign) for i in odd]
    wild = [finding for finding in found if finding]
    if len(wild) > 1 and len(value) <= NEIGHBOURS:  # They were judged against each other.
        return [max(wild, key=lambda finding: fits[finding.index, 0])]
    return [finding for finding in wild if not finding.kept] or wild


def _slipped_on_a_curve(time: FloatArray, value: FloatArray) -> list[Finding]:
    """A short record that bends too much for a line may still be straight in logarithms."""
    low, high = sorted((value.min(), value.max()), key=abs)
    if len(value) < 4 or low * high <= 0 or high / low < 3:
        return []
    logs, fits = np.log10(np.abs(value)), np.empty((len(value), 5))
    fit_neighbours(time, logs, 0.0, 0.0, fits)
    index = int(fits[:, 0].argmax())
    fit = Fit(*fits[index].tolist())
    miss, allowed = fit.expected - logs[index], 0.15
    if index == len(value) - 1:  # It may be real, so it must fit as closely as the others do.
        allowed = min(allowed, 4 * fit.scatter * fit.leverage + 0.015)
    from_nothing = index == 0 and miss > 0
    if fit.score < ODD or abs(abs(miss) - 1) > allowed or from_nothing:
        return []
    return [Finding(index, _SLIPPED.format(restored=value[index] * 10.0 ** round(miss)))]


def _judge(
    time: FloatArray, value: FloatArray, index: int, fit: Fit, noise: Noise, sign: int
) -> Finding | None:
    reading, last = value.item(index), index == len(value) - 1
    miss, spread = reading - fit.expected, max(fit.scatter, noise.size) * fit.leverage
    # A start from nothing, or a real collapse, can be a tenth of the rest by chance.
    from_nothing = index == 0 and abs(reading) < abs(fit.expected) < 3 * np.ptp(value[1:])
    restored = _restored(reading, fit.expected, spread if last and sign * miss >= 0 else None)
    if restored and abs(fit.expected) > spread and not from_nothing:
        return Finding(index, _SLIPPED.format(restored=restored))
    bar = noise.bar(int(fit.freedom), _LAST_CHANCE if last else _CHANCE / len(value)) * spread
    if len(value) <= NEIGHBOURS:  # So few readings prove little, but their range says something.
        bar = min(bar, _DWARFS * np.ptp(np.delete(value, index)))
    harmless = 0.0 if last else 2 * abs(value[-1] - value[0]) / len(value)  # Two usual changes.
    bar = max(bar, WILD * spread, harmless)
    if abs(miss) <= bar or not (fit.freedom or noise.freedom):
        return None
    reason = _FAR.format(expected=fit.expected)
    replicates = time.searchsorted(time[index], "right") - time.searchsorted(time[index])
    latest = time[index] == time[-1]
    if latest and replicates <= 2 and sign * miss >= 0:
        return Finding(index, reason, possible=True, kept=True)
    if not (last or noise.freedom) and fit.freedom < 3 and abs(miss) < _GROSS * abs(fit.expected):
        return None
    outvoted = replicates > (1 if latest else 2)
    if outvoted or _against_the_trend(value, index, sign, bar / fit.leverage):
        return Finding(index, reason, possible=True)
    return None


def _against_the_trend(value: FloatArray, index: int, sign: int, tolerance: float) -> bool:
    """A reading far from the line may still be part of a bend, unless it turns back."""
    reading = value[index]
    if index == len(value) - 1:
        return bool(sign * (value[index - 1] - reading) > tolerance)
    if index > 0:
        return bool((value[index - 1] - reading) * (value[index + 1] - reading) > 0)
    # Running-in makes a steep start, but not one that dwarfs all the wear that follows.
    steep = (value[1] - reading) * (value[-1] - value[1]) > 0
    return bool(abs(value[1] - reading) > (_DWARFS if steep else 0.25) * np.ptp(value[1:]))


def _restored(reading: float, expected: float, spread: float | None) -> float | None:
    """The reading with its decimal point moved, if that brings it back among the others: roughly,
    or, where the `spread` of a sound reading is given, about as close as such a reading lies."""
    if reading * expected <= 0 or not (places := round(math.log10(expected / reading))):
        return None
    restored, size = reading * 10.0**places, abs(expected)
    allowed = 0.35 * size if spread is None else min(0.2 * size, 4 * spread + 0.03 * size)
    return restored if abs(restored - expected) <= allowed else None
