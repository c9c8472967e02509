"""The default forecaster: a network, trained on simulated fleets, that reads an asset and its
sisters. It is amortised Bayesian inference, as in Müller et al., "Transformers Can Do Bayesian
Inference": the simulator is the prior, and one pass of the network gives the posterior.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.asset import Asset
from wearcast.core.forecast import Forecast
from wearcast.core.notes import Note
from wearcast.core.numerics.draws import Draws
from wearcast.core.processes import IRREVERSIBLE, PROCESSES
from wearcast.forecasters.condensing import LARGEST, averaged
from wearcast.forecasters.learned.axes import LAWS, RATE_UNIT
from wearcast.forecasters.learned.covariates import Acceleration
from wearcast.forecasters.learned.inputs import network_inputs, trend
from wearcast.forecasters.learned.network import forward, unfamiliarity
from wearcast.forecasters.learned.quantiles import QuantileForecast, decoded
from wearcast.forecasters.learned.records import MOST_READINGS, Records
from wearcast.forecasters.learned.sister_features import MOST_SISTERS
from wearcast.forecasters.protocol import Forecaster
from wearcast.forecasters.training_records import training_records

WEIGHTS = Path(__file__).with_name("weights.npz")
_LIKELY, _FEWEST_ALIKE = 0.5, 3
_UNLIKE = "It does not wear like its sisters, so its forecast leans on its own readings."
_UNFAMILIAR = (
    "Its record is unlike any that the default forecaster was trained on, so the Kalman filter "
    "forecasts it. Check its readings and times."
)


@dataclass(frozen=True, eq=False)
class Learned:
    """`sign` is 1 if damage makes the group's signal rise, and -1 if it makes it fall. It is
    `directed` if limits said so; otherwise the readings did."""

    process: str | None = None
    sisters: tuple[Asset, ...] = ()
    sign: int = 0
    directed: bool = False
    acceleration: Acceleration | None = None

    def learn(self, sisters: Sequence[Asset]) -> Forecaster:
        """Where drivers are seen to change the rate, the network runs on their clock."""
        if not any(one.drivers for one in sisters):
            return self._learnt(sisters)
        from wearcast.forecasters.drivers.driven import Driven, DrivenOrPlain

        return DrivenOrPlain(Driven(self), self).learn(sisters, self._learnt(sisters))

    def _learnt(self, sisters: Sequence[Asset]) -> "Learned":
        """Nothing is fitted but the effect of covariates. The sisters are kept for comparison."""
        chosen = tuple(training_records(sisters, MOST_SISTERS))
        sides = {(one.above is not None) - (one.below is not None) for one in sisters} - {0}
        directed = len(sides) == 1
        sign = sides.pop() if directed else _direction(chosen)
        acceleration = None
        if len(chosen) > 1 and any(one.covariates for one in chosen):
            records = Records.of(*_readings(chosen)[:3])
            acceleration = Acceleration.learnt(chosen, records)
        return Learned(self.process, chosen, sign, directed, acceleration)

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        if (prepared := self.prepare([(self, asset)])[0]) is not None:
            paths = prepared.sampled(draws.count)
            levels = paths.levels(ahead)
            return Forecast(ahead, levels, paths.noise, paths.rate, paths.details, paths.notes)
        if not asset.signal.span:
            return None
        from wearcast.forecasters.kalman import Kalman  # Slow to load, and seldom needed.

        if (forecast := Kalman().forecast(asset, ahead, draws)) is None:
            return None
        return replace(forecast, notes=(Note("fallback", _UNFAMILIAR, asset.name),))

    @staticmethod
    def prepare(pairs: Sequence[tuple["Learned", Asset]]) -> list[QuantileForecast | None]:
        """Forecast many assets in one pass, each with the forecaster of its own group.

        There is none for a lone reading, or for a record that the network does not recognise.
        """
        found: dict[int, QuantileForecast | None] = {}
        alone = [all(one.name == asset.name for one in own.sisters) for own, asset in pairs]
        for kind in set(alone):  # Lone assets take another path through the network.
            rows = [row for row, own in enumerate(alone) if own == kind]
            with np.errstate(all="ignore"):
                found.update(zip(rows, _forecasts([pairs[row] for row in rows]), strict=True))
        return [found[row] for row in range(len(pairs))]

    def _factor(self, asset: Asset) -> float:
        return self.acceleration.factor(asset) if self.acceleration else 1.0


@cache
def _weights() -> dict[str, FloatArray]:
    with np.load(WEIGHTS, allow_pickle=False) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


def _readings(assets: Sequence[Asset]) -> tuple[FloatArray, FloatArray, IntArray, FloatArray]:
    """Ages and values laid end to end, their counts, and the scatter that averaging took out."""
    times, values, scatter = zip(
        *(averaged(one.signal, MOST_READINGS) for one in assets), strict=True
    )
    count = np.array(list(map(len, times)))
    born = np.array([one.born for one in assets]).repeat(count)
    # An absurd number must not overflow, or it would spoil the rest of its batch.
    age, value = (np.concatenate(one).clip(-LARGEST, LARGEST) for one in (times, values))
    return age - born.clip(-LARGEST, LARGEST), value, count, np.array(scatter)


def _direction(assets: Sequence[Asset]) -> int:
    if not assets:
        return 0
    _, value, count, _ = _readings(assets)
    return 1 if trend(value, count).sum() >= 0 else -1


def _sister_rows(
    pairs: Sequence[tuple[Learned, Asset]],
) -> tuple[list[tuple[Learned, Asset]], IntArray]:
    """The assets followed by all their sisters, and each asset's sisters as rows of that list."""
    members, first = list(pairs), dict[Learned, dict[object, int]]()
    rows = np.full((len(pairs), max(len(one.sisters) for one, _ in pairs)), -1)
    for own, (forecaster, asset) in zip(rows, pairs, strict=True):
        if (places := first.get(forecaster)) is None:
            names = (one.name for one in forecaster.sisters)
            places = first[forecaster] = {name: place for place, name in enumerate(names)}
            places[forecaster] = len(members)
            members += [(forecaster, one) for one in forecaster.sisters]
        count = len(forecaster.sisters)
        own[:count] = np.arange(places[forecaster], places[forecaster] + count)
        if (itself := places.get(asset.name)) is not None:
            own[itself] = -1
    return members, rows


def _forecasts(pairs: Sequence[tuple[Learned, Asset]]) -> list[QuantileForecast | None]:
    members, sisters = _sister_rows(pairs)
    asked, (forecasters, assets) = np.arange(len(pairs)), zip(*pairs, strict=True)
    age, value, count, scatter = _readings([asset for _, asset in members])
    sign = np.array([one.sign or _direction([asset]) for one, asset in members])
    factor = np.array([one._factor(asset) for one, asset in members])
    records = Records.of(age * factor.repeat(count), value * sign.repeat(count), count)
    inputs = network_inputs(
        records,
        asked,
        sisters,
        np.array([PROCESSES.index(one.process) if one.process else -1 for one in forecasters]),
        np.array([one.directed for one in forecasters]),
    )
    out = forward(_weights(), inputs)

    # A record of nothing but zeros has no scale of its own, so its limit lends one.
    size = np.where(
        inputs.value_unit, inputs.value_unit, [0.01 * abs(a.limit or 0) for a in assets]
    )
    unit, time_unit = sign[asked] * size, inputs.time_unit / factor[asked]
    errors, notes = zip(
        *(one.acceleration.error(asset) if one.acceleration else (0.0, ()) for one, asset in pairs),
        strict=True,
    )
    scatter = np.nan_to_num(scatter[asked] / size)
    irreversible = np.array([one.process in IRREVERSIBLE for one in forecasters])
    changes = decoded(out.quantiles, irreversible, scatter, np.array(errors))
    rates = np.sinh(out.rate) * RATE_UNIT * (unit / time_unit)[:, None]
    noise = np.hypot(np.exp(out.noise), scatter) * size
    known = ((records.span[asked] > 0) | (sisters >= 0).any(axis=1)) & (
        np.isfinite(changes.sum(axis=(1, 2, 3)) * unit * time_unit)
        & (unfamiliarity(_weights(), inputs) < 1)
    )
    laws, (sped_up, departs) = out.laws.argmax(axis=1).tolist(), 1 / (1 + np.exp(-out.flags.T))
    unlike = ((departs > _LIKELY) & ((sisters >= 0).sum(axis=1) >= _FEWEST_ALIKE)).tolist()
    last = (records.last * sign).tolist()
    return [
        QuantileForecast(
            changes[row],
            last[row],
            unit.item(row),
            time_unit.item(row),
            rates[row],
            noise.item(row),
            {"law": LAWS[laws[row]], "speed_up_chance": sped_up.item(row)},
            notes[row] + ((Note("unlike", _UNLIKE, assets[row].name),) if unlike[row] else ()),
        )
        if known[row]
        else None
        for row in range(len(pairs))
    ]
