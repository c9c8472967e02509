"""Beetle antennae search (Jiang and Li, "BAS: Beetle Antennae Search Algorithm")."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError

# The stride, as a share of each variable's range, at the start and the end of a walk.
_FIRST_STRIDE, _LAST_STRIDE = 0.3, 0.003


class Visit(NamedTuple):
    """A point, and the objective's value there."""

    point: FloatArray
    value: float


def beetle_search(
    objective: Callable[[FloatArray], float],
    lower: ArrayLike,
    upper: ArrayLike,
    start: ArrayLike | None = None,
    *,
    steps: int = 100,
    walks: int = 1,
    seed: int = 0,
) -> Visit:
    """Minimise `objective` inside a box, with three evaluations a step. Returns the best visit.

    Each step evaluates two points along a random direction, and moves toward the better:
    x <- x - stride * b * sign(f(x + d b) - f(x - d b)). The first walk begins at `start` (the
    middle by default) and the others anywhere. NaN counts as the worst value.
    """
    low, high = np.atleast_1d(np.asarray(lower, float), np.asarray(upper, float))
    if not np.all(np.isfinite(high - low) & (low <= high)) or steps < 1 or walks < 1:
        raise InputError("A beetle search needs finite bounds, lower first, and at least a step.")
    rng, span = np.random.default_rng(seed), high - low
    visited: list[Visit] = []

    def evaluate(point: FloatArray) -> float:
        point = np.clip(point, low, high)
        value = float(objective(point))
        visited.append(Visit(point, np.inf if np.isnan(value) else value))
        return visited[-1].value

    here = low + span / 2 if start is None else np.clip(np.asarray(start, float), low, high)
    evaluate(here)
    for _ in range(walks):
        for stride in np.geomspace(_FIRST_STRIDE, _LAST_STRIDE, steps):
            direction = rng.uniform(-1, 1, len(span))
            reach = stride * span * direction / np.linalg.norm(direction)
            ahead, behind = evaluate(here + reach / 2), evaluate(here - reach / 2)
            here = np.clip(here + (reach if ahead < behind else -reach), low, high)
            evaluate(here)
        here = rng.uniform(low, high)
    return min(visited, key=lambda visit: visit.value)
