"""Dates, numbers and units as loggers, historians and people write them in a column."""

import io

import numpy as np
import pandas as pd
import pytest

import wearcast
from wearcast import InputError
from wearcast.tables.reader import load


def column(header, cells, **options):
    rows = "".join(f'{at},"{cell}"\n' for at, cell in enumerate(cells))
    return load(io.StringIO(f"Cycle,{header}\n{rows}"), **options)


def dates(cells, header="Date", **options):
    numbers, clock = column(header, cells, **options).times(header)
    return [clock.text(number) for number in numbers]


@pytest.fixture(autouse=True)
def fixed_today(monkeypatch):
    monkeypatch.setenv("WEARCAST_TODAY", "2027-01-02")


@pytest.mark.parametrize(
    "form",
    [
        *("%d/%m/%Y %H.%M.%S", "%m/%d/%Y-%H:%M:%S.000", "%Y%m%dT%H%M%S", "%Y%m%d_%H%M%S"),
        *("%Y%m%d%H%M%S", "%Y-%m-%d_%H-%M-%S", "%d%b%Y:%H:%M:%S", "%a %b %d %H:%M:%S %Y"),
        *("%H:%M:%S %d/%m/%Y", "%Y-%m-%d %H:%M:%S:000", "%Y %m %d %Hh%Mm%Ss", "%y年%m月%d日 %X"),
        *("%F %X BST", "%F %X CDT", "%F %X +0000 UTC", "%F %X (GMT+01:00)", "DT#%F-%X"),
        *("%b %d, %Y at %I:%M:%S %p", "%FT%X+01:00[Europe/Paris]"),
    ],
)
def test_loggers_spellings_of_a_moment(form):
    moments = pd.to_datetime(["2021-06-14 18:05:09", "2021-06-15 08:00:30"])
    assert dates(moments.strftime(form)) == list(map(str, moments))


def test_summer_time_keeps_elapsed_time_true():
    for summer, winter in (("BST", "GMT"), ("CDT", "CST")):
        cells = [f"2021-10-31 01:30 {summer}", f"2021-10-31 01:30 {winter}"]
        assert np.diff(column("Date", cells).times("Date")[0]) == pytest.approx(1 / 24)


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["99/03/14", "02/06/21", "05/01/30"], "1999-03-14"),
        (["15/03/14", "18/06/21", "21/11/30"], "2015-03-14"),
        (["15.03.14", "17.06.21", "19.11.05", "21.01.20", "23.04.11"], "2015-03-14"),
        (["14/03/15", "21/06/18", "05/11/21"], "2015-03-14"),
        (["14.03.15", "14.03.18", "14.03.21"], "2015-03-14"),
        (["14-03-15", "31-05-18"], "2015-03-14"),
    ],
)
def test_short_years_stand_at_the_end_that_fits(cells, first):
    assert dates(cells)[0] == first


def test_a_year_that_fits_at_either_end_is_asked_about():
    cells = ["15/03/14", "18/03/14", "21/03/14"]
    with pytest.raises(InputError, match="may start with its year") as caught:
        dates(cells)
    assert caught.value.option == "yearfirst"
    assert dates(cells, yearfirst=True) == dates(cells, "Date (yy/mm/dd)")
    assert dates(cells, yearfirst=True)[0] == "2015-03-14"
    assert dates(cells, yearfirst=False)[0] == dates(cells, dayfirst=True)[0] == "2014-03-15"


@pytest.mark.parametrize("typed", [[0], [1], [0, 2]])
def test_serials_among_typed_dates(typed):
    serials, texts = [45292, 45363, 45400], ["2024-01-01", "12 Mar 2024", "18/04/2024"]
    cells = [texts[at] if at in typed else serials[at] for at in range(3)]
    assert dates(cells) == ["2024-01-01", "2024-03-12", "2024-04-18"]


def test_an_order_given_for_several_files_yields_to_a_files_own():
    cells = ["03/04/2021", "03/25/2021"]
    assert dates(cells, dayfirst=True, shared=True) == ["2021-03-04", "2021-03-25"]
    assert dates(cells[:1], dayfirst=True, shared=True) == ["2021-04-03"]
    with pytest.raises(InputError, match="row 3"):
        dates(cells, dayfirst=True)


@pytest.mark.parametrize(
    "state",
    ["Bad Total", "Unit Down", "[-11059] No Good Data For Calculation", "BadNotConnected", "****"],
)
def test_a_historians_state_is_no_reading(state):
    numbers = column("TI-101", [80.5, state, state, 81, 82]).numbers("TI-101")
    assert np.isnan(numbers).tolist() == [False, True, True, False, False]


def test_a_reading_off_the_scale_is_named():
    table = column("TI-101", [80.5, "Over Range", 81])
    assert np.isnan(table.numbers("TI-101")[1])
    assert '"Over Range"), in row 3' in table.notes[0].message


def test_one_option_skips_text_among_numbers_and_names_its_rows():
    cells = [9.1, "8.9*", "ND", "<0.01", 8.7, "see note"]
    with pytest.raises(InputError, match=r'row 3: "8\.9\*"') as caught:
        column("Wall", cells).numbers("Wall")
    assert caught.value.option == "skip_text"
    table = column("Wall", cells, skip_text=True)
    assert np.nansum(table.numbers("Wall")) == pytest.approx(17.8)
    assert "rows 3-5, 7" in table.notes[0].message
    assert load(column("Wall", cells), skip_text=True).notes == table.notes


@pytest.mark.parametrize("cells", [["5,985", "5,912"], ["5,985", "6.1", "6.125"]])
def test_one_option_settles_a_comma_before_three_digits(cells):
    with pytest.raises(InputError, match=r"5985 or 5\.985") as caught:
        column("Wall", cells).numbers("Wall")
    assert caught.value.option == "decimal"
    assert column("Wall", cells, decimal=".").numbers("Wall")[0] == 5985
    as_commas = column("Wall", cells, decimal=",").numbers("Wall")
    assert as_commas.tolist() == [float(cell.replace(",", ".")) for cell in cells]


def test_a_decimal_point_elsewhere_does_not_make_a_wall_thousands_thick():
    text = 'Hours,Wall,t_min\n"1,000","5,985",3.5\n"2,000","5,912",3.5\n'
    assert load(io.StringIO(text)).numbers("Hours")[0] == 1000
    with pytest.raises(InputError, match="`decimal`"):
        load(io.StringIO(text)).numbers("Wall")


def test_cells_that_name_their_units_are_converted():
    for header, cells in (("Wall", ["0.25 in", "6 mm", "5 mm"]), ("Wall (mm)", ['0.25""', 6, 5])):
        table = column(header, cells)
        assert table.numbers("Wall").tolist() == [6.35, 6, 5]
        assert "converted to mm" in table.notes[0].message


@pytest.mark.parametrize("cells", [[1, 0.98, "94%", "92%", "90%"], [0.28, "6.1 mm", "6 mm"]])
def test_bare_numbers_unlike_the_labelled_ones_are_asked_about(cells):
    with pytest.raises(InputError, match=r"row 2: .* not in the same unit"):
        column("Reading", cells).numbers("Reading")


def test_the_reading_options_reach_a_job():
    text = 'Date,Wall\n15/03/14,"6,125"\n18/03/14,ND\n19/03/14,"5,985"\n21/03/14,"5,870"\n'
    options = {"yearfirst": True, "decimal": ",", "skip_text": True}
    result = wearcast.assess(io.StringIO(text), below=3, method="drift", **options)
    assert result.table[["readings", "last_reading"]].iloc[0].tolist() == [3, 5.87]
