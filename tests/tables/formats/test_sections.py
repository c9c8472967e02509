"""Headers of several rows, and headers that are written again."""

import csv
import io

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from wearcast import InputError
from wearcast.tables.reader import load

NAMES = ["CML", "Date", "Thickness (mm)", "t_min", "Temp"]


def as_csv(rows):
    csv.writer(out := io.StringIO()).writerows(rows)
    return io.StringIO(out.getvalue())


def as_xlsx(rows):
    with xlsxwriter.Workbook(out := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
    return io.BytesIO(out.getvalue())


def reading(number):
    cells = ["A", f"{1990 + number}-03-14", 12.25 - number / 4, 4.5, 20.5 + number]
    return dict(zip(NAMES, cells, strict=True))


@settings(max_examples=40)
@given(st.data(), st.sampled_from([as_csv, as_xlsx]), st.sampled_from([[], [["UT export"], []]]))
def test_every_row_of_pasted_exports_is_read_or_named(data, saved, title):
    rows, count = [], 0
    for section in range(data.draw(st.integers(1, 3))):
        wider = section and data.draw(st.booleans())
        names = data.draw(st.permutations(NAMES if wider else NAMES[:4]))
        length = data.draw(st.integers(2, 12))
        rows += [*title, names, *([reading(count + at)[n] for n in names] for at in range(length))]
        count += length
    rows += data.draw(st.sampled_from([[], [[], ["Checked by J. Doe"]]]))
    table = load(saved(rows))
    assert table.numbers("Thickness").tolist() == [12.25 - at / 4 for at in range(count)]
    assert (table.numbers("t_min") == 4.5).all()
    filled = [number for number, row in enumerate(rows, 1) if row]
    assert sorted([table.form.header_row, *table.rows, *table.skipped]) == filled


@pytest.mark.parametrize("saved", [as_csv, as_xlsx])
@pytest.mark.parametrize("unit_row", [False, True])
def test_a_section_in_another_unit_is_converted(saved, unit_row):
    def header(unit):
        return [["Year", "Wall"], ["", unit]] if unit_row else [["Year", f"Wall ({unit})"]]

    rows = [*header("mm"), [2001, 7.5], [2002, 7.25], *header("in"), [2003, 0.25], [2004, 0.2]]
    np.testing.assert_allclose(load(saved(rows)).numbers("Wall"), [7.5, 7.25, 6.35, 5.08])


def test_a_column_that_may_have_been_renamed_is_asked_about():
    rows = [["CML", "Year", "Wall"], ["A", 2001, 7.5], ["A", 2002, 7.2]]
    with pytest.raises(InputError, match=r'row 4: .* with "Thk" and without "Wall"'):
        load(as_csv([*rows, ["CML", "Year", "Thk"], ["A", 2003, 7.1]]))


def test_rows_above_a_header_that_shares_one_name_are_not_lost():
    rows = [["Year", "Wall"], [2001, 7.5], [2002, 7.2], ["Year", "Thk", "Temp"]]
    with pytest.raises(InputError, match='with "Thk" and without "Wall"'):
        load(as_csv([*rows, *([2003 + at, 7.1, 20 + at] for at in range(9))]))


def test_pages_of_one_table_are_joined_and_tables_under_other_titles_are_not():
    def pages(*titles):
        table = [["CML", "Year", "Wall"], ["A", 2001, 7.5], ["A", 2002, 7.2], []]
        return as_csv([row for title in titles for row in ([title], *table)])

    assert len(load(pages("UT, page 1 of 2", "UT, page 2 of 2")).rows) == 4
    with pytest.raises(InputError, match='row 6: "Line 2" heads another table'):
        load(pages("Line 1", "Line 2"))


@pytest.mark.parametrize("units", [["Volts", "mm"], ["arb", "counts"]])
def test_a_loggers_block_of_names_units_and_statistics(units):
    rows = [
        ["TOA5", "Rig", "CR1000X", "1", "CR1000X.Std.03.02", "CPU:rig.CR1X", "2", "Daily"],
        ["TIMESTAMP", "RECORD", "BattV_Min", "Thickness_Avg"],
        ["TS", "RN", *units],
        ["", "", "Min", "Avg"],
        *([f"2024-01-0{day} 00:00:00", day, 12.5, 9 - day / 8] for day in range(1, 6)),
    ]
    table = load(as_csv(rows))
    assert list(table.frame) == rows[1] and len(table.rows) == 5
    assert table.units == dict(zip(rows[1][2:], units, strict=True))
