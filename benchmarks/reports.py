"""What a large report costs, and why the page has a renderer and ticks of its own.

Times are CPU seconds, on a simulated register.
Run: python benchmarks/reports.py [ASSETS [READINGS]]
"""

import gzip
import io
import shutil
import sys
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from matplotlib import dates, ticker
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import wearcast
from wearcast.report.drawing import svg
from wearcast.report.drawing.plotting import draw_chart
from wearcast.report.drawing.ticks import ticks
from wearcast.report.page import page
from wearcast.report.parts import Charts, describe
from wearcast.report.workbook import workbook_bytes


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def walls(assets, readings):
    rng = np.random.default_rng(0)
    days = np.sort(rng.integers(0, 3600, (assets, readings)))
    loss = rng.lognormal(-1.8, 0.5, (assets, 1)) * days / 365
    return pd.DataFrame(
        {
            "asset": np.repeat([f"P-{number}" for number in range(assets)], readings),
            "date": pd.Timestamp("2016-06-01") + pd.to_timedelta(days.ravel(), "D"),
            "Wall (mm)": (10 - loss + rng.normal(0, 0.08, days.shape)).ravel().round(2),
        }
    )


def by_matplotlib(chart):
    file, ax = io.StringIO(), Figure().add_subplot()
    draw_chart(chart, ax)
    ax.figure.savefig(file, format="svg")
    return file.getvalue()


def matplotlib_ticks(chart):
    locator = dates.AutoDateLocator()
    places = locator.tick_values(*dates.num2date(chart.x_ends))
    labels = dates.ConciseDateFormatter(locator).format_ticks(places)
    return labels, [f"{place:g}" for place in ticker.MaxNLocator(7).tick_values(*chart.y_ends)]


def our_ticks(chart):
    return ticks(chart.x, chart.x_ends, 10), ticks(chart.y, chart.y_ends, 7)


def in_browser(content, name):
    """Seconds on the clock, so run this on an idle machine."""
    with sync_playwright() as playwright, TemporaryDirectory() as folder:
        (path := Path(folder) / "report.html").write_bytes(content)
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        tab, start = browser.new_page(), time.perf_counter()
        tab.goto(path.as_uri())
        opened = time.perf_counter()
        tab.locator(".main input").fill(name)
        tab.locator(".main td a", has_text=name).click()
        tab.wait_for_selector("dialog figure")
        found = time.perf_counter() - opened
        print(f"  opens in {opened - start:.1f} s; any chart is found and shown in {found:.1f} s")


def main(assets=5000, readings=12):
    table = walls(assets, readings)
    wearcast.assess(table.head(120), below=6.35)  # Loads what every run needs.
    result, seconds = timed(lambda: wearcast.assess(table, below=6.35))
    print(f"{assets:,} assets: assessed in {seconds:.1f} s")
    document = describe(result)
    for name, make in (("page", lambda d: page(d).encode()), ("workbook", workbook_bytes)):
        content, seconds = timed(lambda make=make: make(document))
        print(f"{name}: {len(content) / 1e6:.1f} MB in {seconds:.1f} s")
        if name == "page" and shutil.which("chromium"):
            in_browser(content, f"P-{assets - 1}")

    [gallery] = (part for part in document.parts if isinstance(part, Charts) and part.per_asset)
    charts = [draw() for draw in islice(gallery.makers.values(), 20)]
    by_matplotlib(charts[0])
    for name, render in (("ours", svg.figure), ("matplotlib", by_matplotlib)):
        drawn, seconds = timed(lambda render=render: "".join(map(render, charts)))
        size = len(gzip.compress(drawn.encode())) / len(charts) / 1e3
        print(f"a chart by {name}: {1e3 * seconds / len(charts):.2f} ms, {size:.1f} kB packed")
    for name, find in (("ours", our_ticks), ("matplotlib", matplotlib_ticks)):
        _, seconds = timed(lambda find=find: list(map(find, charts * 5)))
        print(f"its ticks by {name}: {1e3 * seconds / len(charts) / 5:.2f} ms")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
