"""The same readings, written out in random dialects, read back the same."""

import csv
import io
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wearcast.tables.schema.gathering import gather

HEADERS = [
    ("Location", "Date", "Thickness", "t_min"),
    ("CML No.", "INSPECTION DATE", "Measured thickness", "Required thickness"),
    ("测点编号", "检测日期", "实测壁厚", "最小允许壁厚"),
    ("asset", "time", "value", "lower limit"),
]
NAMES = [["007", "7", "010"], ["P-1", "P 2", "P,3"], ["1.1", "1.10", "2"], ["弯头", "Coudé", "NA"]]
DATES = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%y",
    "%d %b %Y",
    "%Y年%m月%d日",
    "%Y/%m/%d 0:00",
]
ABOVE = [[], [["Thickness survey; unit 3, north"], []], [["Site:", "North"], ["Gauge", "38"]]]
BELOW = [[], [[], []], [[], ["Checked by J. Doe"]], [["Total", "", "99"]], [["End of report"]]]
EPOCH = date(1970, 1, 1)


@st.composite
def files(draw):
    def pick(choices):
        return draw(st.sampled_from(choices))

    names, (asset, time, value, limit) = pick(NAMES), pick(HEADERS)
    days = sorted(
        draw(st.sets(st.dates(date(2005, 1, 1), date(2020, 1, 1)), min_size=2, max_size=4))
    )
    days.append(date(2021, 1, 31))
    scale, decimal = pick([1, 1000]), pick(".,")
    truth = {n: [draw(st.integers(500, 1500)) * scale / 100 + 0.25 for _ in days] for n in names}
    form, grouped, blank = pick(DATES), pick(["", ","]), pick(["", "n/a", "-", "Bad"])

    def number(x):
        text = f"{x:{grouped}.2f}"
        return text.translate(str.maketrans(".,", ",.")) if decimal == "," else text

    rows = [
        [name, day.strftime(form), number(x), number(4.5 * scale)]
        for name in names
        for day, x in zip(days, truth[name], strict=True)
    ]
    rows.append([names[0], date(2021, 3, 31).strftime(form), blank, number(4.5 * scale)])
    rows = draw(st.permutations(rows))
    header = pick(
        [
            [[asset, time, value, limit]],
            [[asset, time, f"{value} (mm)", f"{limit} [mm]"]],
            [[asset, time, value, limit], ["", "", "mm", "mm"]],
            [["Where", "", "Ultrasonic", ""], [asset, time, value, limit]],
        ]
    )
    rows.insert(draw(st.integers(0, len(rows))), pick([[], [""] * 4]))
    margin, pad = pick([[], [""]]), pick(["", " "])
    out = io.StringIO()
    csv.writer(
        out,
        delimiter=pick(",;\t|"),
        lineterminator=pick(["\n", "\r\n", "\r"]),
        quoting=pick([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ).writerows(
        [*margin, *(f"{pad}{cell}{pad}" for cell in row), *margin]
        for row in [*pick(ABOVE), *header, *rows, *pick(BELOW)]
    )
    return out.getvalue().encode(pick(["utf-8", "utf-8-sig", "utf-16"])), days, truth, 4.5 * scale


@settings(max_examples=100)
@given(files())
def test_any_dialect_gives_the_clean_readings(file):
    data, days, truth, limit = file
    assets = gather(io.BytesIO(data)).assets
    assert {asset.name for asset in assets} == set(truth)
    for asset in assets:
        assert asset.signal.time.tolist() == [(day - EPOCH).days for day in days]
        assert asset.signal.value == pytest.approx(truth[asset.name])
        assert asset.limit == limit
