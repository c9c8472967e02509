"""An exchanger's two streams, row by row, and the heat-transfer formulas that give its Rf.

Impossible temperatures give NaN.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import exprel

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.jobs.fouling.datasheet.equipment import Exchanger, Stream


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
    exchanger: Exchanger
    hot: StreamReadings
    cold: StreamReadings

    def __len__(self) -> int:
        return len(self.cold.flow)

    def side(self, name: str) -> StreamReadings:
        return self.hot if name == "hot" else self.cold

    def select(self, rows: BoolArray | IntArray) -> "Streams":
        return Streams(self.exchanger, self.hot.select(rows), self.cold.select(rows))

    @property
    def mean_difference(self) -> FloatArray:
        ends = self.hot.inlet, self.hot.outlet, self.cold.inlet, self.cold.outlet
        return mean_difference(ends, self.exchanger.arrangement, self.exchanger.shells)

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


def log_mean(first: Any, second: Any) -> FloatArray:
    """(a - b) / ln(a / b), written as b (e^x - 1) / x so that it holds where a and b meet."""
    possible = (first > 0) & (second > 0)
    a, b = np.where(possible, first, np.nan), np.where(possible, second, np.nan)
    return b * exprel(np.log(a / b))


def mean_difference(ends: Sequence[Any], arrangement: str, shells: int = 1) -> FloatArray:
    """The temperature difference that drives the duty: the LMTD times its correction factor F.

    Shells are in series, each with an even number of tube passes. In one shell with the end
    differences a and b, the mean difference is the log mean of (a + b ± h) / 2, where h is the
    hypotenuse of the two streams' temperature changes. The end differences fall by one ratio from
    shell to shell, so the last shell's F holds for them all.
    """
    hot_inlet, hot_outlet, cold_inlet, cold_outlet = ends
    if arrangement == "parallel":
        return log_mean(hot_inlet - cold_inlet, hot_outlet - cold_outlet)
    a, b = hot_inlet - cold_outlet, hot_outlet - cold_inlet
    lmtd = log_mean(a, b)
    if arrangement != "shell_and_tube":
        return lmtd
    a = b * (a / np.where(lmtd > 0, b, np.nan)) ** (1 / shells)  # Now that of the last shell.
    shell_lmtd = log_mean(a, b)
    h = np.hypot(hot_inlet - hot_outlet, cold_outlet - cold_inlet) * shell_lmtd / (shells * lmtd)
    correction = log_mean((a + b + h) / 2, (a + b - h) / 2) / shell_lmtd
    return lmtd * correction


def duty_per_kelvin(
    conductance: Any, hot_rate: Any, cold_rate: Any, arrangement: str, shells: int
) -> FloatArray:
    """The duty per kelvin between the inlets, by the effectiveness-NTU method.

    It is the effectiveness times the smaller capacity rate. `conductance` is U times the area, and
    a rate is flow times heat capacity, all in W/K. A side that condenses has an infinite rate.
    """
    h, c = 1 / hot_rate, 1 / cold_rate
    if arrangement == "parallel":
        return conductance * exprel(-conductance * (h + c))
    if arrangement == "shell_and_tube":
        # Find the counterflow exchanger that does one shell's work: those add up in series.
        root = np.hypot(h, c)
        per_shell = 2 / (h + c + root / np.tanh(root * conductance / shells / 2))
        conductance = shells * per_shell / log_mean(1 - per_shell * h, 1 - per_shell * c)
    return 1 / (np.maximum(h, c) + 1 / (conductance * exprel(conductance * np.abs(h - c))))
