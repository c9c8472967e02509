"""One simulated asset: how its true level moves on in time, and what a gauge then reads."""

import numpy as np
from numba import njit
from numpy import random
from shapes import SHAPE, chance, damage

SHARED_KNOTS = 128
_TRAITS = (
    "life size offset gain",  # Its time scale, amplitude, starting level and strength of trend.
    "end to_failure",  # When its record will end, unless it runs until it is worn out.
    "exact",  # Whether it follows its law exactly.
    "departs",  # Whether it is unlike the rest of its fleet.
    "rate_noise rate_memory",  # The logarithm of its rate varies, and reverts to its mean.
    "ripple ripple_gap ripple_phase",  # The rate departs from the law at some stages of wear.
    "unevenness",  # Damage comes in random amounts: the variance of a gamma process.
    "walk jumps jump_size",  # A random walk, and steps in the level.
    "changes change_size",  # Steps in the rate, at random times.
    "upset upset_factor",  # When the rate steps up for good, and by how much.
    "unrest",  # How much the sizes of those random changes vary, by asset and in time.
    "noise proportional outliers skew step",  # The gauge.
    "transient transient_memory recoveries",  # Errors that last a while, such as after a rest.
    "season period phase",
    "shared_error shared_rate shared_gap calendar",  # Surveys and weather that the fleet shares.
)
_STATE = "time clock log_rate factor log_scatter drift lasting level error"
ASSET = np.dtype(
    [("shape", SHAPE), ("fleet", int)]
    + [(name, float) for name in " ".join([*_TRAITS, _STATE]).split()]
)


@njit
def advance(asset, time, shared):
    """Move the asset on to `time`. `shared` holds its fleet's survey errors, weather and
    departures from its law."""
    elapsed = time - asset.time
    if elapsed <= 0:
        return
    steps = min(1 + int(elapsed / asset.life / min(asset.rate_memory, 0.1)), 3)
    step, worn = elapsed / steps / asset.life, 0.0
    for part in range(steps):
        before = asset.log_rate
        if asset.rate_noise:
            asset.log_rate = _reverted(before, asset.rate_noise, step / asset.rate_memory)
        share = 0.0
        factor = asset.factor
        if asset.changes and chance(asset.changes * step / (1 + asset.time / asset.life)):
            share = random.random()
            asset.factor = np.sqrt(factor) * np.exp(asset.change_size * (0.4 + random.randn()))
        until = asset.time + (part + 1) * elapsed / steps
        if asset.upset_factor and until > asset.upset:
            share = min((until - asset.upset) * steps / elapsed, 1)
            asset.factor, asset.upset_factor = factor * asset.upset_factor, 0.0
        middle = asset.time + (part + 0.5) * elapsed / steps
        weather = asset.shared_rate * _shared(asset, shared[1], middle) if asset.shared_rate else 0
        if asset.ripple:
            stage = (asset.clock + worn + step / 2) / asset.ripple_gap + asset.ripple_phase
            weather += (
                asset.ripple * _between(shared[2], stage) / np.sqrt(1 + step / asset.ripple_gap)
            )
        # Over a long step the fluctuations average out.
        kept = 1 / np.sqrt(1 + 0.3 * step / asset.rate_memory)
        speed = np.exp(kept * (before + asset.log_rate) / 2 + weather)
        worn += step * speed * (factor + share * (asset.factor - factor))
    if asset.unevenness:
        worn = random.gamma(worn / asset.unevenness + 1e-9, asset.unevenness)
    asset.clock += worn
    if asset.unrest:
        asset.log_scatter = _reverted(asset.log_scatter, asset.unrest, 3 * elapsed)
    if asset.walk:
        asset.drift += asset.walk * np.exp(asset.log_scatter) * np.sqrt(elapsed) * random.randn()
    if asset.jumps and chance(asset.jumps * elapsed):
        asset.drift += asset.jump_size * (random.randn() + 0.5)
    if asset.transient:
        asset.lasting = _reverted(asset.lasting, asset.transient, elapsed / asset.transient_memory)
        if asset.recoveries and chance(min(asset.recoveries * elapsed, 0.15)):
            asset.lasting -= 3 * asset.transient * random.exponential()
    asset.time = time
    asset.level = asset.gain * damage(asset.shape, asset.clock) + asset.drift


@njit
def true_level(asset):
    swing = asset.season * np.sin(2 * np.pi * asset.time / asset.period + asset.phase)
    return asset.offset + asset.size * (asset.level + swing)


@njit
def read(asset, shared):
    """A reading at the asset's present time. Its standard error is left in `asset.error`."""
    grown = 1 + asset.proportional * (1.4 * min(abs(asset.level), 3) - 0.85)
    grown *= np.exp(0.6 * asset.log_scatter)
    error = random.randn()
    if asset.outliers and chance(asset.outliers):
        error = 3 * error + asset.skew * random.exponential()
    survey = asset.shared_error * _shared(asset, shared[0], asset.time) if asset.shared_error else 0
    reading = true_level(asset) + grown * (
        asset.noise * error + asset.size * (asset.lasting + survey)
    )
    lasting = asset.size * np.hypot(asset.transient, asset.shared_error)
    asset.error = np.hypot(grown * np.hypot(asset.noise, lasting), asset.step / 12**0.5)
    return np.round(reading / asset.step) * asset.step if asset.step else reading


@njit
def trend_rate(asset, shared):
    """The present rate, without the season and the random walk."""
    slope = (damage(asset.shape, asset.clock + 0.005) - damage(asset.shape, asset.clock)) / 0.005
    lasting = asset.rate_memory / (asset.rate_memory + 0.03)
    speed = np.exp(lasting * asset.log_rate) * asset.factor / asset.life
    stage = asset.clock / asset.ripple_gap + asset.ripple_phase
    speed *= np.exp(asset.ripple * _between(shared[2], stage))
    return asset.size * asset.gain * slope * speed


@njit
def _reverted(value, size, memories):
    """An Ornstein-Uhlenbeck step."""
    kept = np.exp(-memories)
    return kept * value + size * np.sqrt(1 - kept * kept) * random.randn()


@njit
def _shared(asset, knots, time):
    return _between(knots, (time + asset.calendar) / asset.shared_gap)


@njit
def _between(knots, place):
    left = int(place)
    low, high = knots[left % SHARED_KNOTS], knots[(left + 1) % SHARED_KNOTS]
    return low + (place - left) * (high - low)
