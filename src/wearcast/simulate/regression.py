"""Tipping's regression problems. `noise` is a multiple of the usual; each returns X and y."""

import numpy as np

from wearcast.core.arrays import FloatArray

Sample = tuple[FloatArray, FloatArray]


def sinc(rows: int, noise: float = 1.0, seed: int = 0, uniform: bool = False) -> Sample:
    """sin(x) / x at even steps on [-10, 10], with noise of sd 0.1, or uniform within ±0.1."""
    rng, x = np.random.default_rng(seed), np.linspace(-10, 10, rows)
    scatter = rng.uniform(-1, 1, rows) if uniform else rng.normal(size=rows)
    return x[:, None], np.sinc(x / np.pi) + 0.1 * noise * scatter


def friedman1(rows: int, noise: float = 1.0, seed: int = 0, inputs: int = 10) -> Sample:
    """Only the first five inputs matter; the noise has sd 1."""
    rng = np.random.default_rng(seed)
    X = rng.random((rows, inputs))
    a, b, c, d, e = X.T[:5]
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return X, y + noise * rng.normal(size=rows)


def friedman2(rows: int, noise: float = 1.0, seed: int = 0) -> Sample:
    """A circuit's impedance; the noise has a third of the signal's sd."""
    X, impedance, scatter = _circuit(rows, seed)
    return X, np.abs(impedance) + 125 * noise * scatter


def friedman3(rows: int, noise: float = 1.0, seed: int = 0) -> Sample:
    """The same circuit's phase; the noise has a third of the signal's sd."""
    X, impedance, scatter = _circuit(rows, seed)
    return X, np.angle(impedance) + 0.105 * noise * scatter


def _circuit(rows: int, seed: int) -> tuple[FloatArray, np.ndarray, FloatArray]:
    rng = np.random.default_rng(seed)
    X = rng.uniform([0, 40 * np.pi, 0, 1], [100, 560 * np.pi, 1, 11], (rows, 4))
    resistance, frequency, inductance, capacitance = X.T
    reactance = frequency * inductance - 1 / (frequency * capacitance)
    return X, resistance + 1j * reactance, rng.normal(size=rows)
