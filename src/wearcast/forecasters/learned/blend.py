"""The automatic forecaster: its members' quantiles, averaged with weights set by backtests."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.asset import Asset
from wearcast.core.draws import Draws
from wearcast.core.forecast import Forecast
from wearcast.forecasters.choosing import teachers
from wearcast.forecasters.drivers.driven import Driven, DrivenOrPlain
from wearcast.forecasters.learned.averaging import average
from wearcast.forecasters.learned.members import NAMES, Members, all_cut_back, each_left_out
from wearcast.forecasters.learned.sisters import MOST_CURVES
from wearcast.forecasters.learned.stacking import Mix, stack
from wearcast.forecasters.protocol import Forecaster
from wearcast.kalman import catalogue
from wearcast.kalman.mixture import Posterior

# The safe defaults: for a lone asset, for ages that no sister has reached, for ages that sisters
# have lived through, and for a fleet whose records are all too short to test on.
ALONE = Mix.of(kalman=0.78, rvr=0.02, drift=0.2)
UNSEEN = Mix.of(1.15, kalman=0.4, sisters=0.42, pooled=0.02, rvr=0.02, drift=0.14)
SEEN = Mix.of(0.85, kalman=0.06, sisters=0.45, pooled=0.18, rvr=0.01, drift=0.3)
UNTESTED = Mix.of(kalman=0.35, sisters=0.1, drift=0.55)

_MOST_TESTED = 48
_LEAST_WEIGHT = 0.03  # A member with less is not worth running.
_HALF_SEEN = 0.3  # Times the root of their number: so many older sisters make an age half seen.
_SURE_WALK = 0.55  # A random walk mimics many laws, so this chance of one counts as sure.
_SISTERS, _DRIFT = NAMES.index("sisters"), NAMES.index("drift")


@dataclass(frozen=True, eq=False)
class Blend:
    """Sisters are worth more at ages that they have reached, so the weights move along the
    forecast from `seen` to `unseen`. `ages` are the sisters', sorted."""

    members: Members = field(default_factory=Members)
    unseen: Mix = ALONE
    seen: Mix = ALONE
    ages: FloatArray = field(default_factory=lambda: np.zeros(0))

    def learn(self, sisters: Sequence[Asset]) -> Forecaster:
        """Where drivers are seen to change the rate, the whole blend runs on their clock."""
        plain = _learnt(sisters)
        if any(one.drivers for one in sisters):
            return DrivenOrPlain(Driven(inner=Blend()).learn(sisters), plain)
        return plain

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        kalman = self.members.kalman
        weighed, anchor = kalman.weigh(asset), kalman.forecast(asset, ahead, draws)
        if weighed is None or anchor is None:
            return None
        seen = self._seen_share(asset.age + ahead)[:, None]
        weights = seen * self.seen.weights + (1 - seen) * self.unseen.weights
        width = seen * self.seen.width + (1 - seen) * self.unseen.width
        _favour_drift(weights, weighed[0])
        wanted = np.maximum(self.seen.weights, self.unseen.weights) >= _LEAST_WEIGHT
        wanted[_DRIFT] = True
        forecasts = [anchor, *self.members.others(asset, ahead, draws, wanted[1:])]
        if kalman.finds_young(asset) and forecasts[_SISTERS]:
            # Backtests were of grown records, so they cannot narrow a young one's band.
            width = np.maximum(width, 1)
            weights[:, _SISTERS] += weights[:, _SISTERS + 1 :].sum(axis=1) * seen[:, 0]
            weights[:, _SISTERS + 1 :] *= 1 - seen
        _follow_speed_up(weights, width, anchor, forecasts, weighed[0])
        # Backtests cannot show what has never happened, so at unseen ages the filter's chance of a
        # run-away stays. Without sisters, so does its chance that the wear dies down.
        slow = float(len(self.ages) == 0)
        blended = average(anchor, forecasts, weights, width, 1 - seen, slow)
        carried = weights[ahead <= max(asset.signal.span, ahead[1])].mean(axis=0)
        return replace(blended, details={**anchor.details, "members": _in_words(carried)})

    def _seen_share(self, ages: FloatArray) -> FloatArray:
        older = len(self.ages) - self.ages.searchsorted(0.999 * ages)
        older[0] = older[1]
        return older / (older + _HALF_SEEN * max(len(self.ages), 1) ** 0.5)


def _learnt(sisters: Sequence[Asset]) -> Blend:
    members, tested = Members.learnt(sisters), teachers(sisters, _MOST_TESTED)
    shares = (0.65, 0.8) if len(tested) < 10 else (0.65,)
    rounds = [all_cut_back(tested, share) for share in shares]
    trials, count = [trial for one in rounds for trial in one], max(map(len, rounds))
    if len(tested) < 2:
        mix = stack(trials, count, ALONE)
        return Blend(members, mix, mix)
    if not trials:
        return Blend(members, UNTESTED, UNTESTED)
    left_out = list(each_left_out(tested))
    ages = np.sort([one.age for one in teachers(sisters, MOST_CURVES)])
    return Blend(members, stack(trials, count, UNSEEN), stack(left_out, len(left_out), SEEN), ages)


def _favour_drift(weights: FloatArray, posterior: Posterior) -> None:
    """As far as the filter sees a straight random walk, drift is its exact answer."""
    walk = min(np.vdot(posterior.weight.sum(axis=0), catalogue.RANDOM_WALKS) / _SURE_WALK, 1)
    weights[:, _DRIFT] += walk * weights[:, 0]
    weights[:, 0] *= 1 - walk


def _follow_speed_up(
    weights: FloatArray,
    width: FloatArray,
    anchor: Forecast,
    forecasts: Sequence[Forecast | None],
    posterior: Posterior,
) -> None:
    """The filter takes over from members with no forecast and, as far as it sees a speed-up, from
    those that go on more slowly."""
    chance, rate = float(posterior.laws @ catalogue.SPEED_UPS), anchor.rate.mean()
    for place, forecast in enumerate(forecasts):
        if forecast is None or (rate - forecast.rate.mean()) * rate > 0:
            taken = weights[:, place] * (1 if forecast is None else chance)
            weights[:, 0] += taken
            weights[:, place] -= taken
    width += chance * np.maximum(1 - width, 0)


def _in_words(weights: FloatArray) -> str:
    order = np.argsort(-weights.round(2), kind="stable")
    return ", ".join(f"{NAMES[i]} {weights[i]:.0%}" for i in order if weights[i] >= 0.005)
