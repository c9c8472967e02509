"""How far each law of the catalogue moves between times, read off a table.

Times are in record lengths. Each law is scaled so that its size is the change over the record. A
speed-up's size is the change had there been none, so that sisters' sizes can be compared.
"""

import math

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray
from wearcast.core.numerics.compiled import compiled
from wearcast.kalman.forecasting import catalogue

# The table's ages are 0, and then each a quarter of a per cent past the last, from a millionth of
# a record to ten thousand. Between and beyond them the laws are taken as straight.
_YOUNGEST, _STEP = 1e-6, math.log(10) / 900
_AGES = np.concatenate([[0], _YOUNGEST * np.exp(_STEP * np.arange(9001))])
_SHAPES = catalogue.shapes(_AGES)

# A law may raise the rate to at most this many times the present one.
_MOST_GROWTH = 3.0


def law_moves(time: FloatArray, first_age: float) -> FloatArray:
    """A row per step and a column per law, with bounds on the rates past time 1.

    `first_age` is the asset's age at its first reading.
    """
    curves = len(catalogue.NAMES)
    shapes, moves = np.empty((len(time) + 2, curves)), np.empty((len(time) - 1, curves))
    _look_up(time, first_age, _AGES, _SHAPES, catalogue.FROM_NEW, shapes)
    _bounded_moves(time, shapes, catalogue.SPEED_UPS, catalogue.LEAST_RATES, moves)
    return moves


@compiled
def _look_up(
    time: FloatArray,
    first_age: float,
    ages: FloatArray,
    table: FloatArray,
    from_new: BoolArray,
    shapes: FloatArray,
) -> None:
    """Interpolate the shapes at each time, and then at times 0 and 1."""
    for i in range(len(shapes)):
        since = time[i] if i < len(time) else float(i - len(time))
        for counts_from_new in (False, True):
            age = (since + first_age) / (1 + first_age) if counts_from_new else since
            position = math.log(age / _YOUNGEST) / _STEP + 1 if age > _YOUNGEST else 0.0
            row = int(position) if position < len(ages) - 2 else len(ages) - 2
            share = (age - ages[row]) / (ages[row + 1] - ages[row])
            for k in range(len(from_new)):
                if from_new[k] == counts_from_new:
                    shapes[i, k] = table[row, k] + share * (table[row + 1, k] - table[row, k])


@compiled
def _bounded_moves(
    time: FloatArray,
    shapes: FloatArray,
    speed_up: BoolArray,
    least_rate: FloatArray,
    moves: FloatArray,
) -> None:
    """The differences of the shapes. In a forecast, the `first` step's rate bounds them."""
    first = 0
    while first < len(moves) and time[first] < 1 - 1e-9:
        first += 1
    for k in range(len(least_rate)):
        change = shapes[-1, k] - shapes[-2, k]
        scale = 1 / change if change > 0 and not speed_up[k] else 1.0
        for i in range(len(moves)):
            move = (shapes[i + 1, k] - shapes[i, k]) * scale
            if i > first and time[i + 1] > 1 + 1e-9:
                length = time[i + 1] - time[i]
                straight = moves[first, k] * length / (time[first + 1] - time[first])
                move = max(min(move, _MOST_GROWTH * straight), least_rate[k] * straight)
            moves[i, k] = move
