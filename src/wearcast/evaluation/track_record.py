"""How the method did on this very data, when the end of each record was held back."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset, counts_from_zero
from wearcast.core.forecast import sample_quantiles
from wearcast.core.register import Register
from wearcast.evaluation.trials import Hindsight, Trial
from wearcast.pipeline.settings import Settings
from wearcast.pipeline.workers import Workers
from wearcast.screening.history import History

_SEEN = 0.7  # The share of a life's readings that its forecast is made from.
_FEWEST_TIMES = 3  # Two to forecast from, and one to check.
# The track record is printed by default, so its cost is bounded. A group is thinned only if it is
# large, since the blend depends on the sisters that it has.
_MOST_ASSETS, _LARGE_GROUP, _MOST_READINGS, _MOST_SCORED = 200, 50, 200_000, 25


@dataclass(frozen=True)
class TrackRecord:
    """Of so many later `readings` of so many `assets`, the band at `level` `held` so many.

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
    """Screening, learning and the blend's weights all start afresh on the shortened records."""
    assets = register.assets
    if settings.as_of is not None:
        assets = tuple(asset.until(settings.as_of) for asset in assets)
    groups = _sample(assets)
    register = replace(register, assets=tuple(asset for group in groups for asset in group))
    histories = Hindsight.traced(register)
    origins: dict[Hashable, float] = {}
    for group in groups:
        own = _origins([histories[asset.name] for asset in group], register.clock.calendar)
        origins.update(zip((asset.name for asset in group), own, strict=True))
    trials = Hindsight(register, histories, _MOST_SCORED).trials(origins, settings, workers)
    tallies = workers.map("Testing", partial(_tally, band=settings.band), trials)
    if not (tested := [tally for tally in tallies if tally is not None]):
        return TrackRecord(settings.level)
    readings, held, error, line_error = np.sum(tested, axis=0).tolist()
    errors = error / readings, line_error / readings
    return TrackRecord(settings.level, len(tested), int(readings), int(held), *errors)


def _sample(assets: Iterable[Asset]) -> list[list[Asset]]:
    """Groups of assets to test on, chosen without regard to their readings' values."""
    by_name: dict[Hashable, list[Asset]] = defaultdict(list)
    for asset in assets:
        if len(asset.signal) >= _FEWEST_TIMES:
            by_name[asset.group].append(asset)
    groups, rng = list(by_name.values()), np.random.default_rng(0)
    chosen: list[list[Asset]] = []
    room, readings = _MOST_ASSETS, _MOST_READINGS
    crowded = sum(map(len, groups)) > _MOST_ASSETS
    quota = max(_MOST_ASSETS // len(groups), _LARGE_GROUP) if crowded else _MOST_ASSETS
    for group in (groups[index] for index in rng.permutation(len(groups))):
        usual = sum(len(asset.signal) for asset in group) / len(group)
        size = min(len(group), quota, math.ceil(readings / usual))
        if 0 < size <= room:
            chosen.append([group[index] for index in np.sort(rng.permutation(len(group))[:size])])
            room, readings = room - size, readings - round(size * usual)
    return chosen


def _origins(group: Sequence[History], calendar: bool) -> list[float]:
    """Where to cut each record of one group. One that cannot be tested is left whole.

    Where times are dates or years, and not ages, all are cut at once, so that no sister's later
    readings inform an earlier forecast: at the time that leaves the most of them testable.
    """
    spans = np.array([_testable(history) for history in group])
    earliest, own, end = spans[np.isfinite(spans[:, 1])].T
    times = [history.asset.signal.time for history in group]
    first, last = min(time[0] for time in times), max(time[-1] for time in times)
    if not len(own) or (not calendar and counts_from_zero(max(first, 0), last - first)):
        return spans[:, 1].tolist()
    testable = ((earliest <= own[:, None]) & (own[:, None] < end)).sum(axis=1)
    best = np.sort(own[testable >= 0.9 * testable.max()])
    return [float(best[len(best) // 2])] * len(group)


def _testable(history: History) -> tuple[float, float, float]:
    """The earliest origin, the best one and the end, of the last life that is long enough."""
    for places in reversed(history.places):
        if len(time := np.unique(history.asset.signal.time[places])) >= _FEWEST_TIMES:
            return time[1], time[round(_SEEN * len(time)) - 1], time[-1]
    return np.inf, np.inf, np.inf


def _tally(trial: Trial, band: FloatArray) -> tuple[int, int, float, float] | None:
    """Readings, those held, and the summed errors of the forecast and of a straight line."""
    scored = trial.outcome.scored
    if not scored.any() or (samples := trial.readings()) is None:
        return None
    truth, seen = trial.outcome.later.value[scored], trial.case.history.current.signal
    low, median, high = sample_quantiles(samples[scored], band).T
    time = (seen.time - seen.time[-1]) / seen.span
    line = np.polyval(np.polyfit(time, seen.value, 1), trial.ahead[scored] / seen.span)
    rounding = 1e-12 * np.abs(truth)
    held = int(np.count_nonzero((low - rounding <= truth) & (truth <= high + rounding)))
    line_misses = np.abs(line - truth)
    return len(truth), held, np.abs(median - truth).sum(), line_misses[line_misses > rounding].sum()
