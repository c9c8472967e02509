import numpy as np
import pytest

from wearcast import InputError
from wearcast.jobs.thickness.rule import Working, caps_from, class_called, interval


def working(years, thickness):
    return Working.of(np.array(years, float), np.array(thickness, float), 1.0)


def test_worked_values():
    pipe = working([1998, 2000, 2002, 2008], [8.64, 8.43, 8.38, 7.62])
    assert (round(pipe.long_term_rate, 3), round(pipe.short_term_rate, 3)) == (0.102, 0.127)
    assert round(pipe.life(5.08), 1) == 20.1
    assert round(working([0, 6], [0.240, 0.198]).life(0.150), 1) == 6.9


def test_lives_without_loss_a_rate_a_limit_or_a_margin():
    assert working([0, 5], [8, 8.1]).life(5) == np.inf
    assert np.isnan(working([0], [8]).life(5))
    assert np.isnan(working([0, 5], [8, 7]).life(np.nan))
    assert working([0], [4.9]).life(5) == 0


def test_the_thinnest_of_a_date_counts_and_gross_growth_does_not():
    assert working([0, 5, 5], [8, 7, 7.5]).short_term_rate == pytest.approx(0.2)
    assert working([0, 5, 8], [8, 7, 7.8]).last.time == 5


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
    assert interval(life, service_class, caps_from(None)[service_class]) == expected


def test_classes_and_caps():
    cells = [2, 3.0, "Class II", "Pressure Vessel", 150]
    assert list(map(class_called, cells)) == ["2", "3", "2", "vessel", None]
    assert caps_from({3: 15}) == {"1": 5, "2": 10, "3": 15, "vessel": 10}
    with pytest.raises(InputError, match="years"):
        caps_from(-1)
