"""An exchanger's two streams, row by row, and the fouling resistance that they imply."""

from dataclasses import dataclass, replace

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.jobs.fouling.datasheet import Exchanger, Instrument, Stream
from wearcast.jobs.fouling.heat import duty_per_kelvin, mean_difference
from wearcast.tables.table import Table


@dataclass(frozen=True, eq=False)
class StreamReadings:
    """One stream's readings in SI units. A side that condenses has no `stream` and no flow."""

    stream: Stream | None
    inlet: FloatArray
    outlet: FloatArray
    flow: FloatArray

    @classmethod
    def read(cls, table: Table, side: Stream | Instrument) -> "StreamReadings":
        if isinstance(side, Instrument):
            temperature = side.read(table)
            return cls(None, temperature, temperature, np.ones(len(temperature)))
        return cls(side, side.inlet.read(table), side.outlet.read(table), side.flow.read(table))

    @property
    def load(self) -> FloatArray:
        """The flow, as a share of the design flow."""
        return self.flow / self.stream.design_flow if self.stream else self.flow

    @property
    def capacity_rate(self) -> FloatArray:
        return self.flow * (self.stream.heat_capacity if self.stream else np.inf)

    @property
    def duty(self) -> FloatArray:
        return self.capacity_rate * np.abs(self.inlet - self.outlet)

    def select(self, rows: BoolArray | IntArray) -> "StreamReadings":
        return StreamReadings(self.stream, self.inlet[rows], self.outlet[rows], self.flow[rows])


@dataclass(frozen=True, eq=False)
class Streams:
    exchanger: Exchanger
    hot: StreamReadings
    cold: StreamReadings

    @classmethod
    def read(cls, table: Table, exchanger: Exchanger) -> "Streams":
        return cls(
            exchanger,
            StreamReadings.read(table, exchanger.hot),
            StreamReadings.read(table, exchanger.cold),
        )

    def select(self, rows: BoolArray | IntArray) -> "Streams":
        return replace(self, hot=self.hot.select(rows), cold=self.cold.select(rows))

    @property
    def mean_difference(self) -> FloatArray:
        hot, cold, unit = self.hot, self.cold, self.exchanger
        ends = hot.inlet, hot.outlet, cold.inlet, cold.outlet
        return mean_difference(*ends, unit.arrangement, unit.shells)

    @property
    def clean_resistance(self) -> FloatArray:
        """1 / U when clean, at each row's flows."""
        added = [s.stream.added_resistance(s.flow) for s in (self.hot, self.cold) if s.stream]
        return 1 / self.exchanger.clean_coefficient + np.sum(added, axis=0)

    def resistance(self, duty: FloatArray) -> FloatArray:
        """1 / U = area * F * LMTD / duty."""
        return self.exchanger.area * self.mean_difference / duty

    def fouling(self, duty: FloatArray) -> FloatArray:
        return self.resistance(duty) - self.clean_resistance

    def mean_duty(self, fouling: FloatArray) -> FloatArray:
        """The duty at each fouling resistance, as a mean over the rows' inlets and flows."""
        hot, cold, unit = self.hot, self.cold, self.exchanger
        conductance = unit.area / (self.clean_resistance + fouling[:, None])
        rates = hot.capacity_rate, cold.capacity_rate
        per_kelvin = duty_per_kelvin(conductance, *rates, unit.arrangement, unit.shells)
        return np.mean(per_kelvin * (hot.inlet - cold.inlet), axis=1)
