"""The network's answer for one asset, and the sample paths that it implies."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from statistics import NormalDist

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.forecast import Forecast, interpolate_rows
from wearcast.core.notes import Note
from wearcast.core.numerics.draws import Draws, strata
from wearcast.forecasters.learned.axes import (
    HIGHEST,
    HORIZONS,
    LEVEL,
    LOWEST,
    PROBABILITIES,
    READING,
    change_unit,
)

_Z = np.array([NormalDist().inv_cdf(p) for p in PROBABILITIES])  # Their normal scores.
_FAR_HORIZON = 1e7  # Past the last horizon, each quantile goes straight on to this one.
_KNOTS = np.append(HORIZONS, _FAR_HORIZON)
_MIDDLE = slice(len(_Z) // 2, len(_Z) // 2 + 1)


@dataclass(frozen=True, eq=False)
class QuantileForecast:
    """`changes` go by series, horizon and probability, and count from the reading `last`.

    `unit` is negative for a signal whose damage is a fall. `rate` and `noise` are in the user's
    own units.
    """

    changes: FloatArray
    last: float
    unit: float
    time_unit: float
    rate: FloatArray
    noise: float
    details: Mapping[str, object]
    notes: tuple[Note, ...] = ()

    def sampled(self, count: int) -> Forecast:
        return QuantilePaths(self, count)


class QuantilePaths(Forecast):
    """Paths that each keep to one quantile. They are worked out only when they are needed.

    Life comes from the highest and lowest levels so far, so it allows for a signal that touches
    its limit and turns back. The matrix `to_paths` turns quantiles into paths. `shift` is one
    amount to add to all paths, or one for each.
    """

    source: QuantileForecast
    to_paths: FloatArray
    shift: FloatArray | float

    def __init__(self, source: QuantileForecast, count: int, shift: FloatArray | float = 0) -> None:
        to_paths = _weights_at_strata(count)
        vars(self).update(
            source=source,
            to_paths=to_paths,
            shift=shift,
            ahead=_KNOTS * source.time_unit,
            rate=source.rate @ to_paths,
            details=source.details,
            notes=source.notes,
        )

    @cached_property
    def paths(self) -> FloatArray:  # type: ignore[override]
        return self._as_paths(self.source.changes[LEVEL])

    @property
    def noise(self) -> FloatArray:  # type: ignore[override]
        return np.full(len(self.rate), self.source.noise)

    @property
    def present(self) -> FloatArray:
        return self._as_paths(self.source.changes[LEVEL, 0])

    @property
    def finite(self) -> bool:
        return True

    @property
    def noise_size(self) -> float:
        return self.source.noise

    def levels(self, ahead: FloatArray) -> FloatArray:
        return self._as_paths(self._changes(LEVEL, ahead))

    def readings(self, ahead: FloatArray, draws: Draws) -> FloatArray:
        return self._as_paths(self._changes(READING, ahead))

    def quantiles(self, ahead: FloatArray, levels: FloatArray, draws: Draws | None) -> FloatArray:
        if np.ndim(self.shift):
            return super().quantiles(ahead, levels, draws)
        weights = _weights_at_levels((levels if self.source.unit > 0 else 1 - levels).tobytes())
        changes = np.sort(self._changes(READING if draws else LEVEL, ahead))
        return self.source.last + self.shift + self.source.unit * (changes @ weights)

    def shifted(self, by: FloatArray | float) -> Forecast:
        return QuantilePaths(self.source, len(self.rate), self.shift + by)

    def margins(self, limit: float, side: int) -> FloatArray:
        source = self.source
        extreme = source.changes[HIGHEST if side * source.unit > 0 else LOWEST].astype(float)
        margins = (side * (limit - source.last) - side * source.unit * extreme) @ self.to_paths
        return margins - side * self.shift if np.any(self.shift) else margins

    def _changes(self, series: int, ahead: FloatArray) -> FloatArray:
        return interpolate_rows(ahead, self.ahead, self.source.changes[series].astype(float))

    def _as_paths(self, changes: FloatArray) -> FloatArray:
        source = self.source
        return (source.unit * changes.astype(float)) @ self.to_paths + (source.last + self.shift)


def decode_changes(
    outputs: FloatArray, irreversible: BoolArray, scatter: FloatArray, speed_error: FloatArray
) -> FloatArray:
    """The network's quantiles as plain changes, by asset, series, horizon and probability.

    `scatter` is the standard deviation that averaging took out of the readings, and `speed_error`
    that of the logarithm of the asset's acceleration factor.
    """
    changes = np.sinh(outputs.clip(-12, 12)) * change_unit(HORIZONS).astype(np.float32)[:, None]
    if scatter.any():
        changes[:, READING] = _widened(changes[:, READING], scatter[:, None, None] * _Z)
    if speed_error.any():
        worn = np.abs(changes[..., _MIDDLE] - changes[:, :, :1, _MIDDLE])
        changes[:] = _widened(changes, worn * np.expm1(speed_error[:, None, None, None] * _Z))
    # Sorting the last slopes keeps the quantiles from crossing on the way to the far horizon.
    slope = np.sort(changes[:, :, -1] - changes[:, :, -2]) / np.diff(HORIZONS[-2:])
    far = changes[:, :, -1] + slope * (_FAR_HORIZON - HORIZONS[-1])
    changes = np.concatenate([changes, far[:, :, None].astype(np.float32)], axis=2)
    level, highest, lowest = changes[:, LEVEL], changes[:, HIGHEST], changes[:, LOWEST]
    readings_and_levels = irreversible, slice(LEVEL + 1)
    changes[readings_and_levels] = np.maximum.accumulate(changes[readings_and_levels], axis=2)
    highest[:, 0] = lowest[:, 0] = level[:, 0]
    np.maximum.accumulate(np.maximum(highest, level), axis=1, out=highest)
    np.minimum.accumulate(np.minimum(lowest, level), axis=1, out=lowest)
    return changes


def _widened(quantiles: FloatArray, more: FloatArray) -> FloatArray:
    """With an independent error added, whose own quantiles are `more`."""
    median = quantiles[..., _MIDDLE]
    return median + np.sign(_Z) * np.hypot(quantiles - median, more)


@lru_cache(maxsize=4)
def _weights_at_strata(count: int) -> FloatArray:
    return _interpolation(strata(count))


@lru_cache(maxsize=64)
def _weights_at_levels(levels: bytes) -> FloatArray:
    return _interpolation(np.array([NormalDist().inv_cdf(p) for p in np.frombuffer(levels)]))


def _interpolation(scores: FloatArray) -> FloatArray:
    """The matrix that reads the quantiles off at other normal scores, along straight lines."""
    return interpolate_rows(scores, _Z, np.eye(len(_Z))).T.copy()
