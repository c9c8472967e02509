"""The hot loop: Tipping and Faul's fast marginal-likelihood maximisation, on a Gram matrix.

The evidence is the marginal likelihood. Each weight's prior is held as a ridge, which is its
precision alpha times the noise variance, and is infinite for a column outside the model. The
paper's Sigma, S and Q are then free of the noise, which can follow every step at no cost.

Wide kernels help only in groups whose large weights nearly cancel, and a greedy climb never finds
those. So `_select_forward` first adds columns under weak priors. Then `_climb` maximises the
evidence, and ends with a small penalty on each column, which removes near-duplicates.
"""

import math
from typing import NamedTuple

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.numerics.compiled import compiled

# A column's strength is Q^2 / S in noise variances. The evidence keeps it if that is over 1.
_FINAL_STRENGTH = 2.0  # The strength that a column needs to stay, once the penalty applies.
_TOLERANCE = 0.02  # The log evidence that a step must gain in a small model; more in a large one.
_MOST_BATCHES = 200

_WEAK_PRIOR = 0.01  # Forward selection gives a column this share of the ridge it would merit.
_LOOK_AHEAD = 16  # It adds this many columns without gain, in case later ones then give some.
_BREAKTHROUGH = 5.0  # It keeps those if together they pass their thresholds by this much.
_MANY_ROWS = 1500  # Its threshold rises from 1 to 2 with the rows, and is halfway at this many.

# Below these shares a Gram matrix holds only rounding error.
_LEAST_NOISE = 1e-10  # of the target's variance
_LEAST_UNSPANNED = 1e-10  # of a column's squared length, outside what the model spans
_LEAST_RIDGE = 1e-12  # of a column's squared length


class _Candidates(NamedTuple):
    """Arrays with an entry for every column."""

    gram: FloatArray
    ridge: FloatArray
    sparsity: FloatArray  # S
    quality: FloatArray  # Q
    scratch: FloatArray


class _ActiveSet(NamedTuple):
    """Arrays with a slot for each column in the model. Only the first `size` slots are in use."""

    column: IntArray
    mean: FloatArray
    sigma: FloatArray
    scratch: FloatArray


@compiled
def ascend(
    gram: FloatArray, overlap: FloatArray, total: float, dof: float, start: FloatArray, most: int
) -> tuple[IntArray, FloatArray, FloatArray, FloatArray, float, float, float, bool]:
    """Maximise the evidence over up to `most` columns. `start` has the ridges of the first few.

    `overlap` holds the columns' products with the target, and `total` is its sum of squares.
    Returns the columns kept, their ridges and weights, a root of the weights' covariance, the
    noise variance, the log evidence, the degrees of freedom spent, and whether it converged.
    """
    count, size = len(gram), len(start)
    ridge, saved_ridge = np.empty(count), np.empty(count)
    candidates = _Candidates(gram, ridge, np.empty(count), np.empty(count), np.empty(count))
    active = _ActiveSet(np.arange(most), np.empty(most), np.empty((most, most)), np.empty(most))
    factor, root = np.empty((most, count)), np.empty((most, most))
    for m in range(count):
        ridge[m] = start[m] if m < size else np.inf
    best, least, done = -np.inf, 1.0, False
    for batch in range(_MOST_BATCHES + 1):
        # Rebuilding the model from its ridges clears the rounding errors of the last batch.
        for m in range(count):
            candidates.sparsity[m], candidates.quality[m] = gram[m, m], overlap[m]
        misfit, log_det = total, 0.0
        for i in range(size):
            m = active.column[i]
            log_det += math.log(1.0 + np.fmax(candidates.sparsity[m], 0.0) / ridge[m])
            misfit -= _cholesky_step(candidates, active, factor, root, i)
        noise = np.fmax(misfit, _LEAST_NOISE * total) / dof
        evidence = -0.5 * (
            dof * math.log(2 * math.pi * noise) + log_det + np.fmax(misfit, 0.0) / noise
        )
        if batch == 0:
            size = _select_forward(candidates, active, factor, root, size, misfit, total, dof)
        elif evidence < best - 1.0 - size:  # Rounding has misled the last batch, so undo it.
            size, best, done = 0, -np.inf, True
            for m in range(count):
                ridge[m] = saved_ridge[m]
                if ridge[m] < np.inf:
                    active.column[size], size = m, size + 1
        elif done or batch >= _MOST_BATCHES - 1:
            break
        else:
            best = evidence
            for m in range(count):
                saved_ridge[m] = ridge[m]
            size, least, done = _climb(candidates, active, size, least, misfit, total, dof)

    ridges, mean, scaled, spent = np.empty(size), np.empty(size), np.empty((size, size)), 0.0
    for i in range(size):
        ridges[i], mean[i] = ridge[active.column[i]], active.mean[i]
        spent += 1.0 - ridges[i] * active.sigma[i, i]
        for j in range(size):
            scaled[i, j] = root[i, j] * math.sqrt(noise) if j <= i else 0.0
    return active.column[:size], ridges, mean, scaled, noise, evidence, spent, done


@compiled
def _cholesky_step(
    candidates: _Candidates, active: _ActiveSet, factor: FloatArray, root: FloatArray, i: int
) -> float:
    """Bring in the column at slot i, and return the fall in the misfit.

    With L L' = gram + ridge, `factor` holds inv(L) gram and `root` inv(L). Unlike the rank-one
    updates, this stays exact when columns are nearly alike.
    """
    gram, ridge, sparsity, quality, _ = candidates
    column, mean, sigma, multiples = active
    m, factor_row, root_row = column[i], factor[i], root[i]
    scale = 1.0 / math.sqrt(np.fmax(sparsity[m], 0.0) + ridge[m])
    projection = quality[m] * scale
    for n in range(len(factor_row)):
        factor_row[n] = gram[m, n] * scale
    for j in range(i + 1):
        root_row[j], sigma[i, j], sigma[j, i] = 0.0, 0.0, 0.0
    root_row[i], mean[i] = scale, 0.0
    for j in range(i):
        multiples[j] = entry = -factor[j, m] * scale
        for k in range(j + 1):
            root_row[k] += entry * root[j, k]
    _add_rows(factor_row, factor, multiples, i, column, False)
    for n in range(len(factor_row)):
        sparsity[n] -= factor_row[n] * factor_row[n]
        quality[n] -= factor_row[n] * projection
    for j in range(i + 1):
        entry = root_row[j]
        mean[j] += entry * projection
        for k in range(i + 1):
            sigma[j, k] += entry * root_row[k]
    return projection * projection


@compiled
def _add_rows(
    z: FloatArray, matrix: FloatArray, by: FloatArray, count: int, rows: IntArray, listed: bool
) -> None:
    """z += by[:count] @ matrix[:count] or, if `listed`, @ matrix[rows[:count]].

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
def _strongest(candidates: _Candidates) -> tuple[int, float]:
    """The column outside the model with the greatest Q^2 / S, and that value; or -1 and 0."""
    gram, ridge, sparsity, quality, _ = candidates
    column, best = -1, 0.0
    for m in range(len(sparsity)):
        s, q = sparsity[m], quality[m]
        if q * q > best * s and s > _LEAST_UNSPANNED * gram[m, m] and ridge[m] == np.inf:
            column, best = m, q * q / s
    return column, best


@compiled
def _select_forward(
    candidates: _Candidates,
    active: _ActiveSet,
    factor: FloatArray,
    root: FloatArray,
    size: int,
    misfit: float,
    total: float,
    dof: float,
) -> int:
    """Add columns under weak priors, and keep them as far as the last that passed the threshold.

    The threshold is that of generalised cross-validation. Returns the model's size.
    """
    gram, ridge, sparsity, _, _ = candidates
    column, kept, credit = active.column, size, 0.0
    while size < min(len(column), kept + _LOOK_AHEAD):
        m, gain = _strongest(candidates)
        if m < 0:
            break
        noise, unspent = np.fmax(misfit, _LEAST_NOISE * total) / dof, 1.0 - size / dof
        strength = gain / noise * unspent * unspent / (2.0 - 1.0 / (1.0 + dof / _MANY_ROWS))
        weak = _WEAK_PRIOR * sparsity[m] / np.fmax(strength, 1.0)
        column[size], ridge[m] = m, np.fmax(weak, _LEAST_RIDGE * gram[m, m])
        misfit -= _cholesky_step(candidates, active, factor, root, size)
        credit += strength - 1.0
        size += 1
        if credit > (0.0 if size == kept + 1 else _BREAKTHROUGH):
            kept, credit = size, 0.0
    for i in range(kept, size):
        ridge[column[i]] = np.inf
    return kept


@compiled
def _climb(
    candidates: _Candidates,
    active: _ActiveSet,
    size: int,
    least: float,
    misfit: float,
    total: float,
    dof: float,
) -> tuple[int, float, bool]:
    """Take a batch of steps, each the addition, re-estimate or deletion that gains the most.

    `least` is the strength that a column needs. It rises to the final one when no step is left.
    Returns the model's size, that strength, and whether the climb is done.
    """
    gram, ridge, sparsity, _, _ = candidates
    column, mean, sigma, _ = active
    for _ in range(100 + 4 * size):
        noise = np.fmax(misfit, _LEAST_NOISE * total) / dof
        penalty = 0.5 * (least - 1.0 - math.log(least))
        chosen, slot, new_ridge = -1, size, np.inf
        best = _TOLERANCE * min(max(size / 10, 1.0), 2.5)
        m, strength = _strongest(candidates)
        strength /= noise
        gain = 0.5 * (strength - 1.0 - math.log(strength)) - penalty
        if size < len(mean) and strength > least and gain > best:
            chosen, new_ridge, best = m, sparsity[m] / (strength - 1.0), gain
        for j in range(size):
            # The paper's s and q^2 are those that the column would have outside the model.
            m, precision = column[j], 1.0 / sigma[j, j]
            s = np.fmax(precision - ridge[m], 1e-9 * ridge[m])
            q2 = mean[j] * precision * mean[j] * precision / noise
            wanted, ratio, gain = np.inf, precision / ridge[m], penalty - 0.5 * q2 / precision
            if q2 > least * s:
                wanted = np.fmax(s * s / (q2 - s), _LEAST_RIDGE * gram[m, m])
                gain = 0.5 * q2 * (1.0 / (wanted + s) - 1.0 / precision)
                ratio *= wanted / (wanted + s)
            if gain + 0.5 * (ratio - 1.0) > best:  # ln x <= x - 1, which spares most logarithms.
                gain += 0.5 * math.log(ratio)
                if gain > best:
                    chosen, slot, new_ridge, best = m, j, wanted, gain
        if chosen >= 0:
            new_ridge = np.fmax(new_ridge, _LEAST_RIDGE * gram[chosen, chosen])
            size, change = _rank_one_update(candidates, active, size, chosen, slot, new_ridge)
            misfit += change
        elif least == _FINAL_STRENGTH:
            return size, least, True
        else:
            least = _FINAL_STRENGTH
    return size, least, False


@compiled
def _rank_one_update(
    candidates: _Candidates, active: _ActiveSet, size: int, m: int, j: int, new_ridge: float
) -> tuple[int, float]:
    """Add, re-estimate or delete column m at slot j. Returns the size and the misfit's change.

    Each of the three has its own k, u and c, and then with z = c @ gram[active]:

        Sigma -= k c c';  mean -= k u c;  S += k z^2;  Q += k u z
    """
    gram, ridge, sparsity, quality, z = candidates
    column, mean, sigma, c = active
    if j == size:
        for i in range(size):
            z[i], sigma[i, j], sigma[j, i] = gram[m, column[i]], 0.0, 0.0
        for i in range(size):
            entry = 0.0
            for n in range(size):
                entry -= sigma[i, n] * z[n]
            c[i] = entry
        column[j], c[j], mean[j], sigma[j, j] = m, 1.0, 0.0, 0.0
        size, k, u = size + 1, -1.0 / (new_ridge + sparsity[m]), quality[m]
    else:
        for i in range(size):
            c[i] = sigma[j, i]
        k, u = 1.0 / (c[j] + 1.0 / (new_ridge - ridge[m])), mean[j]
    ridge[m] = new_ridge
    for n in range(len(z)):
        z[n] = 0.0
    for i in range(size):
        entry = k * c[i]
        mean[i] -= entry * u
        for n in range(size):
            sigma[i, n] -= entry * c[n]
    _add_rows(z, gram, c, size, column, True)
    for n in range(len(z)):
        sparsity[n] += k * z[n] * z[n]
        quality[n] += k * u * z[n]
    if new_ridge == np.inf:  # The last column moves into the slot of the deleted one.
        size -= 1
        column[j], mean[j] = column[size], mean[size]
        for i in range(size + 1):
            sigma[j, i] = sigma[size, i]
        for i in range(size):
            sigma[i, j] = sigma[i, size]
    return size, k * u * u
