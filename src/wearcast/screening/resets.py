"""Finding replacements and cleanings that nobody logged."""

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.compiled import compiled
from wearcast.screening.noise import LONG, Noise

_CLEAR = 2.0  # The score from which a step gets a closer look.
_PLAIN = 10.0  # The score from which it is plain, however few readings show the noise.
RARE = 2e-3  # How often noise alone may pass for a reset, in a record from which none is expected.
_ABOVE_SCATTER = 4.0  # A long record can prove a small step, but a reset is not small.
_OF_RANGE = 0.08  # Nor is it a detail beside all that the record spans.
# A rested battery recovers too, but little and briefly. A reset undoes this share of the wear and
# buys this share of the time that the wear took, or else it holds for this many readings.
_UNDONE, _BOUGHT, _HOLDS = 0.55, 0.5, 24


def find_resets(
    time: FloatArray, wear: FloatArray, noise: Noise, chance: float, *, guessed: bool
) -> list[int]:
    """The index of the first reading after each reset. `wear` is signed so that it rises.

    `chance` is how often noise alone may pass for one. Where that sign is `guessed`, a step
    is a reset only if clear wear came before it.
    """
    count = len(time)
    if count < (3 if noise.freedom else 4):
        return []
    # Wide windows see through noise, but only narrow ones fit between resets that come often.
    width = min(max(count // 12, 5), 24)
    wide = _with_width(time, wear, noise, chance, guessed, width)
    narrow = _with_width(time, wear, noise, chance, guessed, 3) if count > LONG else []
    return narrow if len(narrow) > max(len(wide), count / width / 3, 2) else wide


def _with_width(
    time: FloatArray, wear: FloatArray, noise: Noise, chance: float, guessed: bool, width: int
) -> list[int]:
    count, steps = len(time), np.zeros((len(time), 4))
    if not _fit_steps(time, wear, width, noise.size, steps):
        return []
    resets: list[int] = []
    least = _OF_RANGE * np.ptp(wear)
    for index in np.flatnonzero((steps[:, 0] > _CLEAR) & (steps[:, 1] > least)).tolist():
        score, drop, level, freedom = steps[index].tolist()
        near = steps[max(index - 2, 0) : index + 3, 0]
        bar = noise.bar(int(freedom), chance / count)
        if score < near.max() or score <= (min(bar, _PLAIN) if freedom > 1 else bar):
            continue
        first = resets[-1] if resets else 0
        worn = level - float(np.median(wear[first : first + 1 + min((index - first) // 8, width)]))
        if worn < (drop / 4 if guessed and not resets else -drop / 2):
            continue
        due = time.searchsorted(time[index] + _BOUGHT * (time[index - 1] - time[first]), "right")
        most = drop >= _UNDONE * worn and _stays_below(wear[index : max(due, index + 2)], level)
        held = wear[index : index + _HOLDS]
        if most or (len(held) >= _HOLDS / 2 and _stays_below(held, level - drop / 3)):
            resets.append(index)
    return resets


def _stays_below(wear: FloatArray, level: float) -> bool:
    return int(np.count_nonzero(wear > level)) <= len(wear) // 8


@compiled
def _fit_steps(
    time: FloatArray, wear: FloatArray, width: int, noise: float, steps: FloatArray
) -> bool:
    """For each gap with two readings after it, fit a step between two lines of one slope.

    Fills in its score, its size, the level before it and the fit's degrees of freedom, and says
    whether any step is clear.
    """
    count, any_clear = len(time), False
    for k in range(1 if count < 12 else 2, count - 1):  # One odd first reading is no life.
        if time[k] == time[k - 1] or wear[k] >= wear[k - 1] or wear[k + 1] >= wear[k - 1]:
            continue
        first, stop = k - width if k > width else 0, k + width if k + width < count else count
        t0, w0, tt0, tw0, ww0 = _moments(time, wear, first, k, k)
        t1, w1, tt1, tw1, ww1 = _moments(time, wear, k, stop, k)
        tt, tw, freedom = tt0 + tt1, tw0 + tw1, stop - first - 3
        slope = tw / tt if tt > 0 else 0.0
        scatter = np.sqrt(abs(ww0 + ww1 - slope * tw) / freedom) if freedom else 0.0
        scatter = scatter if scatter > noise else noise
        drop = w0 - w1 + slope * (t1 - t0)
        if (count > LONG and drop < _ABOVE_SCATTER * scatter) or wear[k - 1] - wear[k] < drop / 3:
            continue
        leverage = 1 / (k - first) + 1 / (stop - k) + ((t1 - t0) ** 2 / tt if tt > 0 else 0.0)
        score = drop / (np.sqrt(leverage) * scatter)
        level = w0 + slope * (time[k - 1] - time[k] - t0)
        steps[k, 0] = score
        steps[k, 1] = drop
        steps[k, 2] = wear[k] + level
        steps[k, 3] = freedom
        any_clear |= score > _CLEAR
    return any_clear


@compiled
def _moments(
    time: FloatArray, wear: FloatArray, first: int, stop: int, origin: int
) -> tuple[float, float, float, float, float]:
    """A window's means, measured from the reading at `origin`, and its centred sums of products."""
    st = sw = tt = tw = ww = 0.0
    for j in range(first, stop):
        t, w = time[j] - time[origin], wear[j] - wear[origin]
        st, sw, tt, tw, ww = st + t, sw + w, tt + t * t, tw + t * w, ww + w * w
    n = stop - first
    return st / n, sw / n, tt - st * st / n, tw - st * sw / n, ww - sw * sw / n
