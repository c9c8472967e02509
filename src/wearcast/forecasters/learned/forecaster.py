"""The default forecaster: a network, trained on simulated fleets, that reads an asset and its
sisters. It is amortised Bayesian inference, as in Müller et al., "Transformers Can Do Bayesian
Inference": the simulator is the prior, and one pass of the network gives the posterior.

The readings become `Records` (records.py), then `Inputs` (inputs.py), then the network's `Outputs`
(network.py), and last a `QuantileForecast` (quantiles.py).
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.asset import Asset
from wearcast.core.forecast import Forecast
from wearcast.core.notes import Note
from wearcast.core.numerics.draws import Draws
from wearcast.core.processes import IRREVERSIBLE, PROCESSES
from wearcast.core.register import group_by
from wearcast.forecasters.learned.axes import LABELS, RATE_UNIT
from wearcast.forecasters.learned.covariates import CovariateEffects
from wearcast.forecasters.learned.inputs import network_inputs, trend
from wearcast.forecasters.learned.network import forward, unfamiliarity
from wearcast.forecasters.learned.quantiles import QuantileForecast, decode_changes
from wearcast.forecasters.learned.records import MOST_READINGS, Records
from wearcast.forecasters.methods import Forecaster
from wearcast.forecasters.preparation import LARGEST, bin_means, training_records

WEIGHTS = Path(__file__).with_name("weights.npz")
_MOST_SISTERS = 64
_FEWEST_ALIKE = 3  # An asset is called unlike its sisters only if it has this many.
_UNLIKE = "It does not wear like its sisters, so its forecast leans on its own readings."
_UNFAMILIAR = (
    "Its record is unlike any that the default forecaster was trained on, so the Kalman filter "
    "forecasts it. Check its readings and times."
)


class _BinnedRecord(NamedTuple):
    """An asset's readings, averaged to what the network takes, and the `scatter` that this took
    out. `speed` is how much its covariates speed up its wear."""

    name: Hashable
    born: float
    time: FloatArray
    value: FloatArray
    scatter: float
    speed: float = 1.0

    @classmethod
    def of(cls, asset: Asset, effects: CovariateEffects | None = None) -> "_BinnedRecord":
        speed = effects.factor(asset) if effects else 1.0
        return cls(asset.name, asset.born, *bin_means(asset.signal, MOST_READINGS), speed)


@dataclass(frozen=True, eq=False)
class Learned:
    """`sign` is 1 if damage makes the group's signal rise, and -1 if it makes it fall. It is
    `directed` if limits said so; otherwise the readings did."""

    process: str | None = None
    sisters: tuple[_BinnedRecord, ...] = ()
    sign: int = 0
    directed: bool = False
    effects: CovariateEffects | None = None

    def learn(self, sisters: Sequence[Asset]) -> Forecaster:
        """Nothing is fitted but the effects of covariates and drivers. The sisters are kept."""
        chosen = training_records(sisters, _MOST_SISTERS)
        records, effects = list(map(_BinnedRecord.of, chosen)), None
        if len(chosen) > 1 and any(asset.covariates for asset in chosen):
            effects = CovariateEffects.fit(chosen, Records.of(*_end_to_end(records)))
            records = [_BinnedRecord.of(asset, effects) for asset in chosen]
        signs = {asset.wear_sign for asset in sisters} - {0}
        directed = len(signs) == 1
        sign = signs.pop() if directed else _direction(records)
        learnt = Learned(self.process, tuple(records), sign, directed, effects)
        if not any(asset.drivers for asset in sisters):
            return learnt
        from wearcast.forecasters.drivers.driven import Driven  # It is slow to load.

        return Driven(learnt).learn_drivers(sisters, self)

    def forecast(self, asset: Asset, ahead: FloatArray, draws: Draws) -> Forecast | None:
        if answer := forecast_many([(self, asset)])[0]:
            paths = answer.sampled(draws.count)
            levels = paths.levels(ahead)
            return Forecast(ahead, levels, paths.noise, paths.rate, paths.details, paths.notes)
        if not asset.signal.span:
            return None
        from wearcast.forecasters.kalman import Kalman  # It is slow to load, and seldom needed.

        fallback = Kalman().forecast(asset, ahead, draws)
        return fallback and replace(fallback, notes=(Note("fallback", _UNFAMILIAR, asset.name),))


Request = tuple[Learned, Asset]  # An asset, with the forecaster of its group.


@np.errstate(all="ignore")
def forecast_many(requests: Sequence[Request]) -> list[QuantileForecast | None]:
    """Forecast many assets in one pass of the network, and those without sisters in another.

    There is no answer for a lone reading, or for a record that the network does not recognise.
    """

    def is_alone(row: int) -> bool:
        forecaster, asset = requests[row]
        return all(sister.name == asset.name for sister in forecaster.sisters)

    answers: dict[int, QuantileForecast | None] = {}
    for rows in group_by(range(len(requests)), is_alone).values():
        answers.update(zip(rows, _run_network([requests[row] for row in rows]), strict=True))
    return [answers[row] for row in range(len(requests))]


def _run_network(requests: Sequence[Request]) -> list[QuantileForecast | None]:
    forecasters, assets = zip(*requests, strict=True)
    members, signs, sisters = _with_sisters(requests)
    asked, sister_count = np.arange(len(requests)), (sisters >= 0).sum(axis=1)
    sign, speed = np.array(signs), np.array([member.speed for member in members])
    age, value, count = _end_to_end(members)
    records = Records.of(age * speed.repeat(count), value * sign.repeat(count), count)
    process = np.array([PROCESSES.index(f.process) if f.process else -1 for f in forecasters])
    directed = np.array([forecaster.directed for forecaster in forecasters])
    inputs = network_inputs(records, asked, sisters, process, directed)
    outputs = forward(_weights(), inputs)

    # A record of nothing but zeros has no scale of its own, so it takes one from its limit.
    from_limit = [0.01 * abs(asset.limit or 0) for asset in assets]
    size = np.where(inputs.value_unit, inputs.value_unit, from_limit)
    unit, time_unit = sign[asked] * size, inputs.time_unit / speed[asked]
    scatter = np.nan_to_num(np.array([members[row].scatter for row in asked]) / size)
    uncertainties = [f.effects.error(asset) if f.effects else (0.0, ()) for f, asset in requests]
    speed_errors, notes = zip(*uncertainties, strict=True)
    irreversible = np.array([forecaster.process in IRREVERSIBLE for forecaster in forecasters])
    changes = decode_changes(outputs.quantiles, irreversible, scatter, np.array(speed_errors))
    rates = np.sinh(outputs.rate) * RATE_UNIT * (unit / time_unit)[:, None]
    noise = np.hypot(np.exp(outputs.noise), scatter) * size
    laws, last = outputs.laws.argmax(axis=1), records.last * sign
    speed_up_chance, unlike_chance = 1 / (1 + np.exp(-outputs.flags.T))
    unlike = (unlike_chance > 0.5) & (sister_count >= _FEWEST_ALIKE)

    usable = (records.span[asked] > 0) | (sister_count > 0)
    usable &= np.isfinite(changes.sum(axis=(1, 2, 3)) * unit * time_unit)
    usable &= unfamiliarity(_weights(), inputs) < 1
    return [
        QuantileForecast(
            changes[row],
            last.item(row),
            unit.item(row),
            time_unit.item(row),
            rates[row],
            noise.item(row),
            {"law": LABELS[laws[row]], "speed_up_chance": speed_up_chance.item(row)},
            notes[row] + ((Note("unlike", _UNLIKE, asset.name),) if unlike[row] else ()),
        )
        if usable[row]
        else None
        for row, asset in enumerate(assets)
    ]


def _with_sisters(requests: Sequence[Request]) -> tuple[list[_BinnedRecord], list[int], IntArray]:
    """The assets' records followed by all their sisters', the sign of damage in each, and a row for
    each asset with its sisters' indices in that list, padded with -1."""
    members = [_BinnedRecord.of(asset, forecaster.effects) for forecaster, asset in requests]
    signs = [f.sign or _direction([m]) for (f, _), m in zip(requests, members, strict=True)]
    sisters = np.full((len(requests), max(len(f.sisters) for f, _ in requests)), -1)
    for forecaster, rows in group_by(range(len(requests)), lambda row: requests[row][0]).items():
        count = len(forecaster.sisters)
        columns = {sister.name: column for column, sister in enumerate(forecaster.sisters)}
        sisters[rows, :count] = len(members) + np.arange(count)
        for row in rows:
            if members[row].name in columns:  # An asset is not its own sister.
                sisters[row, columns[members[row].name]] = -1
        members += forecaster.sisters
        signs += [forecaster.sign] * count
    return members, signs, sisters


def _end_to_end(records: Sequence[_BinnedRecord]) -> tuple[FloatArray, FloatArray, IntArray]:
    """The records' ages and values laid end to end, and how many each has."""
    count = np.array([len(record.time) for record in records])
    born = np.array([record.born for record in records]).repeat(count)
    time = np.concatenate([record.time for record in records])
    value = np.concatenate([record.value for record in records])
    # An absurd number must not overflow, or it would spoil the rest of its batch.
    born, time, value = (x.clip(-LARGEST, LARGEST) for x in (born, time, value))
    return time - born, value, count


def _direction(records: Sequence[_BinnedRecord]) -> int:
    """1 if the records rise on the whole, -1 if they fall, and 0 if there are none."""
    if not records:
        return 0
    _, value, count = _end_to_end(records)
    return 1 if trend(value, count).sum() >= 0 else -1


@cache
def _weights() -> dict[str, FloatArray]:
    with np.load(WEIGHTS, allow_pickle=False) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}
