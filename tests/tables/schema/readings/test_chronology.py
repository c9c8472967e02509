import numpy as np
import pandas as pd
import pytest

from wearcast import InputError
from wearcast.tables.schema.gathering import gather

NOISE = np.random.default_rng(0).normal(0, 0.001, 450)


def order_notes(register):
    return [note.row for note in register.notes if note.kind == "order"]


@pytest.mark.parametrize("first", [0, 1])
def test_a_counter_that_restarts_while_wear_goes_on_is_added_up(first):
    cycles = np.r_[0:300, 0:150] + first
    register = gather({"cycle": cycles, "capacity": 1 - 0.0004 * np.arange(450) + NOISE})
    assert register.assets[0].signal.time.tolist() == list(range(first, 450 + first))
    assert order_notes(register) == [302]


def test_one_reading_after_a_restart_is_the_latest():
    register = gather({"hours": [100, 200, 300, 400, 500, 100], "wear": [1, 2, 3, 4, 5, 6]})
    assert register.assets[0].signal.time[-1] == 600


def test_time_that_restarts_with_the_readings_is_another_run():
    hours = np.r_[0:20, 0:12]
    register = gather({"tag": "A", "hours": hours, "wear": hours * np.repeat([1, 3], [20, 12])})
    assert [(a.location, a.point, len(a.signal)) for a in register.assets] == [
        ("A", "run 1", 20),
        ("A", "run 2", 12),
    ]
    assert order_notes(register) == [22]


def test_readings_added_later_fall_into_place():
    hours = np.r_[0:40:2, 1:40:2]
    register = gather({"hours": hours, "wear": 0.1 * hours + NOISE[:40]})
    assert register.assets[0].signal.time.tolist() == list(range(40))


@pytest.mark.parametrize("count", [4, 6, 12, 40])
def test_shuffled_rows_are_only_sorted(count):
    rng = np.random.default_rng(count)
    for _ in range(25):
        hours = rng.permutation(count)
        [asset] = gather({"hours": hours, "wear": hours + rng.normal(0, 0.1, count)}).assets
        assert asset.signal.time.tolist() == list(range(count))


@pytest.mark.parametrize(
    "text",
    [
        "Time,dP\n22:00,1\n23:00,2\n00:00,3\n01:00,4\n02:00,5\n",
        "Time,dP\n02:00,5\n01:00,4\n00:00,3\n23:00,2\n22:00,1\n",
        "Hour,dP\n20,1\n21,2\n22,3\n23,4\n0,5\n",
        "Date,Time,dP\n" + "".join(f"2026-03-14,{h % 24:02}:00,{h - 21}\n" for h in range(22, 27)),
    ],
)
def test_time_that_passes_midnight_goes_on(write, text):
    register = gather(write(text))
    signal = register.assets[0].signal
    assert signal.value.tolist() == [1, 2, 3, 4, 5]
    assert np.diff(signal.time) * register.clock.days_per_unit == pytest.approx([1 / 24] * 4)


@pytest.mark.parametrize("header", ["Days remaining", "Hours to go", "days"])
def test_time_that_counts_down_is_asked_about(header):
    with pytest.raises(InputError, match=r"counts? down") as caught:
        gather({header: [40, 30, 20, 10], "wear": [1, 2, 3, 4]}, above=5)
    assert caught.value.option == "time"


def test_rows_may_run_newest_first():
    frame = pd.DataFrame({"days": [40, 30, 20, 10], "wear": [4, 3, 2, 1]})
    assert gather(frame, above=5).assets[0].signal.value.tolist() == [1, 2, 3, 4]
