from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearcast.core.measures.dates import dates_from_numbers
from wearcast.tables.cells.dates import parse_dates
from wearcast.tables.cells.numerals import parse_numbers
from wearcast.tables.cells.parsed import Conventions

PLAIN = Conventions()


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["12,4", "12,125"], [12.4, 12.125]),
        (["1,234.5", "1,250"], [1234.5, 1250]),
        (["1.234,5", "1.250"], [1234.5, 1250]),
        (["1\u00a0234,5", "1'250"], [1234.5, 1250]),
        (["500", "750", "1,000"], [500, 750, 1000]),
        (["0,250", "1,125"], [0.25, 1.125]),
        (["12.125", "11.875"], [12.125, 11.875]),
        (["12,4", "12.5", 12.125], [12.4, 12.5, 12.125]),
        (["−3", "１２．４", "1,5E-03"], [-3, 12.4, 0.0015]),
        (["12.4 mm", "12mm", "11"], [12.4, 12, 11]),
        (["Bad", "n/a", "-", "", None, "#DIV/0!", "I/O Timeout"], [np.nan] * 7),
    ],
)
def test_numbers_as_people_write_them(cells, numbers):
    parsed = parse_numbers(pd.Series(cells, dtype=object), PLAIN)
    np.testing.assert_array_equal(parsed.values, numbers)
    assert not parsed.bad.any() and not parsed.ambiguity


@pytest.mark.parametrize("cell", ["<0.01", ">25", "ND", "12..4", "1,2,3", "~12", "0.5 in", "1_000"])
def test_a_cell_that_is_not_plainly_a_number_is_bad(cell):
    assert parse_numbers(pd.Series(["12.4", cell, "12.1"]), PLAIN).bad.tolist() == [
        False,
        True,
        False,
    ]


def test_a_comma_before_three_digits_is_in_doubt_until_something_settles_it():
    cells = pd.Series(["12,125", "11,875"])
    assert "12125 or 12.125" in str(parse_numbers(cells, PLAIN).ambiguity)
    assert parse_numbers(cells, PLAIN, ",").values.tolist() == [12.125, 11.875]


FORMATS = [
    "%Y-%m-%d %H:%M:%S.%f",
    "%Y/%m/%d %H:%M",
    "%Y年%m月%d日",
    "%Y年%m月%d日 %H时%M分",
    "%d.%m.%Y %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%d-%b-%Y",
    "%a, %d %B %Y",
    "%B %d, %Y",
    "%b %Y",
    "%Y-%m",
]


@given(
    st.lists(st.datetimes(datetime(1950, 1, 1), datetime(2049, 1, 1)), min_size=1, max_size=8),
    st.sampled_from(FORMATS),
)
def test_dates_agree_with_strptime(moments, form):
    texts = [moment.strftime(form) for moment in moments]
    parsed = parse_dates(pd.Series(texts), Conventions(form.startswith("%d")))
    assert list(parsed.values) == [datetime.strptime(text, form) for text in texts]


def test_one_date_settles_the_order_for_the_whole_column():
    parsed = parse_dates(pd.Series(["3/4/2021", "3/25/2021 0:30"]), PLAIN)
    assert list(parsed.values) == [datetime(2021, 3, 4), datetime(2021, 3, 25, 0, 30)]
    assert not parse_dates(pd.Series(["01/01/2020", "01/01/2021"]), PLAIN).ambiguity


@pytest.mark.parametrize(
    "cells",
    [
        ["25/03/2021", "26/03/2021", "03/27/2021"],
        ["2021-01-31", "2021-02-28", "2021-02-30"],
        ["2021-01-31", "2021-02-28", "0221-03-01"],
        ["2021-01-31T00:00Z", "2021-02-28T00:00Z", "2021-03-01T00:00"],
        [datetime(2021, 3, 4), datetime(2021, 5, 6), "25/03/2021"],
    ],
)
def test_a_date_unlike_its_column_is_bad(cells):
    assert parse_dates(pd.Series(cells, dtype=object), PLAIN).bad.tolist() == [False, False, True]


def test_offsets_carry_time_across_a_clock_change():
    dates = parse_dates(
        pd.Series(["2023-10-29 02:30+02:00", "2023-10-29 02:30+01:00"]), PLAIN
    ).values
    assert dates[1] - dates[0] == pd.Timedelta(hours=1)
    assert str(parse_dates(pd.Series(["2023-10-29T02:30-0530"]), PLAIN).values[0]).endswith(
        "30:00-05:30"
    )


@pytest.mark.parametrize("number", [2024, 45292, 20240101, 1_704_067_200, 1_704_067_200_000])
def test_numbers_that_stand_for_dates(number):
    dates, _ = dates_from_numbers(np.array([number, np.nan]))
    assert dates[0] == datetime(2024, 1, 1) and pd.isna(dates[1])
