"""The shapes of degradation that the simulator draws from.

A shape gives damage against age, with both near 1 at the end of a usual life. It is the sum of an
early part that slows down, a steady part, and a late part that speeds up.
"""

import numpy as np
from numba import njit
from numpy import random

SHAPE = np.dtype(
    [(name, float) for name in ("early", "steady", "late", "early_scale", "bend", "knee_width")]
    + [("early_law", int), ("late_law", int)]
)
POWER, ASYMPTOTIC, LOGARITHMIC, HYPERBOLIC = range(4)
LATE_POWER, EXPONENTIAL, PARIS, KNEE, SIGMOID = range(5)

# How often each process has each family of shapes, in the order of core.processes.PROCESSES.
LINE, ROOT, PLATEAU, RUN_IN, RUNAWAY, LINE_KNEE, THREE_STAGE, DIP, S_CURVE = range(9)
FAMILIES = np.array(
    [
        # line root plateau run-in runaway line-knee three-stage dip S-curve
        [0.30, 0.36, 0.09, 0.19, 0.01, 0.03, 0.02, 0.00, 0.00],  # corrosion
        [0.22, 0.14, 0.20, 0.15, 0.05, 0.04, 0.04, 0.08, 0.08],  # fouling
        [0.24, 0.11, 0.03, 0.18, 0.04, 0.10, 0.30, 0.00, 0.00],  # wear
        [0.06, 0.02, 0.00, 0.04, 0.20, 0.46, 0.22, 0.00, 0.00],  # fatigue
        [0.08, 0.02, 0.02, 0.03, 0.50, 0.28, 0.05, 0.00, 0.02],  # clogging
        [0.07, 0.03, 0.00, 0.06, 0.03, 0.29, 0.35, 0.15, 0.02],  # battery
        [0.28, 0.25, 0.13, 0.18, 0.04, 0.06, 0.03, 0.02, 0.01],  # ageing
        [0.48, 0.20, 0.14, 0.12, 0.02, 0.02, 0.00, 0.02, 0.00],  # drift
        [0.06, 0.16, 0.42, 0.30, 0.00, 0.01, 0.02, 0.01, 0.02],  # decay
    ]
)
_PAST_LIFE = 1.15  # A late part steepens until this age, and then eases to a steady rate.


@njit
def log_uniform(low, high):
    return np.exp(random.uniform(np.log(low), np.log(high)))


@njit
def chance(probability):
    return random.random() < probability


@njit
def pick(weights):
    return min(np.searchsorted(weights.cumsum(), random.random()), len(weights) - 1)


@njit
def draw_shape(shape, process):
    family = pick(FAMILIES[process])
    early = steady = late = 0.0
    shape.early_law, shape.late_law = random.randint(4), random.randint(4)
    shape.early_scale = log_uniform(0.01, 0.3)
    if family == LINE:
        steady = 1.0
    elif family == ROOT:
        early, shape.early_law = 1.0, POWER
    elif family == PLATEAU:
        early, shape.early_law = 1.0, ASYMPTOTIC if chance(0.5) else random.randint(2, 4)
        shape.early_scale = log_uniform(0.03, 1.5)
    elif family == RUN_IN:
        early, steady = log_uniform(0.1, 4), 1.0
    elif family == RUNAWAY:
        late, steady, shape.late_law = 1.0, log_uniform(0.005, 0.2), random.randint(3)
    elif family == LINE_KNEE:
        steady, late = 1.0, log_uniform(0.4, 7)
    elif family == THREE_STAGE:
        early, steady, late = log_uniform(0.08, 2.5), log_uniform(0.15, 1.5), log_uniform(0.4, 4)
    elif family == DIP:
        steady, late = log_uniform(0.1, 1.5), log_uniform(0.05, 2)
        early, shape.early_law = -(steady + late) * log_uniform(0.04, 0.6), ASYMPTOTIC
        shape.early_scale = log_uniform(0.02, 0.2)
    else:
        late, steady, shape.late_law = 1.0, log_uniform(0.02, 0.5), SIGMOID
    total = abs(early) + steady + late
    shape.early, shape.steady, shape.late = early / total, steady / total, late / total
    if shape.early_law == POWER:
        shape.early_scale = random.uniform(0.2, 0.95 if family == ROOT else 0.6)
    if shape.late_law == LATE_POWER:
        shape.bend = log_uniform(0.3, 7)
    elif shape.late_law == EXPONENTIAL:
        shape.bend = log_uniform(0.7, 10)
    elif shape.late_law == PARIS:
        shape.bend, shape.knee_width = log_uniform(0.04, 0.9), log_uniform(0.2, 2)
    elif shape.late_law == KNEE:
        shape.bend, shape.knee_width = random.uniform(0.35, 0.9), log_uniform(0.015, 0.15)
    else:
        shape.bend, shape.knee_width = random.uniform(0.1, 0.8), log_uniform(0.04, 0.25)


@njit
def draw_plateau(shape):
    shape.early, shape.steady, shape.late = 1.0, 0.0, 0.0
    shape.early_law, shape.early_scale = ASYMPTOTIC, log_uniform(0.08, 0.8)


@njit
def vary_shape(shape, spread):
    """One asset's own version of its fleet's shape."""
    shape.early *= np.exp(spread * random.randn())
    shape.steady *= np.exp(spread * random.randn())
    shape.late *= np.exp(spread * random.randn())
    shape.early_scale *= np.exp(0.5 * spread * random.randn())
    shape.bend *= np.exp(0.4 * spread * random.randn())
    if shape.early_law == POWER:
        shape.early_scale = min(shape.early_scale, 1.15)
    if shape.late_law == KNEE:
        shape.bend = min(shape.bend, 0.96)


@njit
def damage(shape, age):
    total = shape.steady * age
    if shape.early:
        total += shape.early * _early(shape, age) / _early(shape, 1.0)
    if shape.late:
        start = _late(shape, 0.0)
        size, top = _late(shape, 1.0) - start, _PAST_LIFE
        if shape.late_law == PARIS:
            top = 1 + 0.4 * shape.bend
        late = (_late(shape, min(age, top)) - start) / size
        if age > top:
            slope = (_late(shape, top) - _late(shape, top - 0.01)) / 0.01 / size
            lasting = 0.0 if shape.late_law == SIGMOID else min(slope, 1.5)
            late += lasting * (age - top) - (slope - lasting) * 0.2 * np.expm1((top - age) / 0.2)
        total += shape.late * late
    return total


@njit
def _early(shape, age):
    scale = shape.early_scale
    if shape.early_law == POWER:
        return age**scale
    if shape.early_law == ASYMPTOTIC:
        return -np.expm1(-age / scale)
    return np.log1p(age / scale) if shape.early_law == LOGARITHMIC else age / (age + scale)


@njit
def _late(shape, age):
    if shape.late_law == LATE_POWER:
        return age ** (1 + shape.bend)
    if shape.late_law == EXPONENTIAL:
        return np.exp(shape.bend * age)
    if shape.late_law == PARIS:
        return (1 - age / (1 + shape.bend)) ** -shape.knee_width
    past_knee = (age - shape.bend) / shape.knee_width
    return np.logaddexp(0.0, past_knee) if shape.late_law == KNEE else np.tanh(past_knee / 2)
