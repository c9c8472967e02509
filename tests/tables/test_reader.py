import hashlib
import io
import pickle
import re
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
import xlwt

import wearcast
from wearcast import InputError
from wearcast.tables import size_limits
from wearcast.tables.reader import load
from wearcast.tables.schema.gathering import gather


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return path


def rows_of(path):
    frame = wearcast.read(path)
    return [list(frame), *frame.astype(object).to_numpy().tolist()]


def test_columns_get_their_types_and_names_stay_as_typed(survey):
    frame = wearcast.read(survey)
    assert [dtype.kind for dtype in frame.dtypes] == ["O", "O", "M", "f", "f"]
    assert frame["Location"][0] == "007"
    assert frame.attrs["units"] == {"Thickness (mm)": "mm"}


def test_a_frame_that_was_read_cites_its_file_until_it_is_changed(write, survey_text):
    path = write("Survey\n\n" + survey_text)
    frame = wearcast.read(path)
    register = gather(frame)
    assert register.sources[0].digest == hashlib.sha256(path.read_bytes()).hexdigest()
    assert register.assets[0].signal.rows.tolist() == [4, 5, 6]
    frame.loc[0, "Thickness (mm)"] = 13.0
    changed = gather(frame)
    assert changed.assets[0].signal.value[0] == 13.0
    assert (changed.sources[0].digest, changed.unit) == ("", "mm")


@pytest.mark.parametrize("suffix", ["xlsx", "ods", "parquet"])
def test_other_formats_give_the_same_frame(survey, tmp_path, suffix):
    frame, path = wearcast.read(survey), tmp_path / f"survey.{suffix}"
    frame.to_parquet(path) if suffix == "parquet" else frame.to_excel(path, index=False)
    pd.testing.assert_frame_equal(wearcast.read(path.rename(tmp_path / "upload")), frame)


def test_old_excel(survey, tmp_path, contents):
    book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="dd/mm/yyyy")
    sheet = book.add_sheet("Sheet1")
    for at, row in enumerate(rows_of(survey)):
        for column, cell in enumerate(row):
            sheet.write(at, column, cell, *[dated] * (column == 2))
    book.save(tmp_path / "survey.xls")
    assert contents(tmp_path / "survey.xls") == contents(survey)


def test_standard_input_open_files_and_frames(survey, monkeypatch, contents):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(survey.read_bytes())))
    polars = pl.read_csv(survey, try_parse_dates=True)
    texts = pd.read_csv(survey, dtype=str)
    sources = ["-", io.BytesIO(survey.read_bytes()), polars, polars.lazy(), texts]
    for source in [*sources, wearcast.read(survey).set_index(["Location", "Date"])]:
        assert contents(source) == contents(survey)


def test_a_table_survives_pickling(survey, contents):
    assert contents(pickle.loads(pickle.dumps(load(survey)))) == contents(survey)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("gb18030", "常压塔顶弯头"),
        ("gb18030", "镕炉彎頭"),
        ("cp1252", "Steam at 180 °C"),
        ("cp1252", "Liner of 50 µm"),
        ("cp1252", "Réacteur"),
        ("utf-8", "côté"),
    ],
)
def test_encodings(write, survey_text, encoding, name):
    path = write(survey_text.replace("Crude", name), encoding=encoding)
    assert wearcast.read(path)["Circuit"][0] == name


def test_the_encoding_can_be_overruled(write, survey_text):
    path = write(survey_text.replace("Crude", "Труба"), encoding="cp1251")
    assert wearcast.read(path, encoding="cp1251")["Circuit"][0] == "Труба"
    with pytest.raises(InputError, match="`encoding`"):
        wearcast.read(path, encoding="utf-8")


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(",", "   "),
        lambda text: text.replace(" (mm)", "").replace(",", " ").replace(".", ","),
        lambda text: "sep=;\n" + text.replace(",", ";").replace(".", ","),
        lambda text: "```csv\n" + text + "```\n",
        lambda text: "Exported:,x,2024-01-01\n" + text + "\nPrinted,,2024-01-01\n",
        lambda text: text.replace("P-2", text.split("\n")[0] + "\n# second day\nP-2", 1),
        lambda text: text.replace("P-2", "Subtotal,,,36.4,\nP-2", 1),
        lambda text: re.sub(r"\n[^,]+(?=,\w+,20(18|21))", "\n", text),
        lambda text: text.replace("P-2", "p-2 ", 1),
        lambda text: text.replace("t_min\n", "t_min\n,,yyyy-mm-dd,(mm),(mm)\n"),
    ],
)
def test_untidy_text_gives_the_clean_result(write, survey, survey_text, contents, change):
    assert contents(write(change(survey_text))) == contents(survey)


def test_two_header_rows_tell_equal_names_apart(write):
    table = load(write("Time,Hot,,Cold,\n,in,out,in,out\nh,°C,°C,°C,°C\n1,90,70,20,35\n2,9,7,2,3"))
    assert list(table.frame) == ["Time", "Hot in", "Hot out", "Cold in", "Cold out"]
    assert table.units["Cold out"] == "°C"
    with pytest.raises(InputError, match='"Hot in" or "Cold in"'):
        table.column("in")


@pytest.mark.parametrize(
    "text",
    [
        "Date,Time,x\nM/D/Y,hh:mm:ss,mm\n1/5/2024,1:30:00 PM,1\n1/6/2024,12:00:00 AM,2\n",
        "Date;Time;x\n2024-01-05;13.30.00;1\n2024-01-06;00.00.00;2\n",
        "Date,x\n45296.5625,1\n45297,2\n",
        "Year,Month,Day,Time,x\n2024,1,5,13:30,1\n2024,1,6,0:00,2\n",
        "日期,x\n2024年1月5日 下午1:30,1\n2024年1月6日,2\n",
    ],
)
def test_ways_to_write_a_moment(write, text):
    frame = wearcast.read(write(text))
    assert frame.shape == (2, 2)
    assert frame.iloc[:, 0].tolist() == [
        pd.Timestamp("2024-01-05 13:30"),
        pd.Timestamp("2024-01-06"),
    ]


def test_counts_of_days_stay_numbers_and_years_under_a_date_header_do_not(write):
    frame = wearcast.read(write("Days,Date\n60,2015\n45000,2018\n"))
    assert frame["Days"].tolist() == [60, 45000]
    assert frame["Date"].dt.year.tolist() == [2015, 2018]


def test_ambiguous_dates_stop_and_name_the_option(write):
    path = write("Date,mm\n03/04/2021,1\n05/06/2021,2\n07/08/2021,3\n")
    with pytest.raises(InputError) as caught:
        wearcast.read(path)
    assert caught.value.option == "dayfirst"
    assert str(caught.value) == (
        'survey.csv, column "Date": 03/04/2021 and the other 2 dates fit both day-first and '
        "month-first.\nGive `dayfirst=True` or `dayfirst=False`."
    )
    assert wearcast.read(path, dayfirst=True)["Date"][0].month == 4
    assert wearcast.read(path, dayfirst=False)["Date"][0].month == 3


def test_another_column_can_settle_the_order_of_dates(write):
    table = load(write("Date,Installed,mm\n25/04/2021,01/06/1998,1\n"))
    assert table.frame["Installed"][0].month == 6
    assert "like the other dates" in table.notes[0].message


def test_a_bound_stays_text_and_is_refused_by_row(write, survey_text):
    path = write("Title\n\n" + survey_text.replace("9.25", "<0.01"))
    assert wearcast.read(path)["Thickness (mm)"][4] == "<0.01"
    with pytest.raises(InputError, match=r'mine.csv, column "Thickness \(mm\)", row 8: "<0.01"'):
        gather(load(path, name="mine.csv"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "", "survey.csv is empty"),
        (lambda text: " \n,,\n", "survey.csv is empty"),
        (lambda text: text.split("\n")[0], "empty below its header"),
        (lambda text: text.replace("9.25", "9,25"), "row 6: it has more cells"),
        (lambda text: text.replace(".", ","), "row 2: it has more cells"),
        (lambda text: text.replace("Overhead", '"Overhead', 1), "row 5: a quotation mark"),
        (lambda text: text.replace("Crude", '"', 2), "row 2: a quotation mark"),
        (lambda text: text.replace("8.9", "thin"), 'row 7: "thin" is not a number'),
        (lambda text: text.replace("12.45", "thin"), 'row 2: "thin" is not a number'),
        (lambda text: text.replace("2018-06-21", "June", 1), 'row 3: "June" is not a date'),
        (lambda text: "a b c\n1 2 3\n4 5\n6 7 8\n", "row 3: spaces split it"),
        (lambda text: b"PK\x03\x04 cut short", "cannot be opened as a workbook"),
        (lambda text: b"PAR1 cut short PAR1", "cannot be opened as Parquet"),
    ],
)
def test_a_broken_file_says_where(write, survey_text, change, message):
    with pytest.raises(InputError, match=message):
        gather(write(change(survey_text)))


def test_a_missing_file_or_a_wrong_object(tmp_path):
    for source in (tmp_path / "absent.csv", tmp_path, 3, pd.DataFrame()):
        with pytest.raises(InputError):
            wearcast.read(source)


@pytest.mark.parametrize("last", ["2021-01-01 00:00:00,1.5", "2021-01-01 00:00:00,Bad", "-,1e3"])
def test_a_long_file_reads_as_a_short_one_does(write, last):
    lines = [f"{at},2020-01-01 00:00:00,{at / 8}" for at in range(1, 40_000)]
    long = load(write("\n".join(["Rig,Date,x", *lines, f"007,{last}", "", "Total,,9"])))
    short = load(write("\n".join(["Rig,Date,x", lines[-1], f"007,{last}"])))
    np.testing.assert_array_equal(long.numbers("x")[-2:], short.numbers("x"))
    np.testing.assert_array_equal(long.times("Date")[0][-2:], short.times("Date")[0])
    assert long.rows[-1] == 40_001 and "007" in long.labels("Rig")[1]


@pytest.mark.parametrize("stray", ["today", "2020"])
def test_a_stray_word_among_a_long_files_dates_is_named(write, stray):
    table = load(write("Date,x\n" + "2020-01-01 00:00:00,1\n" * 50_000 + f"{stray},2\n"))
    with pytest.raises(InputError, match=f'row 50002: "{stray}" is not a date'):
        table.times("Date")


def test_names_keep_their_zeros_far_down_a_long_file(write):
    table = load(write("Rig,time,x\n" + "A,0,1\n" * 300 + "007,0,1\n" * 600_000))
    assert table.labels("Rig")[1] == ["007", "A"]


def test_the_sheet_with_the_readings_is_chosen(survey, tmp_path, contents):
    about = [["Survey notes"], ["Gauge", 38]]
    log = [["Location", "Date", "Event"], ["007", "2017-01-20", "replaced"]]
    path = workbook(tmp_path / "a.xlsx", About=about, Events=log, UT=rows_of(survey), Empty=[])
    assert contents(path) == contents(survey)
    assert load(path).form.sheet == "UT"
    assert [load(path, sheet=s).form.sheet for s in ("events", "2", 1)] == ["Events"] * 3
    assert gather(path, events=path).assets[0].events[0].kind == "replacement"
    with pytest.raises(InputError, match=r'no sheet "Data".*"UT"'):
        load(path, sheet="Data")


def test_merged_cells_hold_their_value_in_every_row(survey, tmp_path, contents):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "d/m/yy"}) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows_of(survey)):
            sheet.write_row(at + 2, 1, row)
        sheet.merge_range(3, 1, 5, 1, "007")
    assert contents(tmp_path / "a.xlsx") == contents(survey)
    assert load(tmp_path / "a.xlsx").rows[0] == 4


@pytest.mark.parametrize("what", ["bytes", "rows", "columns", "cells"])
def test_a_file_past_a_limit_is_refused(survey, monkeypatch, what):
    assert size_limits.MOST["rows"] > 10 * 525_600
    monkeypatch.setitem(size_limits.MOST, what, 4)
    with pytest.raises(InputError, match=f"too large: the limit is 4 {what}"):
        load(survey)


def test_a_workbook_that_would_fill_the_memory_is_refused(survey, tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "stray.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "Date")
        sheet.write_row("XFC9000", [1, 2])
        sheet.write_row("XFC9001", [1, 2])
    with pytest.raises(InputError, match="as far as cell XFD9001"):
        load(tmp_path / "stray.xlsx")
    path = workbook(tmp_path / "a.xlsx", UT=rows_of(survey))
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 2_000_000)
    monkeypatch.setitem(size_limits.MOST, "bytes unpacked", 1_000_000)
    with pytest.raises(InputError, match="bytes unpacked"):
        load(path)
