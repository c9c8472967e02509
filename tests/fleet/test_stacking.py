import numpy as np
from scipy.stats import norm

from wearcast.forecasters.learned.members import LEVELS, NAMES, Outcome
from wearcast.forecasters.learned.stacking import Mix, stack

DEFAULT = Mix.of(kalman=0.6, sisters=0.3, drift=0.1)


def outcomes(count, width=1.0):
    """Sisters are right, and the others five standard deviations off."""
    rng, bias = np.random.default_rng(0), np.where(np.array(NAMES) == "sisters", 0, 5)
    quantiles = bias[:, None, None] + np.tile(width * norm.ppf(LEVELS), (4, 1))
    return [Outcome(rng.normal(size=4), quantiles) for _ in range(count)]


def test_the_best_member_wins_as_the_evidence_grows():
    shares = [stack(outcomes(count), count, DEFAULT).weights[1] for count in (0, 1, 40)]
    assert shares[0] == 0.3 < shares[1] < shares[2]
    assert shares[2] > 0.9


def test_bands_that_were_too_narrow_widen_and_wide_ones_narrow():
    widths = [stack(outcomes(40, width), 40, DEFAULT).width for width in (0.3, 3)]
    assert widths[0] > 1.1 and widths[1] < 0.9
