import re
from datetime import UTC
from zoneinfo import ZoneInfo

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats

import wearcast
from wearcast.core.measures.clock import Clock
from wearcast.report.drawing import chart as draw
from wearcast.report.drawing import svg
from wearcast.report.drawing.chart import Axis, Chart
from wearcast.report.drawing.plotting import draw_chart
from wearcast.report.drawing.ticks import ticks
from wearcast.report.kinds.assessment.charts import asset_chart
from wearcast.report.parts import Charts, describe


def marks_of(result, name):
    return {mark.label: mark for mark in asset_chart(result, name).visible_marks}


def outline(chart):
    return re.search(r'<path [^>]*d="(.*?)"', svg.figure(chart))[1]


def places(chart):
    """Where the points of a chart's first mark are drawn, in per cent from the top left."""
    steps = re.findall(r"-?\d+", re.sub(r"h\.1m-\.1 0|m0 0(?= )", " ", outline(chart)))
    return np.array(steps, float).reshape(-1, 2).cumsum(axis=0) * 100 / svg.SIDE


def test_an_asset_chart_shows_what_the_result_says(assessed, names):
    marks, row = marks_of(assessed, names[1]), assessed.table.set_index("asset").loc[names[1]]
    clock, life = assessed.register.clock, marks["when it may reach the limit"]
    assert len(marks["readings"].x) == 7 and len(marks["outliers (off the scale)"].x) == 1
    assert marks["limit, 6"].y == [6] and marks["forecast"].y[0] == pytest.approx(row["estimate"])
    assert marks["forecast"].x[0] == clock.numbers(row["last_time"])
    assert life.x.min() <= clock.numbers(row["date_low"]) < life.x.max()
    assert marks["readings"].y.min() > asset_chart(assessed, names[1]).y_ends[0] > 0


def test_events_and_earlier_lives_are_drawn(walls):
    table = walls(["A"], 12)
    table.loc[6:, "value"] += 4
    events = pd.DataFrame({"asset": "A", "date": ["2019-10-01"], "event": "replacement"})
    marks = marks_of(wearcast.assess(table, below=2, events=events, method="drift"), "A")
    assert len(marks["earlier lives"].x) == len(marks["readings"].x) == 6
    assert marks["replacement"].x == Clock(calendar=True).numbers("2019-10-01")


@pytest.mark.parametrize(
    "scale, ends, value, label, share",
    [
        ("linear", (100, 200), 180, "180", 0.8),
        ("log", (1, 1e4), 1000, "1,000", 0.75),
        ("normal", tuple(stats.norm.cdf([-3, 2])), 0.5, "50 %", 0.6),
        ("arrhenius", (20, 200), 100, "100", (1 / 293.15 - 1 / 373.15) / (1 / 293.15 - 1 / 473.15)),
    ],
)
def test_both_renderers_put_a_mark_where_its_tick_is(scale, ends, value, label, share):
    chart = Chart("", Axis(ends=(0, 10)), Axis(ends=ends, scale=scale), [draw.dots(3, value)])
    [(x, y)] = places(chart)
    assert (x, y) == pytest.approx((30, 100 - 100 * share), abs=0.06)
    assert f'y="{y}%">{label}<' in svg.figure(chart)
    ax = draw_chart(chart, Figure().add_subplot())
    assert (ax.transData - ax.transAxes).transform((3, value)) == pytest.approx((0.3, share))


def test_a_log_scale_passes_over_what_it_cannot_show():
    chart = Chart("", Axis(), Axis(scale="log"), [draw.dots(range(4), [-1, 0, 10, 1000])])
    assert 5 < chart.y_ends[0] < 10 and len(places(chart)) == 2


def test_both_limits_are_drawn(walls):
    result = wearcast.assess(walls(["A"]), below=2.125, above=12, method="drift")
    low, high = asset_chart(result, "A").y_ends
    assert marks_of(result, "A")["limits, 2.125 and 12"].y.tolist() == [2.125, 12]
    assert low < 2.125 and high > 12


def test_a_sawtooth_steps_only_where_it_was_adjusted():
    mark = draw.sawtooth([1, 2], [0.4, 0.2], [0.0, np.nan])
    assert (mark.x.tolist(), mark.y.tolist()) == ([1, 1, 2, 2], [0.4, 0, 0.2, 0.2])


@pytest.mark.parametrize("mark", [draw.line, draw.dots])
def test_thinning_a_million_points_keeps_a_lone_spike(mark):
    y = np.random.default_rng(0).normal(size=1_000_000)
    y[345_678] = 40
    drawn = places(Chart("", Axis(), Axis(ends=(-10, 40)), [mark(np.arange(len(y)), y)]))
    assert len(drawn) < 4000 and drawn[:, 1].min() == 0


def test_a_line_breaks_at_a_gap():
    chart = Chart("", Axis(), Axis(), [draw.line(range(5), [1, 2, np.nan, 4, 5])])
    assert outline(chart).count("M") == 2


@given(st.floats(-1e3, 1e3), st.floats(1e-3, 1e3), st.integers(-12, 12))
def test_number_ticks_say_where_they_stand(start, width, power):
    ends = start * 10.0**power, (start + width) * 10.0**power
    found = ticks(Axis(), ends, 7)
    assert 2 <= len(found) <= 8
    for place, label in found:
        assert abs(float(label.replace(",", "")) - place) < 1e-3 * (ends[1] - ends[0])


@given(st.floats(-3e4, 3e4), st.floats(-3, 5), st.sampled_from([None, UTC, "Europe/Berlin"]))
def test_date_ticks_are_few_and_in_order(start, power, zone):
    clock = Clock(True, zone=ZoneInfo(zone) if isinstance(zone, str) else zone)
    found = [place for place, _ in ticks(Axis(clock=clock), (start, start + 10**power), 10)]
    assert 2 <= len(found) <= 12 and found == sorted(set(found))


def test_every_kind_of_chart_is_drawn_by_plot(any_result):
    parts = [part for section in describe(any_result).sections for part in section.parts]
    for part in parts:
        if isinstance(part, Charts) and part.makers:
            name, make = list(part.makers.items())[-1]
            ax = wearcast.plot(any_result, name, Figure().add_subplot())
            assert ax.get_ylim() == make().y_ends


@pytest.mark.filterwarnings("ignore:Glyph")
def test_plot_reads_no_name_as_mathematics_and_changes_no_setting(assessed, names):
    before = dict(matplotlib.rcParams)
    for name in (None, names[1]):
        ax = wearcast.plot(assessed, name, Figure().add_subplot())
        ax.figure.draw_without_rendering()
    assert ax.get_title() == names[1] and dict(matplotlib.rcParams) == before


def test_plot_takes_dates_in_a_zone(walls):
    table = walls(["A", "B"])
    table["date"] = table["date"].dt.tz_localize("Europe/Berlin")
    ax = wearcast.plot(wearcast.assess(table, below=2, method="drift"), ax=Figure().add_subplot())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["A", "B"]


@pytest.mark.parametrize("dated", [True, False])
def test_the_chart_of_spares_counts_what_the_assessment_expects(walls, monkeypatch, dated):
    monkeypatch.setenv("WEARCAST_TODAY", "2021-10-01")
    table = walls(list("ABCDEFG"))
    table = table if dated else table.drop(columns="date").assign(time=table.index % 8)
    result = wearcast.assess(table, below=6, method="drift")
    charts = describe(result).sections[1].parts[0]
    line, band = charts.makers["workload"]().marks
    times = result.register.clock.times(line.x + (0 if dated else 7))
    assert line.y == pytest.approx(result.expected_failures(times)["expected"].to_numpy())
    assert line.y[0] == 1 < line.y[-1] and (band.y <= band.top).all()


def test_plot_takes_any_spelling_and_gives_a_location_its_worst_point(walls):
    table = walls(["Bottom", "Top"]).rename(columns={"asset": "Point"}).assign(Location="P-101")
    result = wearcast.assess(table, below=2, method="drift")
    title = wearcast.plot(result, "p 101", Figure().add_subplot()).get_title()
    assert title == "P-101 / Bottom"


def test_plot_names_what_it_could_draw(assessed):
    with pytest.raises(wearcast.InputError, match=r'"P-9".*"overview"'):
        wearcast.plot(assessed, "P-9")
