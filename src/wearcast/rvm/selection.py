"""Training among the rows' own kernel functions without forming the rows x rows matrix.

A model keeps few vectors, so it is trained on a small pool of candidates. Each round keeps the
vectors and swaps the rest of the pool for rows not yet tried, until a round no longer pays.
"""

from collections.abc import Callable, Iterator

import numpy as np

from wearcast.core.arrays import BoolArray, FloatArray, IntArray
from wearcast.rvm.training import Posterior, Target, train_on_blocks

# (candidate rows, a run of rows) -> a new array of kernel values, candidates x rows
Columns = Callable[[IntArray, slice], FloatArray]

_FIRST_POOL = 64
_FRESH_PER_VECTOR = 3
_AMPLE = 512  # candidates to try among very many rows, however little they gain
_MOST_FRESH = 1000
_BLOCK = 1 << 20  # kernel values held at once
_ROUND_WORK = 4e10  # rows x candidates squared


def runs(rows: int, width: int) -> Iterator[slice]:
    """Cut the rows into runs, so that a block of `width` values for each stays small."""
    length = max(_BLOCK // max(width, 1), 256)
    return (slice(first, min(first + length, rows)) for first in range(0, max(rows, 1), length))


def select(columns: Columns, target: Target, start: Posterior | None = None) -> Posterior:
    """Train on pools of candidates. `start` is a model of the same rows to begin from."""
    rows, posterior = len(target.centred), start
    evidence = -np.inf if start is None else start.log_evidence
    if rows <= 2 * _FIRST_POOL and start is None:
        return _round(columns, target, np.arange(rows), None)
    untried = target.centred.argsort(kind="stable")
    if start is not None:
        untried = untried[~np.isin(untried, start.active)]
    chosen = _spread(len(untried), _FIRST_POOL)
    while True:
        posterior = _round(columns, target, untried[chosen], posterior)
        untried, kept = untried[~chosen], len(posterior.active)
        gain, evidence = posterior.log_evidence - evidence, posterior.log_evidence
        by_chance, imperceptible = 2 + kept / 4, rows / 1000
        enough = rows - len(untried) >= min(rows // 8, _AMPLE) and gain < by_chance + imperceptible
        if enough or not len(untried) or not posterior.settled:
            return posterior
        affordable = max(int((_ROUND_WORK / rows) ** 0.5) - kept, _FIRST_POOL)
        fresh = min(_FIRST_POOL // 2 + _FRESH_PER_VECTOR * kept, affordable, _MOST_FRESH)
        if len(untried) <= 2 * fresh:
            chosen = np.ones(len(untried), bool)
        else:
            # The worst-fitted rows are where a narrow feature would be hiding.
            misses = np.abs(residuals(columns, target, posterior)[untried])
            chosen = _spread(len(untried), fresh - fresh // 4)
            chosen[misses.argsort()[-(fresh // 4) :]] = True


def residuals(columns: Columns, target: Target, posterior: Posterior) -> FloatArray:
    parts = runs(len(target.centred), len(posterior.active))
    fitted = np.concatenate([posterior.predict(columns(posterior.active, run).T) for run in parts])
    return target.centred + target.level - fitted


def _spread(among: int, count: int) -> BoolArray:
    """Mark up to `count` evenly spaced places, with both ends."""
    marked, count = np.zeros(among, bool), min(among, count)
    marked[np.arange(count) * (among - 1) // max(count - 1, 1)] = True
    return marked


def _round(columns: Columns, target: Target, fresh: IntArray, last: Posterior | None) -> Posterior:
    pool = fresh if last is None else np.concatenate([last.active, fresh])
    blocks = (columns(pool, run) for run in runs(len(target.centred), len(pool)))
    return train_on_blocks(blocks, target, pool, None if last is None else last.ridge)
