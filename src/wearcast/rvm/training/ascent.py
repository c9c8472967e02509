"""The hot loop: Tipping and Faul's fast marginal-likelihood maximisation, on a Gram matrix.

Each weight's prior is held as a ridge, alpha * noise variance, infinite for a column outside the
model. Sigma, S and Q are then free of the noise, which follows every step at no cost.

Wide kernels help only in groups whose large weights nearly cancel, and a greedy climb never finds
those. So a first pass, `_scout`, adds columns under weak priors, as forward selection would.
Then `_climb` maximises the evidence. Last, a small penalty on each column removes
near-duplicates that merely share a weight.
"""

import math

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.numerics.compiled import compiled

_SCOUT_RIDGE = 0.01  # share of the ridge that the evidence would give a strong new column
_PATIENCE = 16  # columns added without gain, in case later ones then give some
_BREAKTHROUGH = 5.0  # the q^2 / s, over the threshold, that justifies them
_MANY_ROWS = 1500
_STRENGTH = 2.0  # the q^2 / s that a column needs to stay, where the evidence asks for 1
_TOLERANCE = 0.02  # log evidence that a step must gain in a small model; more in a large one
_MOST_REFRESHES = 200

# Below these shares a Gram matrix holds only rounding error.
_LEAST_NOISE = 1e-10  # of the target's variance
_LEAST_UNSPANNED = 1e-10  # of a column's squared length, outside what the model spans
_LEAST_RIDGE = 1e-12  # of a column's squared length

# By column: the Gram matrix, ridges, S, Q and scratch. By place in the model: columns, mu, Sigma
# and scratch.
Columns = tuple[FloatArray, FloatArray, FloatArray, FloatArray, FloatArray]
Places = tuple[IntArray, FloatArray, FloatArray, FloatArray]


@compiled
def ascend(
    gram: FloatArray, overlap: FloatArray, total: float, dof: float, start: FloatArray, most: int
) -> tuple[IntArray, FloatArray, FloatArray, FloatArray, float, float, float, bool]:
    """Maximise the evidence over up to `most` columns, starting from the first few ones' ridges.

    `overlap` holds the columns' products with the target, and `total` is its sum of squares.
    Returns the columns kept, their ridges and weights, a root of the weights' covariance, the
    noise variance, the log evidence, the degrees of freedom spent, and whether it converged.
    """
    ridge, active, root = np.empty(len(gram)), np.empty(most, np.int64), np.empty((most, most))
    for m in range(len(gram)):
        ridge[m] = start[m] if m < len(start) else np.inf
    for i in range(most):
        active[i] = i
    by_column, by_place = np.empty((4 + most, len(gram))), np.empty((2 + most, most))
    size, noise, evidence, settled = _ascend(
        gram, overlap, ridge, by_column, active, by_place, root, len(start), total, dof
    )
    ridges, mean, scaled, spent = np.empty(size), np.empty(size), np.empty((size, size)), 0.0
    for i in range(size):
        ridges[i], mean[i] = ridge[active[i]], by_place[0, i]
        spent += 1.0 - ridges[i] * by_place[2 + i, i]
        for j in range(size):
            scaled[i, j] = root[i, j] * math.sqrt(noise) if j <= i else 0.0
    return active[:size], ridges, mean, scaled, noise, evidence, spent, settled


@compiled
def _ascend(
    gram: FloatArray,
    overlap: FloatArray,
    ridge: FloatArray,
    by_column: FloatArray,
    active: IntArray,
    by_place: FloatArray,
    root: FloatArray,
    size: int,
    total: float,
    dof: float,
) -> tuple[int, float, float, bool]:
    """Rebuild the model from its ridges, take a batch of steps, and repeat."""
    columns = (gram, ridge, by_column[0], by_column[1], by_column[2])
    places = (active, by_place[0], by_place[2:], by_place[1])
    saved, factor, best, least, done = by_column[3], by_column[4:], -np.inf, 1.0, False
    for refresh in range(_MOST_REFRESHES + 1):
        for m in range(len(gram)):
            by_column[0, m], by_column[1, m] = gram[m, m], overlap[m]
        misfit, log_det = total, 0.0
        for i in range(size):
            log_det += math.log(1.0 + np.fmax(by_column[0, active[i]], 0.0) / ridge[active[i]])
            misfit -= _extend(columns, places, factor, root, i)
        noise = np.fmax(misfit, _LEAST_NOISE * total) / dof
        evidence = -0.5 * (
            dof * math.log(2 * math.pi * noise) + log_det + np.fmax(misfit, 0.0) / noise
        )
        if refresh == 0:
            size = _scout(columns, places, factor, root, size, misfit, total, dof)
        elif evidence < best - 1.0 - size:  # rounding has misled the last batch: take it back
            size, best, done = 0, -np.inf, True
            for m in range(len(gram)):
                ridge[m] = saved[m]
                if ridge[m] < np.inf:
                    active[size], size = m, size + 1
        elif done or refresh >= _MOST_REFRESHES - 1:
            break
        else:
            best = evidence
            for m in range(len(gram)):
                saved[m] = ridge[m]
            size, least, done = _climb(columns, places, size, least, misfit, total, dof)
    return size, noise, evidence, done


@compiled
def _extend(
    columns: Columns, places: Places, factor: FloatArray, root: FloatArray, i: int
) -> float:
    """Bring in the column at place i by a Cholesky step. Returns the fall in the misfit.

    With L L' = gram + ridge, `factor` holds inv(L) gram and `root` inv(L). Unlike the rank-one
    updates, this stays exact when columns are nearly alike.
    """
    gram, ridge, s, q, _ = columns
    active, mu, sigma, entries = places
    m, z, c = active[i], factor[i], root[i]
    scale = 1.0 / math.sqrt(np.fmax(s[m], 0.0) + ridge[m])
    u = q[m] * scale
    for n in range(len(z)):
        z[n] = gram[m, n] * scale
    for j in range(i + 1):
        c[j], sigma[i, j], sigma[j, i] = 0.0, 0.0, 0.0
    c[i], mu[i] = scale, 0.0
    for j in range(i):
        entries[j] = entry = -factor[j, m] * scale
        for k in range(j + 1):
            c[k] += entry * root[j, k]
    _add_rows(z, factor, entries, i, active, False)
    for n in range(len(z)):
        s[n] -= z[n] * z[n]
        q[n] -= z[n] * u
    for j in range(i + 1):
        entry = c[j]
        mu[j] += entry * u
        for k in range(i + 1):
            sigma[j, k] += entry * c[k]
    return u * u


@compiled
def _add_rows(
    z: FloatArray, matrix: FloatArray, by: FloatArray, count: int, rows: IntArray, listed: bool
) -> None:
    """Add multiples of the first `count` rows of a matrix to z, or of those that are `listed`.

    Taking four rows at a time saves most of the traffic to memory.
    """
    for i in range(0, count - 3, 4):
        p, q, r, s = (
            (rows[i], rows[i + 1], rows[i + 2], rows[i + 3]) if listed else (i, i + 1, i + 2, i + 3)
        )
        a, b, c, d = by[i], by[i + 1], by[i + 2], by[i + 3]
        for n in range(len(z)):
            z[n] += a * matrix[p, n] + b * matrix[q, n] + c * matrix[r, n] + d * matrix[s, n]
    for i in range(count - count % 4, count):
        p, a = rows[i] if listed else i, by[i]
        for n in range(len(z)):
            z[n] += a * matrix[p, n]


@compiled
def _strongest(columns: Columns) -> tuple[int, float]:
    """The column outside the model with the greatest Q^2 / S, and that value; or -1 and 0."""
    gram, ridge, s, q, _ = columns
    column, best = -1, 0.0
    for m in range(len(s)):
        if (
            q[m] * q[m] > best * s[m]
            and s[m] > _LEAST_UNSPANNED * gram[m, m]
            and ridge[m] == np.inf
        ):
            column, best = m, q[m] * q[m] / s[m]
    return column, best


@compiled
def _scout(
    columns: Columns,
    places: Places,
    factor: FloatArray,
    root: FloatArray,
    size: int,
    misfit: float,
    total: float,
    dof: float,
) -> int:
    """Add columns under weak priors, and keep them as far as the last that passed the threshold.

    The threshold is generalised cross-validation's. It rises with the number of rows.
    """
    gram, ridge, s, _, _ = columns
    active, kept, credit = places[0], size, 0.0
    while size < min(len(active), kept + _PATIENCE):
        m, gain = _strongest(columns)
        if m < 0:
            break
        noise, left = np.fmax(misfit, _LEAST_NOISE * total) / dof, 1.0 - size / dof
        strength = gain / noise * left * left / (2.0 - 1.0 / (1.0 + dof / _MANY_ROWS))
        weak = _SCOUT_RIDGE * s[m] / np.fmax(strength, 1.0)
        active[size], ridge[m] = m, np.fmax(weak, _LEAST_RIDGE * gram[m, m])
        misfit -= _extend(columns, places, factor, root, size)
        credit += strength - 1.0
        size += 1
        if credit > (0.0 if size == kept + 1 else _BREAKTHROUGH):
            kept, credit = size, 0.0
    for i in range(kept, size):
        ridge[active[i]] = np.inf
    return kept


@compiled
def _climb(
    columns: Columns,
    places: Places,
    size: int,
    least: float,
    misfit: float,
    total: float,
    dof: float,
) -> tuple[int, float, bool]:
    """A batch of the best steps. Returns the size, the strength now asked, and if it is done."""
    gram, ridge, big_s, _, _ = columns
    active, mu, sigma, _ = places
    for _ in range(100 + 4 * size):
        noise = np.fmax(misfit, _LEAST_NOISE * total) / dof
        price = 0.5 * (least - 1.0 - math.log(least))
        column, place, new, best = -1, size, np.inf, _TOLERANCE * min(max(size / 10, 1.0), 2.5)
        m, strength = _strongest(columns)
        strength /= noise
        gain = 0.5 * (strength - 1.0 - math.log(strength)) - price
        if size < len(mu) and strength > least and gain > best:
            column, new, best = m, big_s[m] / (strength - 1.0), gain
        for j in range(size):
            m, whole = active[j], 1.0 / sigma[j, j]
            s = np.fmax(whole - ridge[m], 1e-9 * ridge[m])
            q2 = mu[j] * whole * mu[j] * whole / noise
            wanted, ratio, gain = np.inf, whole / ridge[m], price - 0.5 * q2 / whole
            if q2 > least * s:
                wanted = np.fmax(s * s / (q2 - s), _LEAST_RIDGE * gram[m, m])
                gain = 0.5 * q2 * (1.0 / (wanted + s) - 1.0 / whole)
                ratio *= wanted / (wanted + s)
            if gain + 0.5 * (ratio - 1.0) > best:  # a bound that spares most logarithms
                gain += 0.5 * math.log(ratio)
                if gain > best:
                    column, place, new, best = m, j, wanted, gain
        if column >= 0:
            new = np.fmax(new, _LEAST_RIDGE * gram[column, column])
            size, change = _step(columns, places, size, column, place, new)
            misfit += change
        elif least == _STRENGTH:
            return size, least, True
        else:
            least = _STRENGTH
    return size, least, False


@compiled
def _step(
    columns: Columns, places: Places, size: int, m: int, j: int, new: float
) -> tuple[int, float]:
    """Add, re-estimate or delete column m at place j: each comes to Sigma -= k c c'.

    Returns the size and the change in the misfit.
    """
    gram, ridge, s, q, z = columns
    active, mu, sigma, c = places
    if j == size:
        for i in range(size):
            z[i], sigma[i, j], sigma[j, i] = gram[m, active[i]], 0.0, 0.0
        for i in range(size):
            entry = 0.0
            for n in range(size):
                entry -= sigma[i, n] * z[n]
            c[i] = entry
        active[j], c[j], mu[j], sigma[j, j] = m, 1.0, 0.0, 0.0
        size, k, u = size + 1, -1.0 / (new + s[m]), q[m]
    else:
        for i in range(size):
            c[i] = sigma[j, i]
        k, u = 1.0 / (c[j] + 1.0 / (new - ridge[m])), mu[j]
    ridge[m] = new
    for n in range(len(z)):
        z[n] = 0.0
    for i in range(size):
        entry = k * c[i]
        mu[i] -= entry * u
        for n in range(size):
            sigma[i, n] -= entry * c[n]
    _add_rows(z, gram, c, size, active, True)
    for n in range(len(z)):
        s[n] += k * z[n] * z[n]
        q[n] += k * u * z[n]
    if new == np.inf:
        size -= 1
        active[j], mu[j] = active[size], mu[size]
        for i in range(size + 1):
            sigma[j, i] = sigma[size, i]
        for i in range(size):
            sigma[i, j] = sigma[i, size]
    return size, k * u * u
