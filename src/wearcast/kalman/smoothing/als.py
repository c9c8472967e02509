"""Autocovariance least squares, for a random walk that is read with noise.

After Odelson, Rajamani and Rawlings, "A new autocovariance least-squares method for estimating
noise covariances".
"""

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.kalman.filter import estimate_states


def autocovariance_least_squares(value: FloatArray, ratio: float) -> tuple[float, float]:
    """The process variance per step, Q, and the noise variance, R.

    `ratio` is a first guess at Q / R, which sets the filter's steady gain L. With B = 1 - L, its
    innovations have autocovariances that are linear in Q and R, whatever the guess:

        P = (Q + L^2 R) / (1 - B^2);  c_0 = P + R;  c_j = B^j P - B^(j - 1) L R
    """
    from scipy.optimize import nnls  # It is slow to import, and seldom needed.

    count = len(value)
    ratio = float(np.clip(ratio, (20 / count) ** 2, 100))
    gain = 2 / (1 + np.sqrt(1 + 4 / ratio))
    zeros = np.zeros(count - 1)
    states = estimate_states(value, np.ones(count), zeros, zeros + ratio, zeros, forward=True)
    memory = min(int(3 / gain), count // 4)  # The filter takes this many steps to settle.
    innovations = (value[1:] - states.level[:-1])[memory:]
    lag = np.arange(min(max(memory, 5), len(innovations)))
    power = np.abs(np.fft.rfft(innovations, 2 * len(innovations))) ** 2
    autocovariance = np.fft.irfft(power)[lag] / (len(innovations) - lag)
    decay = 1 - gain
    per_process = decay**lag / (1 - decay**2)
    per_noise = gain**2 * per_process + np.where(lag, -gain * decay ** (lag - 1.0), 1)
    scale = autocovariance[0] or 1.0
    design = np.column_stack([per_process, per_noise])
    process, noise = scale * nnls(design, autocovariance / scale)[0]
    return float(process), float(noise)
