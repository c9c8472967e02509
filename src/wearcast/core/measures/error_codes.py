"""The numbers that loggers write when they have no reading."""

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray

ERROR_CODES = (-999.0, -999.25, -999.9, -999.99, -9999.0, -99999.0, 999.0, 9999.0, 99999.0)


def error_codes(values: FloatArray) -> BoolArray:
    """Which values are such codes, and over twice the size of any other value."""
    coded = np.isin(values, ERROR_CODES)
    if coded.any():
        coded &= np.abs(values) > 2 * np.fmax.reduce(np.abs(values[~coded]), initial=np.nan)
    return coded
