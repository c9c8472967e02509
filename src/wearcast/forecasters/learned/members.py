"""The forecasters in the blend, and backtests of them on a group of assets."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.draws import Draws
from wearcast.core.forecast import Forecast, sample_quantiles
from wearcast.forecasters.drift import Drift
from wearcast.forecasters.grid import time_grid
from wearcast.forecasters.kalman import Kalman
from wearcast.forecasters.lagged import Lagged
from wearcast.forecasters.learned.pooled import Pooled
from wearcast.forecasters.learned.sisters import Sisters
from wearcast.forecasters.protocol import Forecaster

NAMES = ("kalman", "sisters", "pooled", "rvr", "drift")
LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_DRAWS = Draws(0, 128)
_FOLDS = 3
_SCORED = 4  # readings of each asset


@dataclass(frozen=True, eq=False)
class Members:
    kalman: Kalman = field(default_factory=Kalman)
    sisters: Sisters = field(default_factory=Sisters)
    pooled: Pooled = field(default_factory=Pooled)

    @classmethod
    def learnt(cls, sisters: Sequence[Asset]) -> "Members":
        kalman = Kalman().learn(sisters)
        return cls(kalman, Sisters.after(kalman, sisters), Pooled().learn(sisters))

    def others(
        self, asset: Asset, ahead: FloatArray, draws: Draws, wanted: Iterable[bool] = (True,) * 4
    ) -> list[Forecast | None]:
        """The forecasts of the members after the filter. A young record has no recent rate or
        scatter of its own, which all but the sister curves need."""
        grown = len(asset.signal) >= 3 and not self.kalman.finds_young(asset)
        members: tuple[Forecaster, ...] = (self.sisters, self.pooled, Lagged(), Drift())
        return [
            member.forecast(asset, ahead, draws)
            if asked and (member is self.sisters or grown)
            else None
            for member, asked in zip(members, wanted, strict=True)
        ]


class Outcome(NamedTuple):
    """Later readings of one asset, and the quantiles forecast for them (member, reading, level)."""

    truth: FloatArray
    quantiles: FloatArray


def all_cut_back(assets: Sequence[Asset], share: float) -> list[Outcome]:
    """Every record is cut alike, so each sister sees only as far ahead as it does today."""
    cuts = [_cut(asset, share) for asset in assets]
    members = Members.learnt(cuts)
    pairs = zip(cuts, assets, strict=True)
    return list(filter(None, (_outcome(members, cut, whole, np.inf) for cut, whole in pairs)))


def each_left_out(assets: Sequence[Asset]) -> Iterator[Outcome]:
    """Some records are cut and the rest stay whole. Only ages that the rest reach are scored."""
    for fold in range(min(_FOLDS, len(assets))):
        places = range(fold, len(assets), _FOLDS)
        cuts = {i: _cut(assets[i], (0.5, 0.65)[i // 2 % 2]) for i in places}
        fleet = [cuts.get(i, asset) for i, asset in enumerate(assets)]
        members, oldest = Members.learnt(fleet), max(asset.age for asset in fleet)
        yield from filter(None, (_outcome(members, cuts[i], assets[i], oldest) for i in places))


def _cut(asset: Asset, share: float) -> Asset:
    time = asset.signal.time
    kept = min(max(round(share * len(time)), 3), len(time) - 1)
    return asset if kept < 3 else replace(asset, signal=asset.signal.until(time[kept - 1]))


def _outcome(members: Members, cut: Asset, whole: Asset, oldest: float) -> Outcome | None:
    """The filter stands in for a member with no forecast, as it does in the blend."""
    seen = cut.signal
    later = whole.signal.until(cut.born + 1.001 * oldest).select(slice(len(seen), None))
    if not len(later) or seen.span == 0:
        return None
    scored = sorted({round((len(later) - 1) * k / (_SCORED - 1)) for k in range(_SCORED)})
    ahead = later.time[scored] - seen.time[-1]
    grid = time_grid(seen, ahead[-1], seen.span)
    forecasts = [members.kalman.forecast(cut, grid, _DRAWS), *members.others(cut, grid, _DRAWS)]
    samples = [None if one is None else one.readings(ahead, _DRAWS) for one in forecasts]
    filled = np.array([samples[0] if one is None else one for one in samples])
    return Outcome(later.value[scored], sample_quantiles(filled, LEVELS))
