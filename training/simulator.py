"""The simulated fleets that the network learns from. No measured reading is used.

A fleet draws a shape, a gauge, a schedule, and how much its assets differ. Each asset is then read
up to the present; some have run to the end of their lives, and the rest are to be forecast. Time
and damage are both near 1 at the end of a usual life.
"""

import numpy as np
from numba import njit
from numpy import random
from shapes import (
    FAMILIES,
    KNEE,
    LINE,
    LOGARITHMIC,
    PLATEAU,
    POWER,
    chance,
    damage,
    draw_plateau,
    draw_shape,
    log_uniform,
    pick,
    vary_shape,
)
from wear import ASSET, SHARED_KNOTS, advance, read, trend_rate, true_level

from wearcast.forecasters.learned.axes import HORIZONS, LABELS
from wearcast.forecasters.learned.records import MOST_READINGS

# A row for each of core.processes.PROCESSES.
USUAL, EXACT, FAINT, FROM_ZERO, FALLING, REVERSIBLE, UPSETS = range(7)
PROCESS_TRAITS = np.array(
    [
        # share of fleets, exact law, faint trend, from zero, falling, can reverse, speed-ups
        [0.15, 0.30, 0.22, 0.50, 0.45, 0.0, 1.4],  # corrosion
        [0.14, 0.08, 0.25, 0.60, 0.20, 0.7, 0.25],  # fouling
        [0.13, 0.12, 0.17, 0.55, 0.15, 0.1, 0.4],  # wear
        [0.10, 0.12, 0.05, 0.30, 0.05, 0.1, 0.25],  # fatigue
        [0.05, 0.10, 0.04, 0.45, 0.10, 0.3, 0.25],  # clogging
        [0.10, 0.08, 0.04, 0.05, 0.85, 0.4, 0.15],  # battery
        [0.17, 0.22, 0.20, 0.45, 0.40, 0.4, 0.25],  # ageing
        [0.09, 0.15, 0.70, 0.30, 0.30, 0.8, 0.25],  # drift
        [0.07, 0.10, 0.08, 0.05, 0.90, 0.4, 0.15],  # decay
    ]
)
_CONSTANT, _LINEAR, _POWER, _POWER_TAIL, _ASYMPTOTIC, _EXPONENTIAL, _SPEED_UP = range(len(LABELS))


@njit
def simulate(seed, fleets, size, hard_cases):
    """`fleets` fleets of `size` assets each, read up to the present.

    With `hard_cases`, more fleets level off while some of their assets go straight on, and more
    are perfectly steady.

    Returns the assets' states, what each fleet shares, the readings' ages and values (a row for
    each asset), their counts, which assets still run, and each fleet's process.
    """
    random.seed(seed)
    total = fleets * size
    assets, shared = np.zeros(total, ASSET), np.empty((fleets, 3, SHARED_KNOTS))
    ages, values = np.zeros((total, MOST_READINGS)), np.zeros((total, MOST_READINGS))
    counts, running = np.zeros(total, np.int64), np.zeros(total, np.bool_)
    process = np.zeros(fleets, np.int64)
    for fleet in range(fleets):
        own = slice(fleet * size, (fleet + 1) * size)
        process[fleet] = pick(PROCESS_TRAITS[:, USUAL])
        _draw_fleet(assets[own], shared[fleet], process[fleet], hard_cases)
        assets[own]["fleet"][:] = fleet
        records = ages[own], values[own], counts[own], running[own]
        _read_fleet(assets[own], shared[fleet], PROCESS_TRAITS[process[fleet]], *records)
    return assets, shared, ages, values, counts, running, process


@njit
def _sometimes(probability, low, high):
    return log_uniform(low, high) if chance(probability) else 0.0


@njit
def _draw_usual(usual, traits, steady):
    """What a fleet's usual asset is like, apart from its shape."""
    usual.gain, usual.factor, usual.period = 1.0, 1.0, 1.0
    usual.rate_memory, usual.transient_memory = log_uniform(0.02, 2), log_uniform(0.01, 0.3)
    usual.ripple_gap = log_uniform(0.08, 0.7)
    usual.noise = log_uniform(0.0005, 0.15) if chance(0.96) else 1e-6
    usual.step = _sometimes(0.15, 0.004, 0.12)
    if chance(traits[FALLING]):
        usual.offset = -log_uniform(1.1, 15)
    elif not chance(traits[FROM_ZERO] / (1 - traits[FALLING])):
        usual.offset = log_uniform(0.03, 10)
    straight = not usual.shape.early and not usual.shape.late
    exact = steady or chance(traits[EXACT] * (2.8 if straight else 0.6))
    faint, reversible = chance(traits[FAINT]), traits[REVERSIBLE]
    if steady:
        usual.noise = log_uniform(0.004, 0.06)
    usual.exact = exact
    if not exact:
        usual.rate_noise = _sometimes(0.65, 0.03, 0.9)
        usual.ripple = _sometimes(0.7, 0.12, 0.8)
        usual.unevenness = _sometimes(0.3, 0.0003, 0.06)
        usual.walk = _sometimes(0.8 * reversible, 0.008, 0.25)
        usual.jumps, usual.jump_size = (
            _sometimes(0.05 + 0.25 * reversible, 0.3, 3),
            log_uniform(0.02, 0.4),
        )
        usual.changes, usual.change_size = _sometimes(0.22, 0.1, 2), log_uniform(0.5, 1.3)
        usual.proportional = random.random() ** 0.3 if chance(0.4) else 0.0
        usual.unrest = _sometimes(0.6, 0.2, 0.8)
        usual.outliers = _sometimes(0.45, 0.03, 0.15)
        usual.skew = 6 * random.randn() if chance(0.1 + 0.4 * reversible) else 0.0
        usual.transient = _sometimes(0.35, 0.003, 0.1)
        usual.recoveries = _sometimes(0.3, 2, 12)
        usual.shared_error = _sometimes(0.45, 0.003, 0.12)
        usual.shared_rate = _sometimes(0.22, 0.15, 0.9)
    if faint:
        usual.gain, usual.noise = _sometimes(0.85, 0.02, 1), log_uniform(0.03, 0.4)
        usual.shape.late *= 0.3 * random.random()
        usual.offset *= log_uniform(1, 20)
        usual.step = _sometimes(0.25, 0.05, 1.2)
        usual.noise *= log_uniform(0.05, 1) if usual.step else 1.0
        if not exact:
            usual.walk = _sometimes(0.1 + 0.6 * reversible, 0.03, 0.6)
            usual.transient = _sometimes(0.35, 0.03, 0.4)
            usual.shared_error *= 3
    if chance(0.02 + 0.06 * reversible):
        usual.season, usual.period = log_uniform(0.02, 0.5), log_uniform(0.04, 0.4)
        usual.phase = random.uniform(0, 2 * np.pi)
    return faint and chance(0.25 + reversible)


@njit
def _draw_fleet(assets, shared, process, hard_cases):
    """The assets' traits. They differ by chance, and some fleets hold several populations."""
    usual = np.zeros(1, ASSET)[0]
    draw_shape(usual.shape, process)
    if hard_cases and chance(FAMILIES[process, PLATEAU]):
        draw_plateau(usual.shape)
    steady = hard_cases and len(assets) > 3 and chance(FAMILIES[process, LINE] ** 2 * 3)
    if steady:
        usual.shape.early, usual.shape.steady, usual.shape.late = 0.0, 1.0, 0.0
    levels_off = usual.shape.early == 1 and usual.shape.early_law != POWER
    either_way = _draw_usual(usual, PROCESS_TRAITS[process], steady)
    for knots in shared:
        kept = random.random() if chance(0.5) else 0.0
        knots[:] = random.randn(SHARED_KNOTS)
        for k in range(1, SHARED_KNOTS):
            knots[k] = kept * knots[k - 1] + np.sqrt(1 - kept * kept) * knots[k]
    life_spread, size_spread = _sometimes(0.75, 0.04, 0.9), _sometimes(0.75, 0.03, 1.0)
    shape_spread, noise_spread = log_uniform(0.02, 0.7), log_uniform(0.05, 0.6)
    offset_spread = _sometimes(0.6, 0.003, 0.3) + abs(usual.offset) * _sometimes(0.3, 0.02, 0.5)
    gain_spread = usual.gain * random.random() * either_way
    populations = random.randint(2, 5) if chance(0.45) else 0
    centres, within = random.randn(4, 3), log_uniform(0.08, 0.6)
    kinds, apart = np.zeros(4, ASSET), _sometimes(0.7, 0.1, 0.9)
    for k in range(populations):
        kinds[k] = usual
        if chance(0.15):
            draw_shape(kinds[k].shape, process)
        vary_shape(kinds[k].shape, apart)
    linked = random.uniform(-0.9, 0.6)  # The correlation of an asset's life with its size.
    # A knee may come at any age, however little or much slow wear has gone before it.
    knee_apart = random.uniform(0.5, 1.2) if usual.shape.late and chance(0.55) else 0.0
    strangers = 1.0 if chance(0.05) else _sometimes(0.3, 0.02, 0.2)
    offset_scales, noise_scales = chance(0.35), random.random() if chance(0.6) else 0.0
    staggered, own_ripple = chance(0.25), chance(0.3)
    for i in range(len(assets)):
        assets[i] = usual
        asset, z = assets[i], random.randn(3)
        if populations:
            population = random.randint(populations)
            assets[i], z = kinds[population], centres[population] + within * z
        z[1] = linked * z[0] + np.sqrt(1 - linked * linked) * z[1]
        asset.life, asset.size = np.exp(life_spread * z[0]), np.exp(size_spread * z[1])
        # The first asset is always forecast, so the network sees many that depart from their fleet.
        straight_on = (
            hard_cases and levels_off and 3 * i < len(assets) - 1 and i < 3 and chance(0.45)
        )
        if straight_on or chance(strangers) or (i == 0 and chance(0.1)):
            factor, asset.departs = _departure(asset.shape, process, straight_on), 1.0
            asset.size, asset.offset = asset.size * factor, asset.offset / factor**offset_scales
            asset.noise /= factor**noise_scales
        vary_shape(asset.shape, shape_spread)
        asset.shape.steady *= asset.life**knee_apart
        asset.offset = asset.offset * (asset.size if offset_scales else 1) + offset_spread * z[2]
        asset.gain += gain_spread * random.randn()
        asset.noise *= np.exp(noise_spread * random.randn()) * asset.size**noise_scales
        lively = np.exp(asset.unrest * random.randn())
        asset.walk, asset.transient = asset.walk * lively, asset.transient * lively
        asset.rate_noise = min(asset.rate_noise * lively, 1.3)
        asset.log_rate = asset.rate_noise * random.randn()
        asset.lasting = asset.transient * random.randn()
        asset.ripple_phase = 100 * random.random() if own_ripple else 0.0
        asset.calendar = 5 * random.random() if staggered else 0.0


@njit
def _departure(shape, process, straight_on):
    """Make an asset unlike its fleet, and return the factor on its size.

    It may wear much faster or slower, or follow another law. That law may also match the fleet's
    at first, as when an asset goes straight on where its sisters level off.
    """
    kind, age = random.random(), log_uniform(0.04, 0.5)
    if straight_on:
        kind, age = 0.0, shape.early_scale * log_uniform(0.1, 1.5)
    usual = damage(shape, age)
    if kind < 0.3:
        shape.early, shape.steady, shape.late = 0.0, 1.0, 0.0
    elif kind < 0.7:
        draw_shape(shape, process)
    if kind < 0.45 and usual > 0 and damage(shape, age) > usual / 30:
        return usual / damage(shape, age) * np.exp(0.2 * random.randn())
    return np.exp(0.8 + 1.4 * random.randn())


@njit
def _read_fleet(assets, shared, traits, ages, values, counts, running):
    """Read each asset on its schedule, from when logging began until the present or its end."""
    readings = log_uniform(3.5, 110)
    # People read more often where they expect the damage to be fast.
    slowing = assets[-1].shape.early > 0.5 and not assets[-1].shape.late
    warp = random.uniform(1, 6.5) if chance(0.3 if slowing else 0.1) else 0.0
    if chance(0.2 if assets[-1].shape.late > 0.3 else 0.03):
        warp = -random.uniform(0.5, 2.5)
    uneven, own_times = random.uniform(0.2, 0.9) if chance(0.35) else 0.0, chance(0.45)
    gaps = 1 + uneven * random.uniform(-1, 1, 512)
    to_failure = chance(0.85 if assets[-1].shape.late > 0.25 else 0.3)
    end_spread = _sometimes(0.4, 0.1, 0.6)
    gap_follows_life = random.random() if own_times else 0.0
    started = chance(0.8)  # Otherwise ages count from the first reading.
    late_start = random.uniform(0.1, 0.7) if chance(0.1 if started else 0.4) else 0.0
    start_logged = started and chance(0.6)
    read_when_new, exact_when_new = chance(0.6), chance(0.5)
    finished = random.uniform(0.15, 0.85) if chance(0.5) else 0.0
    survivors_only, new_share = chance(0.08), _sometimes(0.3, 0.05, 0.4)
    one_age, age_spread = chance(0.3), log_uniform(0.1, 0.5)
    usual_age = random.uniform(0.1, 0.75)
    # Some tables leave out whatever has begun to fail.
    retired = usual_age + age_spread if to_failure and not finished and chance(0.5) else np.inf
    upsets = _sometimes(0.7, 0.03, 0.2) * traits[UPSETS]
    shared_gap = (1 if chance(0.6) else log_uniform(1, 6)) / readings
    usual_life = np.median(assets["life"])
    times = np.empty(len(gaps))
    for i in range(len(assets)):
        asset = assets[i]
        asset.shared_gap = shared_gap
        end = asset.life if to_failure else np.exp(end_spread * random.randn())
        asset.end, asset.to_failure = end, to_failure
        start = late_start * end * random.uniform(0.2, 1.2) if chance(0.8) else 0.0
        pitch = end**gap_follows_life * (np.exp(0.25 * random.randn()) if own_times else 1)
        if own_times and uneven:
            gaps = 1 + uneven * random.uniform(-1, 1, 512)
        total = _schedule(times, gaps, readings, warp, pitch, start, end, read_when_new)
        done = i > 0 and chance(finished) and not (survivors_only and asset.life < usual_life)
        share = usual_age + age_spread * random.uniform(-1, 1)
        share = share if 0.04 < share < 0.95 else random.uniform(0.04, 0.95)
        if one_age:
            seen = np.searchsorted(times[:total], start + usual_age)
        else:
            seen = int(share * total + 0.5)
        seen = total if done else min(max(seen, 2 if chance(0.3) else 3), total)
        if not done and len(assets) > 2 and chance(new_share):
            seen = min(random.randint(1, 4), total)
        running[i], counts[i] = not done, min(seen, MOST_READINGS)
        # A speed-up may show in only the last reading or two. The network sees more of these than
        # there are, so that a doubtful last reading is taken the safe way.
        if seen > 2 and chance(upsets):
            lately = log_uniform(0.04, 0.6) * (times[seen - 1] - times[0])
            asset.upset, asset.upset_factor = times[seen - 1] - lately, log_uniform(2, 10)
        for k in range(counts[i]):
            time = times[int(k * (seen - 1) / max(counts[i] - 1, 1) + 0.5)]
            advance(asset, time, shared)
            values[i, k] = read(asset, shared)
            if time == 0 and exact_when_new and not asset.step:
                values[i, k] = true_level(asset)
            ages[i, k] = time - (times[0] if not started else 0.0 if start_logged else start)
            if not done and k > 1 and asset.clock > retired:
                counts[i] = k + 1
                break
        sure = asset.exact or not (asset.shape.early or asset.shape.late)
        # Sisters that are all still young say less about how a curve goes on than they seem to.
        if len(assets) > 1 and not (finished or sure or asset.upset_factor) and chance(0.27):
            asset.upset = asset.time + random.uniform(0, 0.6) * (asset.time - times[0])
            asset.upset_factor = np.exp(0.6 + 0.9 * random.randn())


@njit
def _schedule(times, gaps, readings, warp, pitch, start, end, read_when_new):
    """Fill in the times of reading, and return their count. With `warp` the gaps grow or shrink."""
    place, total = 0.0 if read_when_new else gaps[-1], 0
    while total < len(times):
        share = place / readings
        if warp:
            inside = min(share, 1.0)
            share = (np.expm1(warp * inside) + warp * np.exp(warp) * (share - inside)) / np.expm1(
                warp
            )
        if total >= 3 and start + share * pitch > 1.001 * end:
            break
        times[total] = start + share * pitch
        place, total = place + gaps[total], total + 1
    return total


@njit
def futures(assets, shared, time_unit, spans):
    """What becomes of each asset, at the network's horizons.

    Returns the series (a reading, the true level, its highest and its lowest so far); whether the
    asset is then still in service; and for the present the rate, the law so far, whether it has
    sped up, and a reading's standard error.
    """
    series, present = np.empty((len(assets), 4, len(HORIZONS))), np.empty((len(assets), 4))
    in_service = np.empty((len(assets), len(HORIZONS)), np.bool_)
    for i in range(len(assets)):
        asset, own = assets[i], shared[assets[i].fleet]
        now, highest, lowest = asset.time, -np.inf, np.inf
        read(asset, own)
        rate = trend_rate(asset, own)
        law, sped_up = _law(asset, rate, spans[i])
        present[i] = rate, float(law), 1.0 * sped_up, asset.error
        for k, horizon in enumerate(HORIZONS):
            before = asset.time
            for share in (0.34, 0.67, 1.0):
                if share == 1 or asset.walk or asset.season:
                    advance(asset, before + share * (now + horizon * time_unit[i] - before), own)
                    highest, lowest = (
                        max(highest, true_level(asset)),
                        min(lowest, true_level(asset)),
                    )
            if asset.season and asset.time - before > asset.period:
                middle, swing = asset.offset + asset.size * asset.level, asset.size * asset.season
                highest, lowest = max(highest, middle + swing), min(lowest, middle - swing)
            series[i, :, k] = read(asset, own), true_level(asset), highest, lowest
            in_service[i, k] = (asset.clock if asset.to_failure else asset.time / asset.end) < 1.1
    return series, in_service, present


@njit
def _law(asset, rate, span):
    """The law that best names the record so far, and whether the rate is well above its mean."""
    error = asset.error
    began = asset.clock * max(1 - span / asset.time, 0) if span else asset.clock
    change = damage(asset.shape, asset.clock) - damage(asset.shape, began)
    change *= asset.size * asset.gain
    if abs(change) < error or not span:
        return _CONSTANT, False
    ratio = rate * span / change
    sped_up = ratio > 1.5 and (ratio - 1) * change > 2 * error
    if sped_up and (asset.factor > 1.3 or asset.shape.late_law >= KNEE or not asset.shape.late):
        return _SPEED_UP, True
    if ratio > 1.2 and asset.shape.late:
        return _EXPONENTIAL, sped_up
    if ratio > 0.9 or asset.shape.early <= 0:
        return _LINEAR, sped_up
    if asset.shape.steady:
        return _POWER_TAIL, False
    return (_POWER if asset.shape.early_law in (POWER, LOGARITHMIC) else _ASYMPTOTIC), False
