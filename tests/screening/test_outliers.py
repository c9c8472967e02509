import numpy as np
import pandas as pd
import pytest

import wearcast
from wearcast.core.asset import Asset, Signal
from wearcast.core.measures.clock import Clock
from wearcast.screening.history import screen
from wearcast.simulate.fleets import KINDS, fleet

SPOILERS = {"code": lambda v: -999.0, "times ten": lambda v: v * 10, "a tenth": lambda v: v / 10}


def record(count, rising=False, seed=0, noise=0.03):
    rng = np.random.default_rng(seed)
    time = np.cumsum(rng.uniform(0.5, 1.5, count))
    return time, 10 + (2 if rising else -2) * time / time[-1] + rng.normal(0, noise, count)


def screened(time, value, rising=False, limit=None):
    side = {"above" if rising else "below": limit}
    return screen((Asset("A", Signal.of(time, value), **side),), rising, Clock())[0]


def remarks(history):
    return [(note.kind, note.row) for note in history.notes]


@pytest.mark.parametrize("spoiler", SPOILERS)
@pytest.mark.parametrize("count", [3, 4, 5, 9, 30, 20_000])
@pytest.mark.parametrize("rising", [True, False])
def test_one_outlying_reading_is_set_aside_wherever_it_stands(spoiler, count, rising):
    for place in (0, count // 2, count - 1):
        time, value = record(count, rising)
        value[place] = SPOILERS[spoiler](value[place])
        history, row = screened(time, value, rising), place + 2
        flagged = [("remeasure", row)] if place == count - 1 else []
        assert remarks(history) == [("set_aside", row), *flagged]
        assert history.set_aside.rows.tolist() == [row]
        np.testing.assert_array_equal(history.current.signal.value, np.delete(value, place))
        assert history.origin == np.delete(time, place)[-1]


@pytest.mark.parametrize("place", [0, 1, 2, 3])
def test_a_slipped_decimal_is_found_on_a_short_steep_curve(place):
    value = np.array([1.6, 2.75, 4.4, 7.5, 12.1])
    value[place] *= 10
    assert screened(np.arange(5), value, True).set_aside.rows.tolist() == [place + 2]


def test_several_outlying_readings_do_not_hide_each_other():
    time, value = record(60)
    value[[5, 6]] *= 10
    value[[20, 22]] += 3
    value[30] /= 10
    value[40:48] = -999
    value[52:56] *= 10
    aside = screened(time, value).set_aside.rows - 2
    assert aside.tolist() == [5, 6, 20, 22, 30, *range(40, 48), *range(52, 56)]


@pytest.mark.parametrize("replicates", [2, 3, 6])
@pytest.mark.parametrize("survey", [0, 3, 5])
@pytest.mark.parametrize("spoiler", SPOILERS)
def test_an_outlying_replicate_is_set_aside_alone(replicates, survey, spoiler):
    time = np.arange(6.0).repeat(replicates)
    value = 10 - 0.3 * time + np.random.default_rng(1).normal(0, 0.1, len(time))
    value[survey * replicates] = SPOILERS[spoiler](value[survey * replicates])
    assert screened(time, value).set_aside.rows.tolist() == [survey * replicates + 2]


@pytest.mark.parametrize("count", [6, 12, 40])
def test_steps_and_speed_ups_are_kept(count):
    for place in range(2, count - 1):
        time, value = record(count, seed=place)
        since = np.maximum(time - time[place - 1], 0)
        for changed in (value - 2.0 * (since > 0), value - 8 * since / time[-1]):
            history = screened(time, changed)
            assert len(history.current.signal) == count


def test_a_doubtful_last_reading_is_resolved_to_the_safe_side():
    time, value = record(12)
    worse, better = (screened(time, value + step * (time == time[-1])) for step in (-2, 1))
    assert remarks(worse) == [("remeasure", 13)]
    assert len(worse.current.signal) == 12
    assert remarks(better) == [("set_aside", 13), ("remeasure", 13)]


@pytest.mark.parametrize("last", [0.0, 0.65, 0.8, 1.0])
def test_a_collapse_is_kept_even_if_it_looks_like_a_slipped_decimal(last):
    time, value = record(12)
    history = screened(time, np.append(value[:-1], last), limit=5.0)
    assert history.current.signal.value[-1] == last
    assert remarks(history) == [("remeasure", 13)]


@pytest.mark.parametrize("kind", KINDS)
def test_ordinary_records_are_left_alone(kind):
    table = fleet(kind, assets=100)
    assets = tuple(Asset(name, Signal.of(g.time, g.value)) for name, g in table.groupby("asset"))
    histories = screen(assets, kind not in ("knee", "lamp"), Clock())
    assert sum(len(h.current.signal) < len(h.asset.signal) for h in histories) <= 2


@pytest.mark.parametrize(
    "value",
    [
        [10, 10, 10, 9.9, 10, 10, 9.9, 9.9],
        [10, 10, 10, 10, 10, 9.9],
        [5, 5, 5, 5],
        [0, 0, 0, 0],
        [4900, 2100, 1500, 1300, 1200, 1150],
        [1000, 250, 60, 15, 4],
    ],
)
def test_coarse_gauges_and_steep_starts_are_left_alone(value):
    assert screened(np.arange(len(value)), value).notes == ()


@pytest.mark.parametrize(("value", "left"), [([10, -999], 1), ([-999], 0), ([-999] * 4, 0)])
def test_an_error_code_needs_no_neighbours(value, left):
    history = screened(np.arange(len(value)), value, limit=5.0)
    assert (len(history.current.signal), len(history.set_aside)) == (left, len(value) - left)


@pytest.mark.parametrize("count", [1, 2, 6])
def test_last_codes_near_the_readings_are_no_new_life(count):
    value = np.r_[np.linspace(400, 310, 12), [999] * count]
    history = screened(np.arange(len(value)), value, limit=200.0)
    assert (history.origin, history.past, len(history.set_aside)) == (11, (), count)


def test_a_real_reading_may_equal_a_code():
    for value in ([1003, 1001, 1000, 999], [1001, 1000, 998, 999]):
        assert screened(np.arange(4), value, limit=200.0).notes == ()


def test_three_readings_that_line_up_by_chance_do_not_condemn_a_fourth():
    assert remarks(screened([0, 1, 2, 3], [10.0, 10.2, 10.002, 10.0031])) == []


def test_a_step_from_noise_about_zero_is_not_another_unit():
    time = np.arange(30)
    for seed in range(15):
        value = (time >= 15) + np.random.default_rng(seed).normal(0, 0.03, 30)
        assert len(screened(time, value).set_aside) == 0


def test_noise_about_zero_holds_no_slipped_decimals():
    assert screened(np.arange(300_000), np.random.default_rng(0).normal(size=300_000)).notes == ()


def test_last_readings_in_another_unit_are_not_a_new_wall():
    time, value = record(12)
    value[-3:] *= 39.37
    history = screened(time, value)
    assert (history.set_aside.rows.tolist(), history.past) == ([11, 12, 13], ())
    assert history.notes[-1].kind == "remeasure"


def test_a_short_record_borrows_its_own_groups_noise():
    short = Asset("short", Signal.of([0, 1, 2, 3], [10, 9.9, 11, 9.7]), group="fine")
    sisters = [Asset(n, Signal.of(*record(6, seed=n)), group="fine") for n in range(12)]
    broken = Asset("broken", Signal.of(*record(500, noise=1e6)), group="fine")
    strangers = [Asset(n.name, n.signal, group="other") for n in sisters]
    assert screen((short, broken, *sisters), False, Clock())[0].set_aside.rows.tolist() == [4]
    assert screen((short, *strangers), False, Clock())[0].notes == ()


@pytest.mark.parametrize(("size", "tick"), [(1e-6, 1), (1e9, 1), (1, 31_557_600), (-1, 1)])
def test_units_and_row_order_change_nothing(size, tick):
    time, value = record(40)
    value[[3, 12]], value[25:] = (-999, value[12] + 2), value[25:] + 1.2
    order = np.random.default_rng(0).permutation(40)
    history = screened(tick * time[order], size * value[order], size < 0)
    assert sorted(order[history.set_aside.rows - 2]) == [3, 12]
    assert history.current.start == pytest.approx(tick * time[24:26].mean())


def test_an_outlying_reading_gives_the_answer_of_the_table_without_it():
    table = pd.DataFrame(dict(zip(("time", "value"), record(15), strict=True)))
    spoilt = table.assign(value=table.value.mask(table.index == 7, -999))
    results = [
        wearcast.assess(t, time="time", value="value", below=6) for t in (spoilt, table.drop(7))
    ]
    pd.testing.assert_frame_equal(*(result.life_quantiles() for result in results))
    assert [note.row for note in results[0].notes if note.kind == "set_aside"] == [9]
