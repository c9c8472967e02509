"""The heat-transfer formulas of a two-stream exchanger. Impossible temperatures give NaN."""

from typing import Any

import numpy as np
from scipy.special import exprel

from wearcast.core.arrays import FloatArray


def log_mean(first: Any, second: Any) -> FloatArray:
    """(a - b) / ln(a / b), written as b (e^x - 1) / x so that it holds where a and b meet."""
    possible = (first > 0) & (second > 0)
    a, b = np.where(possible, first, np.nan), np.where(possible, second, np.nan)
    return b * exprel(np.log(a / b))


def mean_difference(
    hot_inlet: Any,
    hot_outlet: Any,
    cold_inlet: Any,
    cold_outlet: Any,
    arrangement: str,
    shells: int = 1,
) -> FloatArray:
    """The temperature difference that drives the duty: the LMTD times its correction factor F.

    Shells are in series, each with an even number of tube passes. In one shell with the end
    differences a and b, the mean difference is the log mean of (a + b ± h) / 2, where h is the
    hypotenuse of the two streams' temperature changes. The end differences fall by one ratio from
    shell to shell, so the last shell's F holds for them all.
    """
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
