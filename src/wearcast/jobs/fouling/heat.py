"""The heat-transfer formulas of a two-stream exchanger. An impossible row gives NaN."""

from typing import Any

import numpy as np
from scipy.special import exprel

from wearcast.core.arrays import FloatArray

ARRANGEMENTS = ("counterflow", "parallel", "shell_and_tube", "condensing")


def log_mean(first: Any, second: Any) -> FloatArray:
    """(a - b) / ln(a / b), written as b (e^x - 1) / x so that it holds where a and b meet."""
    possible = (np.asarray(first) > 0) & (np.asarray(second) > 0)
    a, b = np.where(possible, first, np.nan), np.where(possible, second, np.nan)
    return b * exprel(np.log(a / b))


def mean_difference(
    hot_inlet: Any,
    hot_outlet: Any,
    cold_inlet: Any,
    cold_outlet: Any,
    arrangement: str = "counterflow",
    shells: int = 1,
) -> FloatArray:
    """The temperature difference that drives the duty: the LMTD times its correction factor."""
    if arrangement == "parallel":
        return log_mean(hot_inlet - cold_inlet, hot_outlet - cold_outlet)
    difference = log_mean(hot_inlet - cold_outlet, hot_outlet - cold_inlet)
    if arrangement != "shell_and_tube":
        return difference
    return difference * correction_factor(hot_inlet, hot_outlet, cold_inlet, cold_outlet, shells)


def correction_factor(
    hot_inlet: Any, hot_outlet: Any, cold_inlet: Any, cold_outlet: Any, shells: int = 1
) -> FloatArray:
    """F for shells in series, each with an even number of tube passes.

    In one shell with end differences a and b, the mean difference is the log mean of
    (a + b ± h) / 2, where h is the hypotenuse of the two streams' temperature changes. End
    differences fall by one ratio from shell to shell, so the last shell stands for them all.
    """
    a, b = hot_inlet - cold_outlet, hot_outlet - cold_inlet
    whole = log_mean(a, b)
    a = b * np.where(whole > 0, a / np.where(b > 0, b, np.nan), np.nan) ** (1 / shells)
    own = log_mean(a, b)
    h = np.hypot(hot_inlet - hot_outlet, cold_outlet - cold_inlet) * own / (shells * whole)
    return log_mean((a + b + h) / 2, (a + b - h) / 2) / own


def duty_per_kelvin(
    conductance: Any, hot_rate: Any, cold_rate: Any, arrangement: str, shells: int = 1
) -> FloatArray:
    """The duty per kelvin between the inlets: effectiveness times the smaller capacity rate.

    `conductance` is U times the area, and a rate is flow times heat capacity, all in W/K. A side
    that condenses has an infinite rate.
    """
    h, c = 1 / hot_rate, 1 / cold_rate
    if arrangement == "parallel":
        return conductance * exprel(-conductance * (h + c))
    if arrangement == "shell_and_tube":
        # Find the counterflow exchanger that does one shell's work: those add up in series.
        root = np.hypot(h, c)
        one = 2 / (h + c + root / np.tanh(root * conductance / shells / 2))
        conductance = shells * one / log_mean(1 - one * h, 1 - one * c)
    return 1 / (np.maximum(h, c) + 1 / (conductance * exprel(conductance * np.abs(h - c))))
