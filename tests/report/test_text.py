import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from wearcast.core.measures.clock import Clock
from wearcast.report.escaping import plain
from wearcast.report.text import (
    TimeScale,
    asset_list,
    column_format,
    deadline,
    on_date,
    percent,
    reading_format,
    shortened,
    with_unit,
)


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
    read = [float(column_format(values)(value).replace(",", "")) for value in values]
    assert read == pytest.approx(values, rel=0, abs=0.06 * scale)


def test_a_small_value_among_large_ones_is_not_shown_as_zero():
    assert column_format([500, 700, 0.004])(0.004) == "0.004"


@given(st.lists(st.floats(1e-3, 1e4), min_size=1, max_size=8), st.integers(-12, 8))
def test_a_column_has_one_format(values, power):
    values = np.array(values) * 10.0**power
    assert (
        len(
            {
                re.sub(
                    r"\d", "0", column_format(values)(one).lstrip("0123456789,").partition("e")[0]
                )
                for one in values
            }
        )
        == 1
    )


@given(st.lists(st.decimals(-9999, 9999, places=3), min_size=1, max_size=8))
def test_typed_readings_keep_every_digit(typed):
    written = reading_format([float(one) for one in typed])
    assert [Decimal(written(float(one))) for one in typed] == typed


def test_readings_that_were_worked_out_are_rounded():
    values = np.array([9.54, 9.46]) / 25.4
    assert list(map(reading_format(values), values)) == ["0.37559", "0.37244"]


def test_words_about_dates_know_today(monkeypatch):
    monkeypatch.setenv("WEARCAST_TODAY", "2027-01-02")
    old, today = pd.Timestamp("2026-10-01"), pd.Timestamp("2027-01-02")
    assert deadline("Inspect", today) == "Inspect by 2027-01-02."
    assert deadline("Inspect", old) == "Inspect now: it was due on 2026-10-01."
    assert (on_date(old), on_date(today)) == ("on 2026-10-01, 3 months ago", "on 2027-01-02")


def test_a_share_is_not_rounded_to_a_certainty():
    assert list(map(percent, [0, 0.001, 0.5, 0.999, 1])) == [
        "0 %",
        "<1 %",
        "50 %",
        ">99 %",
        "100 %",
    ]


def test_a_list_of_assets_never_ends_with_one_more():
    assert asset_list(["A", "B", "C", 7]) == "A, B, C and No. 7"
    assert asset_list(list("ABCDE")) == "A, B, C and 2 more"


def test_a_unit_is_given_once():
    assert with_unit("Thickness", "mm") == with_unit("Thickness (mm)", "mm") == "Thickness (mm)"
    assert with_unit("Time (h)", "hours") == "Time (h)"
    assert with_unit("Hammer", "mm") == "Hammer (mm)"


@pytest.mark.parametrize(
    "days, rate, date",
    [
        (1, "mm/hour", "2024-03-01 14:30"),
        (60, "mm/day", "2024-03-01"),
        (900, "mm/year", "2024-03-01"),
    ],
)
def test_units_of_time_suit_the_record(days, rate, date):
    scale = TimeScale.for_record(Clock(calendar=True), days)
    assert (scale.rate_unit("mm"), scale.date(pd.Timestamp("2024-03-01 14:30:20"))) == (rate, date)
