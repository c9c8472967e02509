"""Training among the rows' own kernel functions without forming the rows x rows matrix.

A model keeps few vectors, so it is trained on a small pool of candidates. Each round keeps the
vectors and swaps the rest of the pool for rows not yet tried, until a round no longer pays.
"""

from collections.abc import Callable, Iterator

import numpy as np

from wearcast.core.arrays import FloatArray, IntArray
from wearcast.rvm.training import Posterior, Target, train_on_blocks

# (candidate rows, a run of rows) -> a new array of kernel values, candidates x rows
Columns = Callable[[IntArray, slice], FloatArray]

import os

_FIRST_POOL = int(os.environ.get("FIRST", 96))
_FRESH_PER_VECTOR = float(os.environ.get("FRESH", 3))
_GAIN = float(os.environ.get("GAIN", 0.25))
_MOST_FRESH = 1500
_BLOCK = 1 << 20  # kernel values held at once
_ROUND_WORK = 5e10  # rows x candidates squared


def runs(rows: int, width: int) -> Iterator[slice]:
    """Cut the rows into runs, so that a block of `width` values for each stays small."""
    length = max(_BLOCK // max(width, 1), 256)
    return (slice(first, first + length) for first in range(0, max(rows, 1), length))


def select(columns: Columns, target: Target, start: Posterior | None = None) -> Posterior:
    """Train on pools of candidates. `start` is a model of the same rows to begin from."""
    rows, posterior = len(target.centred), start
    if rows <= _FIRST_POOL and start is None:
        return _round(columns, target, np.arange(rows), None)
    untried = np.argsort(target.centred, kind="stable")
    if start is not None:
        untried = untried[~np.isin(untried, start.active)]
    chosen, evidence = _spread(len(untried), _FIRST_POOL), -np.inf
    while True:
        posterior = _round(columns, target, untried[chosen], posterior)
        untried, kept = np.delete(untried, chosen), len(posterior.active)
        gain, evidence = posterior.log_evidence - evidence, posterior.log_evidence
        if not len(untried) or gain < 2 + _GAIN * kept or not posterior.settled:
            return posterior
        afford = int((_ROUND_WORK / rows) ** 0.5) - kept
        fresh = max(_FIRST_POOL // 2, min(int(_FRESH_PER_VECTOR * kept), afford, _MOST_FRESH))
        misses = np.abs(residuals(columns, target, posterior)[untried])
        worst = np.argsort(-misses)[: fresh // 4]
        chosen = np.union1d(worst, _spread(len(untried), fresh - len(worst)))


def residuals(columns: Columns, target: Target, posterior: Posterior) -> FloatArray:
    parts = runs(len(target.centred), len(posterior.active))
    fitted = np.concatenate([posterior.predict(columns(posterior.active, run).T) for run in parts])
    return target.centred + target.level - fitted


def _spread(among: int, count: int) -> IntArray:
    """Up to `count` evenly spaced places, with both ends."""
    count = min(among, count)
    return np.arange(count) * (among - 1) // max(count - 1, 1)


def _round(columns: Columns, target: Target, fresh: IntArray, last: Posterior | None) -> Posterior:
    pool = fresh if last is None else np.concatenate([last.active, fresh])
    blocks = (columns(pool, run) for run in runs(len(target.centred), len(pool)))
    return train_on_blocks(blocks, target, pool, None if last is None else last.ridge)
