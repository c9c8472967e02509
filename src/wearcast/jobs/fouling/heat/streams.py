"""An exchanger's two streams, row by row, and the fouling resistance that they imply."""

from dataclasses import dataclass

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.jobs.fouling.datasheet.equipment import Exchanger, Stream
from wearcast.jobs.fouling.heat.formulas import duty_per_kelvin, mean_difference
from wearcast.tables.table import Table


@dataclass(frozen=True, eq=False)
class StreamReadings:
    """One stream's readings, in SI units."""

    stream: Stream
    inlet: FloatArray
    outlet: FloatArray
    flow: FloatArray

    @property
    def load(self) -> FloatArray:
        """The flow, as a share of the design flow."""
        return self.flow / self.stream.design_flow

    @property
    def capacity_rate(self) -> FloatArray:
        return self.flow * self.stream.heat_capacity

    @property
    def duty(self) -> FloatArray:
        return self.capacity_rate * np.abs(self.inlet - self.outlet)

    @property
    def added_resistance(self) -> FloatArray:
        """How much more the film resists at each row's flow than at the design flow."""
        return self.stream.film_resistance * (self.load**-self.stream.flow_exponent - 1)

    def select(self, rows: BoolArray | IntArray) -> "StreamReadings":
        return StreamReadings(self.stream, self.inlet[rows], self.outlet[rows], self.flow[rows])


@dataclass(frozen=True, eq=False)
class Streams:
    """The readings of both sides of an exchanger."""

    exchanger: Exchanger
    hot: StreamReadings
    cold: StreamReadings

    @classmethod
    def read(cls, table: Table, exchanger: Exchanger) -> "Streams":
        hot, cold = (
            StreamReadings(s, s.inlet.read(table), s.outlet.read(table), s.flow.read(table))
            for s in (exchanger.hot, exchanger.cold)
        )
        return cls(exchanger, hot, cold)

    def __len__(self) -> int:
        return len(self.cold.flow)

    def side(self, name: str) -> StreamReadings:
        return self.hot if name == "hot" else self.cold

    def select(self, rows: BoolArray | IntArray) -> "Streams":
        return Streams(self.exchanger, self.hot.select(rows), self.cold.select(rows))

    @property
    def mean_difference(self) -> FloatArray:
        ends = self.hot.inlet, self.hot.outlet, self.cold.inlet, self.cold.outlet
        return mean_difference(*ends, self.exchanger.arrangement, self.exchanger.shells)

    @property
    def clean_resistance(self) -> FloatArray:
        """1 / U when clean, at each row's flows."""
        added = self.hot.added_resistance + self.cold.added_resistance
        return 1 / self.exchanger.clean_coefficient + added

    def total_resistance(self, duty: FloatArray) -> FloatArray:
        """1 / U = area × F × LMTD / duty."""
        return self.exchanger.area * self.mean_difference / duty

    def fouling_resistance(self, duty: FloatArray) -> FloatArray:
        return self.total_resistance(duty) - self.clean_resistance

    def mean_duty(self, rf: FloatArray) -> FloatArray:
        """The duty at each fouling resistance, as a mean over the rows' inlets and flows."""
        hot, cold, exchanger = self.hot, self.cold, self.exchanger
        conductance = exchanger.area / (self.clean_resistance + rf[:, None])
        rates = hot.capacity_rate, cold.capacity_rate
        per_kelvin = duty_per_kelvin(conductance, *rates, exchanger.arrangement, exchanger.shells)
        return np.mean(per_kelvin * (hot.inlet - cold.inlet), axis=1)
