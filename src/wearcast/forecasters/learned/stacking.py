"""Weights and band width for a blend, from its members' backtests.

Blending averages the members' quantiles. Candidate weights are drawn around safe defaults, and
averaged by how well each would have done; with few assets tested, the defaults stand.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import gammaincinv

from wearcast.core.arrays import FloatArray
from wearcast.core.draws import Draws
from wearcast.forecasters.learned.members import LEVELS, NAMES, Outcome

# The Dirichlet concentration of the candidates: small, so that one member can win outright.
_CONCENTRATION = 1.0
# How much one tested asset says, and the most assets that a fleet counts as: they share shocks.
_EVIDENCE = 2.0
_MOST_ASSETS = 30.0
_LOG_WIDTHS = np.linspace(-0.8, 1.0, 13)
_WIDTH_DOUBT = 0.2


@dataclass(frozen=True, eq=False)
class Mix:
    """A weight per member, and a factor on the band about its median."""

    weights: FloatArray
    width: float

    @classmethod
    def of(cls, width: float = 1.0, **weights: float) -> "Mix":
        return cls(np.array([weights.get(name, 0.0) for name in NAMES]), width)


def stack(trials: Sequence[Outcome], assets: int, default: Mix) -> Mix:
    """`assets` is how many different assets the trials are of."""
    if not trials:
        return default
    truth = np.concatenate([trial.truth for trial in trials])
    misses = truth[:, None] - np.concatenate([trial.quantiles for trial in trials], axis=1)
    shares = np.concatenate([_shares(trial) for trial in trials])
    evidence = _EVIDENCE * assets / (1 + assets / _MOST_ASSETS)

    candidates = _candidates(tuple(default.weights))
    losses = _pinball(np.tensordot(candidates, misses, 1)) @ shares
    weights = _odds(losses, evidence) @ candidates

    miss = np.tensordot(weights, misses, 1)
    middle = miss[:, 2:3]
    widths = default.width * np.exp(_LOG_WIDTHS)[:, None, None]
    losses = _pinball(middle + widths * (miss - middle)) @ shares
    odds = _odds(losses, evidence, -((_LOG_WIDTHS / _WIDTH_DOUBT) ** 2) / 2)
    return Mix(weights, default.width * float(np.exp(odds @ _LOG_WIDTHS)))


def _pinball(misses: FloatArray) -> FloatArray:
    return misses @ LEVELS - np.minimum(misses, 0) @ np.ones(len(LEVELS))


def _shares(trial: Outcome) -> FloatArray:
    """Hard assets count for more than easy ones, but not in proportion, so that none rules."""
    hardness = _pinball(trial.truth[:, None] - trial.quantiles).mean()
    return np.full(len(trial.truth), (hardness or 1) ** -0.5 / len(trial.truth))


def _odds(losses: FloatArray, evidence: float, prior: FloatArray | float = 0) -> FloatArray:
    log = prior - evidence * np.log(np.maximum(losses, 1e-300))
    odds = np.exp(log - log.max())
    return odds / odds.sum()


@lru_cache(maxsize=64)
def _candidates(default: tuple[float, ...]) -> FloatArray:
    shape = _CONCENTRATION * np.array(default)[:, None]
    uniform = Draws(0, 128).uniform("candidates", len(default))
    gamma = np.where(shape > 0, gammaincinv(np.maximum(shape, 1e-9), uniform) + 1e-12, 0)
    return (gamma / gamma.sum(axis=0)).T
