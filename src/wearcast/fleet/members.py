"""The forecasters in the blend, and backtests of them on a group of assets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.draws import Draws
from wearcast.core.forecast import sample_quantiles
from wearcast.fleet.stacking import LEVELS, Trial
from wearcast.forecasters.drift import Drift
from wearcast.forecasters.grid import time_grid
from wearcast.forecasters.kalman import Kalman
from wearcast.forecasters.pooled import Pooled
from wearcast.forecasters.protocol import Forecaster
from wearcast.forecasters.sisters import Sisters

NAMES = ("kalman", "sisters", "pooled", "drift")
_DRAWS = Draws(0, 128)
_FOLDS = 3
_SCORED = 4  # readings of each asset


def learn_members(sisters: Sequence[Asset]) -> dict[str, Forecaster]:
    kalman = Kalman().learn(sisters)
    members = (kalman, Sisters.after(kalman, sisters), Pooled().learn(sisters), Drift())
    return dict(zip(NAMES, members, strict=True))


def all_cut_back(assets: Sequence[Asset], share: float) -> list[Trial]:
    """Every record is cut alike, so each sister sees only as far ahead as it does today."""
    cuts = [_cut(asset, share) for asset in assets]
    members = learn_members(cuts)
    trials = (_trial(members, cut, asset, np.inf) for cut, asset in zip(cuts, assets, strict=True))
    return list(filter(None, trials))


def each_left_out(assets: Sequence[Asset]) -> Iterator[Trial]:
    """Some records are cut and the rest stay whole. Only ages that the rest reach are scored."""
    for fold in range(min(_FOLDS, len(assets))):
        places = range(fold, len(assets), _FOLDS)
        cuts = {i: _cut(assets[i], (0.5, 0.65)[i // 2 % 2]) for i in places}
        fleet = [cuts.get(i, asset) for i, asset in enumerate(assets)]
        members, oldest = learn_members(fleet), max(asset.age for asset in fleet)
        yield from filter(None, (_trial(members, cuts[i], assets[i], oldest) for i in places))


def _cut(asset: Asset, share: float) -> Asset:
    time = asset.signal.time
    kept = min(max(round(share * len(time)), 3), len(time) - 1)
    return asset if kept < 3 else replace(asset, signal=asset.signal.until(time[kept - 1]))


def _trial(members: Mapping[str, Forecaster], cut: Asset, whole: Asset, oldest: float) -> Trial | None:
    """A member with no forecast is stood in for by the first."""
    seen = cut.signal
    later = whole.signal.until(cut.born + 1.001 * oldest).select(slice(len(seen), None))
    if not len(later) or seen.span == 0:
        return None
    scored = sorted({round((len(later) - 1) * k / (_SCORED - 1)) for k in range(_SCORED)})
    ahead = later.time[scored] - seen.time[-1]
    grid = time_grid(seen, ahead[-1], seen.span)
    quantiles: list[FloatArray] = []
    for member in members.values():
        forecast = member.forecast(cut, grid, _DRAWS)
        if forecast is None:
            quantiles.append(quantiles[0])
        else:
            quantiles.append(sample_quantiles(forecast.readings(ahead, _DRAWS), LEVELS))
    return Trial(later.value[scored], np.array(quantiles))
