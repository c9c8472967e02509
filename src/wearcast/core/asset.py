"""An asset and its readings."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.errors import InputError


@dataclass(frozen=True, eq=False)
class Signal:
    """Finite readings, sorted by time and then by value. Repeated times are replicates.

    `rows` says where each reading stands in its source, as a spreadsheet numbers it. `Signal.of`
    sorts its input and drops blanks. The constructor refuses blanks and times out of order.
    """

    time: FloatArray
    value: FloatArray
    rows: IntArray
    unit: str = ""

    def __post_init__(self) -> None:
        time, value = self.time, self.value
        if time.ndim != 1 or not time.shape == value.shape == self.rows.shape:
            raise InputError("A signal needs one value and one row for each time.")
        if np.count_nonzero(np.isfinite(time) & np.isfinite(value)) < len(time):
            raise InputError("A signal's times and values must be finite. Use Signal.of.")
        if np.count_nonzero(time[1:] < time[:-1]):
            raise InputError("A signal's times must be in order. Use Signal.of.")

    @classmethod
    def of(cls, time: object, value: object, unit: str = "") -> "Signal":
        """A signal from times and values in any order, blanks left out."""
        times, values = np.asarray(time, float), np.asarray(value, float)
        if times.ndim != 1 or times.shape != values.shape:
            raise InputError(f"Each time needs one value; got {times.shape} and {values.shape}.")
        order = np.lexsort((values, times))
        order = order[np.isfinite(times[order]) & np.isfinite(values[order])]
        return cls(times[order], values[order], order + 2, unit)

    @classmethod
    def unchecked(cls, time: FloatArray, value: FloatArray, rows: IntArray, unit: str) -> "Signal":
        """A signal from readings that are known to be finite and in order, for inner loops."""
        signal = object.__new__(cls)
        vars(signal).update(time=time, value=value, rows=rows, unit=unit)
        return signal

    def __len__(self) -> int:
        return len(self.time)

    @property
    def span(self) -> float:
        return float(self.time[-1] - self.time[0]) if len(self) else 0.0

    def select(self, which: slice | BoolArray | IntArray) -> "Signal":
        return self.unchecked(self.time[which], self.value[which], self.rows[which], self.unit)

    def until(self, time: float) -> "Signal":
        return self.select(slice(int(self.time.searchsorted(time, "right"))))


def counts_from_zero(first: float, span: float) -> bool:
    """Numeric times that begin near zero are ages; years and time stamps are not."""
    return 0 <= first <= 3 * span


@dataclass(frozen=True)
class Event:
    """Something done to an asset. A shutdown lasts until `end`; the others take no time."""

    kind: Literal["replacement", "cleaning", "calibration", "shutdown"]
    time: float
    end: float | None = None
    row: int | None = None
    detected: bool = False


@dataclass(frozen=True, eq=False)
class Asset:
    """One thing that wears.

    Its life ends when the signal rises to `above` or falls to `below`; it may have both. `start` is
    when it went into service, where that is known. `covariates` are constant for the asset;
    `drivers` vary, each on its own clock, and may run on past the last reading as a plan. An asset
    that is one `point` of several, such as a quadrant of a pipe, names the `location` they share.
    """

    name: Hashable
    signal: Signal
    above: float | None = None
    below: float | None = None
    group: Hashable | None = None
    start: float | None = None
    events: tuple[Event, ...] = ()
    covariates: Mapping[str, float] = field(default_factory=dict)
    drivers: Mapping[str, Signal] = field(default_factory=dict)
    location: Hashable | None = None
    point: Hashable | None = None

    @property
    def limit(self) -> float | None:
        """The only limit, or the upper one of two."""
        return self.below if self.above is None else self.above

    @property
    def wear_sign(self) -> int:
        """1 if its only limit is an upper one, -1 if a lower one, and 0 with both or neither."""
        return (self.above is not None) - (self.below is not None)

    @property
    def has_two_limits(self) -> bool:
        return self.above is not None and self.below is not None

    def nearer_side(self, value: float) -> int:
        """1 if the limit nearer to this value is the upper one, -1 if the lower, 0 without any."""
        if self.above is None or self.below is None:
            return self.wear_sign
        return 1 if self.above - value <= value - self.below else -1

    def limit_on(self, side: int) -> float:
        """The upper limit for a `side` of 1 and the lower for -1; NaN if there is none."""
        limit = self.above if side > 0 else self.below
        return np.nan if limit is None else limit

    def margins(self, values: FloatArray) -> FloatArray:
        """Each value's distance to the nearer limit: 0 or less at or past it, inf without one."""
        above = np.inf if self.above is None else self.above
        below = -np.inf if self.below is None else self.below
        return np.minimum(above - values, values - below)

    @property
    def born(self) -> float:
        """When age zero was: `start` if that is known, or else the first reading."""
        first = float(self.signal.time[0])
        return first if self.start is None else min(self.start, first)

    @property
    def age(self) -> float:
        """The age at the last reading."""
        return float(self.signal.time[-1]) - self.born

    def until(self, time: float, *, known_drivers: bool = False) -> "Asset":
        """All that was known at `time`. With `known_drivers`, later drivers and shutdowns stay,
        as a plan."""
        drivers = self.drivers
        if known_drivers:
            events = tuple(e for e in self.events if e.time <= time or e.kind == "shutdown")
        else:
            drivers = {name: driver.until(time) for name, driver in drivers.items()}
            events = tuple(
                e if e.end is None or e.end <= time else replace(e, end=time)
                for e in self.events
                if e.time <= time
            )
        return replace(self, signal=self.signal.until(time), events=events, drivers=drivers)
