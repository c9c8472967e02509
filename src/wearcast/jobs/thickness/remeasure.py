"""Which locations to measure again before trusting their dates, and why."""

from collections.abc import Iterator, Sequence

import numpy as np

from wearcast.core.asset import Asset
from wearcast.core.notes import Note
from wearcast.jobs.thickness.rule import GROSS, Working
from wearcast.screening.history import History
from wearcast.screening.noise import group_noise, own_noise

# The kinds of note that call for another reading, and what the list calls each.
REASONS = {
    "growth": "growth",
    "set_aside": "suspected typo",
    "remeasure": "suspect last reading",
    "speed_up": "speed-up",
    "far_apart": "answers far apart",
    "close_readings": "readings too close",
    "no_life": "no life yet",
    "unmeasured": "no reading since renewal",
}
_PLAIN_GROWTH = 0.03  # A share of the wall that is too much growth however noisy the gauge.
_CLOSE = 0.5  # Years.
_FAR_APART = 3.0


def gauge_scatter(assets: Sequence[Asset]) -> float:
    """The usual noise of a reading; 0 if the register is too small to show it."""
    return group_noise([own_noise(a.signal.time, a.signal.value) for a in assets]).size


def doubts(
    history: History, working: Working, median_life: float, cap: float, scatter: float
) -> Iterator[Note]:
    """What the rule's working shows that screening does not. Lives are in years."""
    asset, last, previous = history.asset, working.last, working.previous
    if np.isnan(last.time):
        return
    signal = asset.signal
    name, row = asset.name, int(signal.rows[-1])
    newest = signal.value[signal.time.searchsorted(signal.time[-1])]
    before = last.thickness if signal.time[-1] > last.time else previous.thickness
    if newest - before > min(2 * scatter, _PLAIN_GROWTH * before):
        message = f"The wall seems to have grown by {newest - before:.3g}, to {newest:.4g}."
        if signal.time[-1] > last.time:
            message += f" Growth of over {GROSS:.0%} is left out of the rule."
        yield Note("growth", f"{message} Measure again, or log the replacement.", name, row)
    if last.time - previous.time < _CLOSE * working.year:
        message = "The last two readings are under six months apart, so noise may swamp the "
        yield Note("close_readings", message + "short-term rate.", name, row)
    rule_life = working.life(np.nan if asset.limit is None else asset.limit)
    if np.isnan(rule_life) and np.isnan(median_life):
        lacking = "a required thickness" if asset.limit is None else "a second reading"
        yield Note("no_life", f"Without {lacking}, only the cap sets the date.", name, row)
    shorter, longer = np.minimum(rule_life, median_life), np.maximum(rule_life, median_life)
    if 0 < shorter < 2 * cap and longer > _FAR_APART * shorter:
        lives = (
            f"{life:.3g} years" if life < np.inf else "no end" for life in (rule_life, median_life)
        )
        message = (
            "The rule gives {} and the forecast {}. Another reading would tell which is right."
        )
        yield Note("far_apart", message.format(*lives), name, row)
