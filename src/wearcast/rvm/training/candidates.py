"""Choosing among the rows' own kernel functions without forming the rows x rows matrix.

A model keeps few vectors, so it is trained on a small pool of candidates. Each round keeps the
vectors and swaps the rest of the pool for rows not yet tried, until a round gains too little.
"""

from collections.abc import Callable

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.core.numerics.compiled import compiled
from wearcast.rvm.training.posterior import Posterior, Target, train_on_blocks

# (candidate rows, a block of rows) -> a new array of kernel values, candidates x rows
KernelValues = Callable[[IntArray, slice], FloatArray]

_FIRST_POOL = 64
_FRESH_PER_VECTOR, _MOST_FRESH = 3, 1000  # New candidates in each later round.
_ROUND_WORK = 4e10  # A round's rows times its candidates squared stay below this.
# Training goes on until it has tried an eighth of the rows or `_ENOUGH_TRIED` of them, or until
# `_MOST_IDLE` rounds in a row have gained next to nothing.
_ENOUGH_TRIED, _MOST_IDLE = 512, 5
_BLOCK_SIZE = 1 << 20  # The kernel values held at once.


def row_blocks(rows: int, width: int) -> list[slice]:
    """Cut the rows into blocks that stay small when each row has `width` values."""
    if rows * width <= _BLOCK_SIZE:
        return [slice(0, rows)]
    length = max(_BLOCK_SIZE // width, 256)
    return [slice(first, min(first + length, rows)) for first in range(0, rows, length)]


def train_on_pools(
    values: KernelValues, target: Target, start: Posterior | None = None
) -> Posterior:
    """Choose the vectors and fit them. `start` is a model of the same rows to begin from."""
    rows = len(target.centred)
    if rows <= 2 * _FIRST_POOL and start is None:
        return _train_round(values, target, np.arange(rows), None)
    untried, evidence = target.centred.argsort(kind="stable"), -np.inf
    if start is not None:
        untried, evidence = untried[~np.isin(untried, start.active)], start.log_evidence
    posterior, idle = start, 0
    taken = _evenly_spaced(len(untried), _FIRST_POOL)
    while True:
        posterior = _train_round(values, target, untried[taken], posterior)
        untried, kept = untried[~taken], len(posterior.active)
        gain, evidence = posterior.log_evidence - evidence, posterior.log_evidence
        by_chance, imperceptible = 2 + kept / 4, rows / 1000
        idle = idle + 1 if gain < by_chance / 2 else 0
        tried_enough = idle >= _MOST_IDLE or rows - len(untried) >= min(rows // 8, _ENOUGH_TRIED)
        converged = tried_enough and gain < by_chance + imperceptible
        if converged or not len(untried) or not posterior.settled:
            return posterior
        affordable = max(int((_ROUND_WORK / rows) ** 0.5) - kept, _FIRST_POOL)
        fresh = min(_FIRST_POOL // 2 + _FRESH_PER_VECTOR * kept, affordable, _MOST_FRESH)
        if len(untried) <= 2 * fresh:
            taken = np.ones(len(untried), bool)
        else:
            # A quarter are the worst-fitted rows, where a narrow feature would be hiding.
            errors, worst = np.abs(_residuals(values, target, posterior)[untried]), fresh // 4
            taken = _evenly_spaced(len(untried), fresh - worst)
            taken[errors.argpartition(-worst)[-worst:]] = True


def _train_round(
    values: KernelValues, target: Target, fresh: IntArray, last: Posterior | None
) -> Posterior:
    pool = fresh if last is None else np.concatenate([last.active, fresh])
    blocks = (values(pool, block) for block in row_blocks(len(target.centred), len(pool)))
    posterior = train_on_blocks(blocks, target, pool, None if last is None else last.ridge)
    # Ridges that suited another kernel can be so weak for this one that the weights overflow.
    if last is not None and not np.isfinite(posterior.mean).all():
        return _train_round(values, target, pool, None)
    return posterior


def _residuals(values: KernelValues, target: Target, posterior: Posterior) -> FloatArray:
    blocks = row_blocks(len(target.centred), len(posterior.active))
    fitted = np.concatenate([posterior.mean @ values(posterior.active, block) for block in blocks])
    return target.centred + posterior.centre @ posterior.mean - fitted


@compiled
def _evenly_spaced(length: int, count: int) -> BoolArray:
    """A mask of `count` evenly spaced entries, the first and the last among them."""
    mask, count = np.zeros(length, np.bool_), min(count, length)
    for i in range(count):
        mask[i * (length - 1) // max(count - 1, 1)] = True
    return mask
