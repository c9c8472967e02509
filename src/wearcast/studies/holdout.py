"""Cutting a record into readings to train on and readings to score, and scoring those."""

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError


def training_count(readings: int, train: float) -> int:
    """`train` is a number of readings, or a share below 1."""
    if not (0 < train < 1 or (train >= 1 and train % 1 == 0)):
        raise InputError(f"`train` is {train}. Give a number of rows, or a share below 1.", "train")
    return round(train * readings) if train < 1 else int(train)


def error_scores(measured: FloatArray, predicted: FloatArray) -> dict[str, float]:
    """The mean relative error skips exact zeros, and R² is NaN if nothing varies."""
    error, nonzero = predicted - measured, measured != 0
    relative = np.abs(error[nonzero] / measured[nonzero])
    return {
        "rmse": float(np.sqrt(np.mean(error**2))),
        "mae": float(np.abs(error).mean()),
        "mean_relative_error": float(relative.mean()) if nonzero.any() else np.nan,
        "r2": float(1 - np.mean(error**2) / measured.var()) if np.ptp(measured) else np.nan,
    }
