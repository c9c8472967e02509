"""How the method did on this very data, when the end of each record was held back."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.register import Register, group_by
from wearcast.evaluation.folds import FEWEST_TIMES, holdout_fold
from wearcast.evaluation.splitter import Split, Splitter
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers

# The track record is printed by default, so its cost is bounded. A group is thinned only if it is
# large, since a forecast depends on the sisters that it has.
_MOST_ASSETS, _LARGE_GROUP, _MOST_READINGS, _MOST_SCORED = 200, 50, 200_000, 25


@dataclass(frozen=True)
class TrackRecord:
    """How many held-out readings fell inside the forecast interval.

    `held` of the `readings` did. They come from `assets` assets, and `level` is the target.
    `error` is the median's mean absolute error, and `line_error` that of a least-squares line.
    """

    level: float = 0.9
    assets: int = 0
    readings: int = 0
    held: int = 0
    error: float = math.nan
    line_error: float = math.nan

    @property
    def tested(self) -> bool:
        return self.readings > 0

    @property
    def coverage(self) -> float:
        return self.held / self.readings if self.tested else math.nan

    @property
    def error_ratio(self) -> float:
        return self.error / self.line_error if self.line_error > 0 else math.nan

    def __str__(self) -> str:
        if not self.tested:
            return "Nothing could be tested: no record is long enough to hold a reading back."
        assets = "one record" if self.assets == 1 else f"{self.assets} records"
        readings = "reading" if self.readings == 1 else "readings"
        words = (
            f"With the end of {assets} held back, the {100 * self.level:g} % band held "
            f"{self.held} of {self.readings} later {readings}"
        )
        if math.isnan(ratio := self.error_ratio):
            return f"{words}; a straight line was exact."
        return f"{words}; error {float(f'{ratio:.2g}'):g} × a straight line's."


def track_record(register: Register, settings: Settings, workers: Workers) -> TrackRecord:
    """Hold back the end of each record, and screen, learn and forecast from what is left."""
    assets = _sample(register.until(settings.as_of).assets)
    splitter = Splitter(replace(register, assets=assets), _MOST_SCORED)
    fold = holdout_fold(splitter.histories.values(), calendar=register.clock.calendar)
    splits = splitter.split(fold, settings, workers)
    tallies = workers.map("Testing", partial(_tally, band=settings.band), splits)
    if not (tested := [tally for tally in tallies if tally is not None]):
        return TrackRecord(settings.level)
    readings, held, error, line_error = np.sum(tested, axis=0).tolist()
    errors = error / readings, line_error / readings
    return TrackRecord(settings.level, len(tested), int(readings), int(held), *errors)


def _sample(assets: Iterable[Asset]) -> tuple[Asset, ...]:
    """The assets to test on, chosen without regard to their readings' values."""
    long_enough = (asset for asset in assets if len(asset.signal) >= FEWEST_TIMES)
    groups = list(group_by(long_enough, lambda asset: asset.group).values())
    rng = np.random.default_rng(0)
    chosen: list[Asset] = []
    assets_left, readings_left = _MOST_ASSETS, _MOST_READINGS
    crowded = sum(map(len, groups)) > _MOST_ASSETS
    quota = max(_MOST_ASSETS // len(groups), _LARGE_GROUP) if crowded else _MOST_ASSETS
    for group in (groups[index] for index in rng.permutation(len(groups))):
        mean_length = sum(len(asset.signal) for asset in group) / len(group)
        size = min(len(group), quota, math.ceil(readings_left / mean_length))
        if 0 < size <= assets_left:
            chosen += [group[index] for index in np.sort(rng.permutation(len(group))[:size])]
            assets_left -= size
            readings_left -= round(size * mean_length)
    return tuple(chosen)


def _tally(split: Split, band: FloatArray) -> tuple[int, int, float, float] | None:
    """Readings, those held, and the summed errors of the forecast and of a straight line."""
    scored = split.scored
    if not scored.any() or (forecast := split.forecast()) is None:
        return None
    truth, seen = split.later.value[scored], split.model.history.current.signal
    low, median, high = forecast.quantiles(split.ahead[scored], band, split.model.draws).T
    # The baseline is the least-squares line through the readings seen.
    centre, mean = seen.time.mean(), seen.value.mean()
    time = (seen.time - centre) / seen.span
    ahead = (seen.time[-1] + split.ahead[scored] - centre) / seen.span
    line = mean + ahead * (time @ (seen.value - mean)) / (time @ time)
    rounding = 1e-12 * np.abs(truth)
    held = int(np.count_nonzero((low - rounding <= truth) & (truth <= high + rounding)))
    line_misses = np.abs(line - truth)
    return len(truth), held, np.abs(median - truth).sum(), line_misses[line_misses > rounding].sum()
