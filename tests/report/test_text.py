import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from wearcast.core.clock import Clock
from wearcast.report.escaping import plain
from wearcast.report.text import TimeScale, numbers, percent, shortened, titled


def test_control_codes_are_spelt_out():
    assert plain("a\x1b[0m\x9b\u202eb\nc 管") == "a\\x1b[0m\\x9b\\u202eb c 管"


@given(st.text("aW- 管\x1b"), st.integers(5, 30))
def test_shortened_text_fits(text, width):
    assert cell_len(shortened(text, width)) <= width


def test_shortening_keeps_the_end_of_a_tag():
    assert shortened("UNIT-12-OVERHEAD-LINE-017", 12) == "UNIT-…NE-017"


@pytest.mark.parametrize("scale, offset", [(1, 0), (1e-9, 0), (1e12, 0), (1, 1e7), (1e-3, 100)])
def test_a_column_tells_its_values_apart_in_any_unit(scale, offset):
    values = offset + scale * np.array([1.0, 1.3, 2.7, 4.1])
    read = [float(numbers(values)(value).replace(",", "")) for value in values]
    assert read == pytest.approx(values, rel=0, abs=0.06 * scale)


def test_a_small_value_among_large_ones_is_not_shown_as_zero():
    assert numbers([500, 700, 0.004])(0.004) == "0.004"


def test_a_share_is_not_rounded_to_a_certainty():
    assert list(map(percent, [0, 0.001, 0.5, 0.999, 1])) == [
        "0 %",
        "<1 %",
        "50 %",
        ">99 %",
        "100 %",
    ]


def test_a_unit_is_given_once():
    assert titled("Thickness", "mm") == titled("Thickness (mm)", "mm") == "Thickness (mm)"
    assert titled("Time (h)", "hours") == "Time (h)"
    assert titled("Hammer", "mm") == "Hammer (mm)"


@pytest.mark.parametrize(
    "days, rate, date",
    [
        (1, "mm/hour", "2024-03-01 14:30"),
        (60, "mm/day", "2024-03-01"),
        (900, "mm/year", "2024-03-01"),
    ],
)
def test_units_of_time_suit_the_record(days, rate, date):
    scale = TimeScale.of(Clock(calendar=True), days)
    assert (scale.per("mm"), scale.date(pd.Timestamp("2024-03-01 14:30:20"))) == (rate, date)
