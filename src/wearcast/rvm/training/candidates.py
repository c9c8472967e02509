"""Training among the rows' own kernel functions without forming the rows x rows matrix.

A model keeps few vectors, so it is trained on a small pool of candidates. Each round keeps the
vectors and swaps the rest of the pool for rows not yet tried, until a round gains too little.
"""

from collections.abc import Callable

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.core.numerics.compiled import compiled
from wearcast.rvm.training.posterior import Posterior, Target, train_on_blocks

# (candidate rows, a run of rows) -> a new array of kernel values, candidates x rows
Columns = Callable[[IntArray, slice], FloatArray]

_NO_MISSES = np.empty(0, np.int64)
_FIRST_POOL = 64
_FRESH_PER_VECTOR = 3
_AMPLE = 512  # candidates to try among very many rows,
_MOST_IDLE = 5  # unless this many rounds in a row gain next to nothing
_MOST_FRESH = 1000
_BLOCK = 1 << 20  # kernel values held at once
_ROUND_WORK = 4e10  # rows x candidates squared


def runs(rows: int, width: int) -> list[slice]:
    """Cut the rows into runs, so that a block of `width` values for each stays small."""
    if rows * width <= _BLOCK:
        return [slice(0, rows)]
    length = max(_BLOCK // width, 256)
    return [slice(first, min(first + length, rows)) for first in range(0, rows, length)]


def select(columns: Columns, target: Target, start: Posterior | None = None) -> Posterior:
    """Train on pools of candidates. `start` is a model of the same rows to begin from."""
    rows, posterior, idle = len(target.centred), start, 0
    evidence = -np.inf if start is None else start.log_evidence
    if rows <= 2 * _FIRST_POOL and start is None:
        return _round(columns, target, np.arange(rows), None)
    untried = target.centred.argsort(kind="stable")
    if start is not None:
        untried = untried[~np.isin(untried, start.active)]
    pool, untried = _take(untried, _FIRST_POOL, _NO_MISSES, 0)
    while True:
        posterior = _round(columns, target, pool, posterior)
        kept = len(posterior.active)
        gain, evidence = posterior.log_evidence - evidence, posterior.log_evidence
        by_chance, imperceptible = 2 + kept / 4, rows / 1000
        idle = idle + 1 if gain < by_chance / 2 else 0
        tried = idle >= _MOST_IDLE or rows - len(untried) >= min(rows // 8, _AMPLE)
        enough = tried and gain < by_chance + imperceptible
        if enough or not len(untried) or not posterior.settled:
            return posterior
        affordable = max(int((_ROUND_WORK / rows) ** 0.5) - kept, _FIRST_POOL)
        fresh = min(_FIRST_POOL // 2 + _FRESH_PER_VECTOR * kept, affordable, _MOST_FRESH)
        if len(untried) <= 2 * fresh:
            pool, untried = untried, untried[:0]
        else:
            # The worst-fitted rows are where a narrow feature would be hiding.
            misses = np.abs(_residuals(columns, target, posterior)[untried])
            worst = misses.argpartition(-(fresh // 4))
            pool, untried = _take(untried, fresh - fresh // 4, worst, fresh // 4)


def _residuals(columns: Columns, target: Target, posterior: Posterior) -> FloatArray:
    parts = runs(len(target.centred), len(posterior.active))
    fitted = np.concatenate([posterior.mean @ columns(posterior.active, run) for run in parts])
    return target.centred + posterior.centre @ posterior.mean - fitted


@compiled
def _take(rows: IntArray, spread: int, ranked: IntArray, last: int) -> tuple[IntArray, IntArray]:
    """Some of the rows, and the rest. Taken are `spread` evenly spaced ones, with both ends, and
    those at the `last` few of the `ranked` places."""
    marked, spread = np.zeros(len(rows), np.int64), min(spread, len(rows))
    for i in range(spread):
        marked[i * (len(rows) - 1) // max(spread - 1, 1)] = 1
    for i in range(len(ranked) - last, len(ranked)):
        marked[ranked[i]] = 1
    parts, taken = np.empty((2, len(rows)), np.int64), 0
    for i in range(len(rows)):
        parts[marked[i], taken if marked[i] else i - taken] = rows[i]
        taken += marked[i]
    return parts[1][:taken], parts[0][: len(rows) - taken]


def _round(columns: Columns, target: Target, fresh: IntArray, last: Posterior | None) -> Posterior:
    pool = fresh if last is None else np.concatenate([last.active, fresh])
    blocks = (columns(pool, run) for run in runs(len(target.centred), len(pool)))
    return train_on_blocks(blocks, target, pool, None if last is None else last.ridge)
