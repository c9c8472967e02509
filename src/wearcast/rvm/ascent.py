"""The hot loop: Tipping and Faul's fast marginal-likelihood maximisation, on a Gram matrix.

Each weight's prior is held as a ridge, alpha * noise variance. The factors S and Q then do not
depend on the noise, so the noise follows every step for free instead of forcing a recomputation.
"""

import math

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.compiled import compiled

NOISE_FLOOR = 1e-10  # share of the target's variance; below it a Gram matrix holds only rounding
_LEAST_RIDGE = 1e-12  # share of a column's squared length
_LEAST_NEWS = 1e-10  # share of a column's squared length that the model must not already span
_TOLERANCE = 0.01  # log evidence that a step must gain
_ROUNDS = 200


@compiled
def factorise(
    gram: FloatArray, ridge: FloatArray, active: IntArray, size: int, root: FloatArray
) -> float:
    """Fill `root` with inv(L), where L L' = gram + ridge; return ln det(I + gram / ridge)."""
    log_det, row = 0.0, np.zeros(size)
    for i in range(size):
        column = gram[active[i]]
        pivot = column[active[i]] + ridge[active[i]]
        for j in range(i):
            row[j] = column[active[j]]
            root[i, j] = 0.0
        for j in range(i):
            entry = 0.0
            for k in range(j + 1):
                entry += root[j, k] * row[k]
            pivot -= entry * entry
            for k in range(j + 1):
                root[i, k] -= entry * root[j, k]
        pivot = max(pivot, ridge[active[i]])
        log_det += math.log(pivot / ridge[active[i]])
        root[i, i] = 1.0
        for j in range(i + 1):
            root[i, j] /= math.sqrt(pivot)
    return log_det


@compiled
def _combine(
    gram: FloatArray, active: IntArray, size: int, weights: FloatArray, out: FloatArray
) -> None:
    """out = weights' gram[active]."""
    for m in range(len(out)):
        out[m] = 0.0
    for j in range(size):
        weight, column = weights[j], gram[active[j]]
        for m in range(len(out)):
            out[m] += weight * column[m]


@compiled
def _update(
    k: float,
    u: float,
    c: FloatArray,
    z: FloatArray,
    size: int,
    sigma: FloatArray,
    mu: FloatArray,
    factors: FloatArray,
) -> float:
    """The rank-one change that every step comes to; returns the change in the misfit."""
    for i in range(size):
        scale = k * c[i]
        mu[i] -= scale * u
        for j in range(size):
            sigma[i, j] -= scale * c[j]
    for m in range(len(z)):
        factors[0, m] += k * z[m] * z[m]
        factors[1, m] += k * u * z[m]
    return k * u * u


@compiled
def _worth(ridge: float, s: float, q2: float) -> float:
    """The log evidence that a column adds at this ridge; q2 is q squared over the noise."""
    return 0.5 * (q2 / (ridge + s) - math.log(1.0 + s / ridge))


@compiled
def _best_step(
    gram: FloatArray,
    ridge: FloatArray,
    active: IntArray,
    size: int,
    sigma: FloatArray,
    mu: FloatArray,
    factors: FloatArray,
    noise: float,
    price: float,
    scouting: bool,
) -> tuple[int, int, float]:
    """The column, its place in the model and its new ridge; the column is -1 if nothing gains."""
    best, column, place, new = _TOLERANCE, -1, size, np.inf
    strongest, entrant = 1.0, -1
    for m in range(len(ridge) if size < len(mu) else 0):
        s, q = factors[0, m], factors[1, m]
        if q * q > strongest * s * noise and s > _LEAST_NEWS * gram[m, m] and ridge[m] == np.inf:
            strongest, entrant = q * q / (s * noise), m
    if entrant >= 0:
        s, least = factors[0, entrant], _LEAST_RIDGE * gram[entrant, entrant]
        if scouting:
            return (entrant if strongest > price else -1), size, max(least, SCOUT * s / strongest)
        wanted = max(s / (strongest - 1.0), least)
        gain = _worth(wanted, s, strongest * s) - price
        if gain > best:
            best, column, new = gain, entrant, wanted
    for j in range(0 if scouting else size):
        m = active[j]
        s = max(1.0 / sigma[j, j] - ridge[m], 1e-9 * ridge[m])
        q2 = (mu[j] / sigma[j, j]) ** 2 / noise
        wanted, worth = np.inf, price
        if q2 > s:
            wanted = max(s * s / (q2 - s), _LEAST_RIDGE * gram[m, m])
            worth = _worth(wanted, s, q2)
        if worth <= price:
            wanted, worth = np.inf, price
        gain = worth - _worth(ridge[m], s, q2)
        if gain > best:
            best, column, place, new = gain, m, j, wanted
    return column, place, new


import os

SCOUT = float(os.environ.get("SCOUT", 1e-3))
POWER = float(os.environ.get("POWER", 1))


@compiled
def ascend(
    gram: FloatArray,
    overlap: FloatArray,
    total: float,
    dof: float,
    ridge: FloatArray,
    most: int,
    prices: FloatArray,
) -> tuple[IntArray, FloatArray, FloatArray, float, float, float, bool]:
    n = len(ridge)
    active, size = np.zeros(most, np.int64), 0
    sigma, root = np.zeros((most, most)), np.zeros((most, most))
    mu, c, z, factors = np.zeros(most), np.zeros(most), np.zeros(n), np.zeros((2, n))
    for m in range(n):
        if ridge[m] < np.inf:
            active[size] = m
            size += 1
    stage, rounds, noise, log_det, misfit = 0, 0, 0.0, 0.0, 0.0
    while True:
        log_det, misfit = factorise(gram, ridge, active, size, root), total
        for m in range(n):
            factors[0, m], factors[1, m] = gram[m, m], overlap[m]
        for i in range(size):
            mu[i], u = 0.0, 0.0
            for j in range(size):
                sigma[i, j] = 0.0
            for j in range(i + 1):
                u += root[i, j] * overlap[active[j]]
            _combine(gram, active, i + 1, root[i], z)
            misfit += _update(-1.0, u, root[i], z, i + 1, sigma, mu, factors)
        if stage == len(prices) or rounds == _ROUNDS:
            break
        rounds += 1
        for _ in range(100 + 2 * size):
            noise = max(misfit, NOISE_FLOOR * total) / dof
            if prices[stage] < 0:
                noise *= (dof / (dof - size)) ** POWER
            m, j, new = _best_step(
                gram,
                ridge,
                active,
                size,
                sigma,
                mu,
                factors,
                noise,
                abs(prices[stage]),
                prices[stage] < 0,
            )
            if m < 0:
                stage += 1
                if stage == len(prices):
                    break
                continue
            if j == size:
                for i in range(size):
                    c[i] = 0.0
                    for k in range(size):
                        c[i] -= sigma[i, k] * gram[m, active[k]]
                active[j], c[j], mu[j] = m, 1.0, 0.0
                size += 1
                for i in range(size):
                    sigma[i, j], sigma[j, i] = 0.0, 0.0
                k_, u = -1.0 / (new + factors[0, m]), factors[1, m]
            else:
                for i in range(size):
                    c[i] = sigma[j, i]
                k_, u = 1.0 / (c[j] + 1.0 / (new - ridge[m])), mu[j]
            _combine(gram, active, size, c, z)
            misfit += _update(k_, u, c, z, size, sigma, mu, factors)
            ridge[m] = new
            if new == np.inf:
                size -= 1
                active[j], mu[j] = active[size], mu[size]
                for i in range(size + 1):
                    sigma[j, i] = sigma[size, i]
                for i in range(size):
                    sigma[i, j] = sigma[i, size]
    noise = max(misfit, NOISE_FLOOR * total) / dof
    evidence = -0.5 * (dof * math.log(2 * math.pi * noise) + log_det + max(misfit, 0.0) / noise)
    used = 0.0
    for j in range(size):
        used += 1.0 - ridge[active[j]] * sigma[j, j]
    return active[:size], mu[:size], root[:size, :size], noise, evidence, used, rounds < _ROUNDS
