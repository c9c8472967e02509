import numpy as np
import pytest

import wearcast
from wearcast.core.asset import Asset, Signal
from wearcast.fleet.expected_failures import failure_counts, shared_error
from wearcast.simulate.fleets import fleet

SIGNAL = Signal.of([0], [0])


def test_the_count_adds_up_the_assets_chances_and_holds_the_truth():
    table = fleet("steady", 40)
    seen = table.query("time < 60").drop(columns="truth")
    result = wearcast.assess(seen, above=1)
    found = result.expected_failures([60, 80, 100])
    assert list(found) == ["expected", "low", "high"] and list(found.index) == [60, 80, 100]
    assert found["expected"][80] == pytest.approx(result.probability_before(80).sum())
    assert (found.diff().dropna() >= 0).all(axis=None)
    truth = table.query("time == 100")["truth"].ge(1).sum()
    assert found["low"][100] <= truth <= found["high"][100] < found["low"][100] + 20
    with pytest.raises(wearcast.InputError, match="Give a limit"):
        wearcast.assess(seen).expected_failures([100])


def test_what_assets_share_widens_the_count_and_keeps_its_mean():
    chances = np.full((1200, 1), 0.3)

    def counts(group=lambda n: n, location=lambda n: None):
        assets = [Asset(n, SIGNAL, group=group(n), location=location(n)) for n in range(1200)]
        return failure_counts(chances, assets, 0.2)[0]

    apart, grouped = counts(), counts(group=lambda n: n % 2)
    together = counts(group=lambda n: n % 2, location=lambda n: n % 2)
    assert 2 * np.sqrt(1200 * 0.3 * 0.7) < apart.std() < grouped.std() < together.std()
    assert [apart.mean(), grouped.mean(), together.mean()] == pytest.approx([360] * 3, rel=0.04)


def test_records_that_bend_alike_share_more_of_their_error():
    def shared(kind):
        records = fleet(kind, 60).groupby("asset")
        return shared_error([Signal.of(own["time"], own["value"]) for _, own in records])

    assert shared("steady") < 0.15 and shared("crack") > 0.35
