"""The automatic forecaster: its members' quantiles, averaged with weights set by backtests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.draws import Draws
from wearcast.core.forecast import Forecast
from wearcast.fleet.members import NAMES, all_cut_back, each_left_out, learn_members
from wearcast.fleet.stacking import Mix, stack
from wearcast.forecasters.choosing import teachers
from wearcast.forecasters.protocol import Forecaster
from wearcast.forecasters.sisters import MOST_CURVES

# The safe defaults, in the order of NAMES: for a lone asset, for ages that no sister has reached,
# and for ages that sisters have lived through.
ALONE = Mix(np.array([0.9, 0, 0, 0.1]))
UNSEEN = Mix(np.array([0.42, 0.42, 0.08, 0.08]), 1.1)
SEEN = Mix(np.array([0.1, 0.52, 0.35, 0.03]), 0.95)
_MOST_TESTED = 48
_LEAST_WEIGHT = 0.02
_HALF = 0.15


@dataclass(frozen=True, eq=False)
class Blend:
    """Sisters are worth more at ages that they have reached, so the weights move along the
    forecast from `seen` to `unseen`. `ages` are the sisters', sorted."""

    members: Mapping[str, Forecaster] = field(default_factory=lambda: learn_members([]))
    unseen: Mix = ALONE
    seen: Mix = ALONE
    ages: FloatArray = field(default_factory=lambda: np.zeros(0))

    def learn(self, sisters: Sequence[Asset]) -> Forecaster:
        plain = _learnt(sisters)
        if not any(one.drivers for one in sisters):
            return plain
        from wearcast.forecasters.driven import Driven, DrivenOrPlain

        return DrivenOrPlain((Driven(inner=Blend()).learn(sisters), plain))

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        first, *others = self.members.values()
        anchor = first.forecast(asset, ahead, draws)
        if anchor is None or asset.signal.span == 0:
            return anchor
        seen = self._seen_share(asset.age + ahead)[:, None]
        weights = seen * self.seen.weights + (1 - seen) * self.unseen.weights
        width = seen * self.seen.width + (1 - seen) * self.unseen.width
        forecasts = [anchor] + [
            member.forecast(asset, ahead, draws) if weight >= _LEAST_WEIGHT else None
            for member, weight in zip(others, self._most_weights[1:], strict=True)
        ]
        absent = np.array([forecast is None for forecast in forecasts])
        weights[:, 0] += weights[:, absent].sum(axis=1)
        weights[:, absent] = 0
        _follow_speed_up(weights, width, forecasts)
        return _averaged(forecasts, weights, width)

    @property
    def _most_weights(self) -> FloatArray:
        return np.maximum(self.seen.weights, self.unseen.weights)

    def _seen_share(self, ages: FloatArray) -> FloatArray:
        older = len(self.ages) - self.ages.searchsorted(0.999 * ages)
        older[0] = older[1]
        return older / (older + _HALF * np.sqrt(max(len(self.ages), 1)))


def _learnt(sisters: Sequence[Asset]) -> Blend:
    members, tested = learn_members(sisters), teachers(sisters, _MOST_TESTED)
    shares = (0.65, 0.8) if len(tested) < 10 else (0.65,)
    rounds = [all_cut_back(tested, share) for share in shares]
    trials, count = [trial for one in rounds for trial in one], max(map(len, rounds))
    if len(tested) < 2:
        mix = stack(trials, count, ALONE)
        return Blend(members, mix, mix)
    left_out, ages = list(each_left_out(tested)), [a.age for a in teachers(sisters, MOST_CURVES)]
    unseen, seen = stack(trials, count, UNSEEN), stack(left_out, len(left_out), SEEN)
    return Blend(members, unseen, seen, np.sort(ages))


def _follow_speed_up(
    weights: FloatArray, width: FloatArray, forecasts: Sequence[Forecast | None]
) -> None:
    """As far as the filter sees a speed-up, it takes over from members that go on more slowly."""
    anchor = forecasts[0]
    assert anchor is not None
    chance, rate = float(anchor.details["speed_up_chance"]), np.median(anchor.rate)
    for place, forecast in enumerate(forecasts):
        if forecast is not None and (rate - np.median(forecast.rate)) * rate > 0:
            weights[:, 0] += chance * weights[:, place]
            weights[:, place] *= 1 - chance
    width += chance * np.maximum(1 - width, 0)


def _averaged(
    forecasts: Sequence[Forecast | None], weights: FloatArray, width: FloatArray
) -> Forecast:
    """Average the members' sorted values, step by step, so that a change of weights makes no
    jump. The results are then dealt out in the order of the first member's paths."""
    anchor = forecasts[0]
    assert anchor is not None
    steps = np.zeros_like(anchor.paths)
    noise, rate = np.zeros_like(anchor.noise), np.zeros_like(anchor.rate)
    for forecast, weight in zip(forecasts, weights.T, strict=True):
        if forecast is not None:
            steps += weight[:, None] * np.diff(np.sort(forecast.paths), axis=0, prepend=0)
            noise += weight[0] * np.sort(forecast.noise)
            rate += weight[0] * np.sort(forecast.rate)
    middle = steps[:, len(rate) // 2 - 1 : len(rate) // 2 + 1].mean(axis=1, keepdims=True)
    ordered = np.cumsum(middle + width * (steps - middle), axis=0)
    paths = np.empty_like(ordered)
    np.put_along_axis(paths, anchor.paths.argsort(), ordered, axis=1)
    noise[anchor.noise.argsort()] = width[0] * noise
    details = {**anchor.details, "members": _carried_by(weights[: 1 + _FIRST_RECORD].mean(axis=0))}
    return Forecast(anchor.ahead, paths, noise, rate, details)


_FIRST_RECORD = 16


def _carried_by(weights: FloatArray) -> str:
    order = np.argsort(-weights, kind="stable")
    return ", ".join(f"{NAMES[i]} {weights[i]:.0%}" for i in order if weights[i] >= 0.005)
