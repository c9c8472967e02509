import numpy as np
import pytest

from wearcast import InputError
from wearcast.jobs.thickness.readings import WallReadings
from wearcast.jobs.thickness.rule import RuleWorking, caps_from, class_named, intervals


def working(*points):
    """Each point is its years and its thicknesses."""
    point = np.repeat(np.arange(len(points)), [len(years) for years, _ in points])
    time, wall = (np.concatenate([own[n] for own in points]).astype(float) for n in (0, 1))
    return RuleWorking.of(WallReadings(len(points), point, time, wall, wall, point), wall, 1.0)


def test_worked_values():
    pipes = working(([1998, 2000, 2002, 2008], [8.64, 8.43, 8.38, 7.62]), ([0, 6], [0.240, 0.198]))
    assert (pipes.long_term_rate[0].round(3), pipes.short_term_rate[0].round(3)) == (0.102, 0.127)
    assert pipes.life(np.array([5.08, 0.150])).round(1).tolist() == [20.1, 6.9]


def test_lives_without_loss_a_rate_a_limit_a_margin_or_a_reading():
    pipes = working(([0, 5], [8, 8.1]), ([0], [8]), ([0, 5], [8, 7]), ([0], [4.9]), ([], []))
    lives = pipes.life(np.array([5, 5, np.nan, 5, 5]))
    np.testing.assert_array_equal(lives, [np.inf, np.nan, np.nan, 0, np.nan])


def test_gross_growth_is_passed_over():
    pipe = working(([0, 5, 8], [8, 7, 7.8]))
    assert (pipe.first.time, pipe.previous.time, pipe.last.time) == (0, 0, 5)


@pytest.mark.parametrize(
    ("life", "service_class", "expected"),
    [
        (20.1, "1", (5, "cap")),
        (20.1, "2", (10, "cap")),
        (6.9, "1", (3.45, "half life")),
        (3, "1", (1.5, "half life")),
        (3, "vessel", (2, "short life")),
        (1.5, "vessel", (1.5, "short life")),
        (np.nan, "3", (10, "cap")),
        (0, "2", (0, "at limit")),
    ],
)
def test_intervals(life, service_class, expected):
    cap = caps_from(None)[service_class]
    found = intervals(*(np.array([one]) for one in (life, service_class == "vessel", cap)))
    assert tuple(one.item() for one in found) == expected


def test_classes_and_caps():
    cells = [2, 3.0, "Class II", "Pressure Vessel", 150]
    assert list(map(class_named, cells)) == ["2", "3", "2", "vessel", ""]
    assert caps_from({3: 15}) == {"1": 5, "2": 10, "3": 15, "vessel": 10}
    with pytest.raises(InputError, match="years"):
        caps_from(-1)
