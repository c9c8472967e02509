from functools import cache
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import wearcast
from wearcast.app.examples import EXAMPLES
from wearcast.simulate.dual_rate import seawater
from wearcast.simulate.exchanger import simulate_historian
from wearcast.simulate.fouling_rig import fouling_rig
from wearcast.simulate.thickness import simulate_register
from wearcast.studies.soft_sensor import fit_sensor, predict_table
from wearcast.tables.schema.inspection import inspect

NAMES = [
    "<script>alert(1)</script>",
    "$x^2$ $\\nosuch$",
    "=cmd()",
    "[red]x[/red]",
    "\x1b[31mesc\x07\x9b",
    "塔顶管线-001",
    "<r><t>&</r>",
]


def walls(names=NAMES, readings=8):
    """Each wall thins more slowly than the one before it. The first ends below 6."""
    rng, step = np.random.default_rng(0), np.arange(readings)
    return pd.concat(
        [
            pd.DataFrame(
                {
                    "asset": name,
                    "date": pd.Timestamp("2012-03-01") + pd.to_timedelta(500 * step, "D"),
                    "value": 10 - 0.65 / (1 + place / 3) * step + rng.normal(0, 0.03, readings),
                }
            )
            for place, name in enumerate(names)
        ],
        ignore_index=True,
    )


def _assessment():
    table = walls()
    table.loc[11, "value"] = -999
    flat = table[:8].assign(asset="flat", value=10.0)
    blank = table[:1].assign(asset="blank", value=np.nan)
    return wearcast.assess(pd.concat([table, flat, blank]), below=6, method="drift")


def _fouling():
    historian = simulate_historian(days=400)
    return wearcast.assess_fouling(historian.readings[::6], historian.exchanger, method="drift")


def _fusion():
    logs = seawater()
    return wearcast.fuse(logs.drivers, logs.targets.iloc[:, :3], time="date")


def _example(name):
    return next(iter(EXAMPLES[name].make().values()))


_MAKERS = {
    "assess": _assessment,
    "no limit": lambda: wearcast.assess(walls(), method="drift"),
    "thickness": lambda: wearcast.assess_thickness(
        simulate_register(12).readings, turnaround="2030-04-01", as_of="2027-01-01", method="drift"
    ),
    "fouling": _fouling,
    "backtest": lambda: wearcast.backtest(walls(), below=7, method="drift", origins=2),
    "smooth": lambda: wearcast.smooth(walls(NAMES[:2]), law="linear"),
    "fuse": _fusion,
    "fit": lambda: fit_sensor(fouling_rig(30), target="Rf"),
    "predict": lambda: predict_table(_made("fit").sensor, fouling_rig(30)),
    "calibration": lambda: wearcast.assess_calibration(_example("calibration").head(60)),
    "lifetime": lambda: wearcast.lifetime(_example("lifetime"), below=80, use={"Oven": 45}),
    "health": lambda: wearcast.assess_health(_example("pumps")),
    "inspect": lambda: inspect(walls()),
}


@cache
def _made(kind):
    return _MAKERS[kind]()


@pytest.fixture(autouse=True)
def fixed_today(monkeypatch):
    monkeypatch.setenv("WEARCAST_TODAY", "2027-01-02")


@pytest.fixture(params=_MAKERS)
def any_result(request):
    return _made(request.param)


@pytest.fixture
def result_of():
    return _made


@pytest.fixture
def assessed():
    """Hostile names, one asset past its limit, an outlier in row 13, a flat and a blank one."""
    return _made("assess")


@pytest.fixture(name="walls")
def walls_fixture():
    return walls


@pytest.fixture
def names():
    return NAMES


class Parsed(HTMLParser):
    """A page's tags with their attributes, and the pieces of text that a reader sees."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.headings = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        inside = self.tags[-1][0] if self.tags else ""
        if data.strip() and inside not in ("script", "style"):
            self.texts.append(data)
            self.headings += [data] if inside == "h2" else []

    def count(self, name):
        return sum(tag == name for tag, _ in self.tags)


@pytest.fixture
def parsed():
    return Parsed
