"""What workbooks and frames know about a cell besides its value."""

import io
from datetime import date, time
from decimal import Decimal

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
import xlwt
from odf import opendocument
from odf import table as ods
from odf.text import P

import wearcast
from wearcast import InputError
from wearcast.tables.reader import load


def workbook(fill):
    with xlsxwriter.Workbook(out := io.BytesIO(), {"in_memory": True}) as book:
        book.add_worksheet("Notes")
        sheet = book.add_worksheet("R&D <1>")
        sheet.write_row(0, 0, ["Year", "Loss"])
        sheet.write_column(1, 0, [2020, 2021, 2022])
        sheet.write_column(1, 1, [0.07, 0.29, 0.41])
        fill(book, sheet)
    return io.BytesIO(out.getvalue())


@pytest.mark.parametrize(
    ("form", "last", "unit"), [(9, 41, "%"), ("0.0%;[Red]-0.0%", 41, "%"), ('0.00"%"', 0.41, None)]
)
def test_a_percent_cell_reads_as_shown(form, last, unit):
    def fill(book, sheet):
        sheet.write_column(1, 1, [0.07, 0.29], style := book.add_format({"num_format": form}))
        sheet.write_formula(3, 1, "=B3+0.12", style, 0.41)

    table = load(workbook(fill))
    assert (table.numbers("Loss")[-1], table.units.get("Loss")) == (last, unit)


def test_percent_cells_in_the_other_workbooks():
    book, sheet = opendocument.OpenDocumentSpreadsheet(), ods.Table(name="Data")
    book.spreadsheet.addElement(sheet)
    for kind, value in (("string", "Loss"), ("percentage", 0.07), ("percentage", 0.41)):
        sheet.addElement(row := ods.TableRow())
        row.addElement(
            cell := ods.TableCell(valuetype=kind, **{"value": value} if kind != "string" else {})
        )
        cell.addElement(P(text=str(value)))
    book.write(out := io.BytesIO())
    assert load(io.BytesIO(out.getvalue())).numbers("Loss").tolist() == [7, 41]

    old = xlwt.Workbook()
    sheet = old.add_sheet("Data")
    for at, cell in enumerate(["Loss (%)", 0.07, 0.41]):
        sheet.write(at, 0, cell, xlwt.easyxf(num_format_str="0%"))
    old.save(out := io.BytesIO())
    with pytest.raises(InputError, match="Save it as xlsx"):
        load(io.BytesIO(out.getvalue())).numbers("Loss")


def test_a_formula_that_was_never_calculated_is_asked_about():
    stored_as_zero = workbook(lambda _, sheet: sheet.write_formula(3, 1, "=B3+0.12"))
    book, stored_as_blank = openpyxl.Workbook(), io.BytesIO()
    for row in (["Year", "Loss"], [2020, 0.07], [2021, 0.29], [2022, "=B3+0.12"]):
        book.active.append(row)
    book.save(stored_as_blank)
    for file in (stored_as_zero, stored_as_blank):
        with pytest.raises(InputError, match='"Loss", row 4: its formula was never calculated'):
            load(io.BytesIO(file.getvalue()), skip_text=True).numbers("Loss")


def test_a_calculated_zero_is_a_zero():
    def fill(_, sheet):
        sheet.write_formula(1, 1, "=1-1", None, 0)
        sheet.write_formula(2, 1, "=2-1", None, 1)

    assert load(workbook(fill)).numbers("Loss").tolist() == [0, 1, 0.41]


@pytest.mark.parametrize("cell", ["AO1048576", "A1048576", "XFD900"])
def test_a_stray_cell_far_away_is_named_and_left_out(cell):
    table = load(workbook(lambda _, sheet: sheet.write(cell, 7)))
    assert table.frame.shape == (3, 2) and cell in table.notes[0].message


def test_arrow_and_polars_types_read_as_numpy_ones_do():
    columns = {
        "Date": [date(2020, 1, 1), None, date(2022, 1, 1)],
        "Time": [time(8), time(9), time(10)],
        "Age": pd.to_timedelta([0, 10, None], unit="D").as_unit("us"),
        "Wall": [Decimal("12.5"), None, Decimal("11.5")],
        "Count": [1, None, 3],
        "CML": ["A", None, "B"],
        "Where": [{"x": 1}, None, {"x": 2}],
        "Trace": [[1, 2], [3, 4], None],
    }
    arrow = pa.table(columns)
    pandas = arrow.to_pandas(types_mapper=pd.ArrowDtype)
    polars = pl.from_arrow(arrow).cast({"CML": pl.Categorical, "Trace": pl.Array(pl.Int64, 2)})
    for source in (arrow, pandas, pandas.set_index("Date"), polars):
        table = load(source)
        assert table.times("Date")[0][2] == pytest.approx(18_993 + 10 / 24)
        assert table.times("Age")[0][1] == 10
        assert table.numbers("Wall")[2] == 11.5 and table.numbers("Count")[2] == 3
        assert table.labels("CML")[1] == ["A", "B"]
        assert wearcast.assess(source, time="Date", value="Wall", below=6, method="drift")
