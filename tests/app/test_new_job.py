"""A job that is described once, and has no report of its own, reaches all three interfaces."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pytest

import wearcast
from wearcast import catalogue
from wearcast.core.display import Displayed
from wearcast.core.options import Job, Kind, Option, Readings, picked, with_options
from wearcast.tables.schema.gathering import gather
from wearcast.tables.schema.options import TableOptions

EXPECTED = [{"asset": "fast", "peak": 11.01}, {"asset": "slow", "peak": 11.01}]


class PeakOptions(TableOptions):
    margin = Option("Margin", "Added to each peak.", Kind.NUMBER, default=0.0)


@dataclass(frozen=True)
class Peaks(Displayed):
    table: pd.DataFrame
    notes: tuple
    sources: tuple


@with_options(PeakOptions)
def peaks(table: Readings, **options: Any) -> Peaks:
    register = gather(table, **picked(TableOptions, options))
    rows = [(one.name, one.signal.value.max() + options["margin"]) for one in register.assets]
    return Peaks(pd.DataFrame(rows, columns=["asset", "peak"]), register.notes, register.sources)


JOB = Job("peaks", "Peaks", "The highest readings.", "new_job:peaks", PeakOptions, main=("margin",))


@pytest.fixture(autouse=True)
def one_line_in_the_catalogue(monkeypatch):
    monkeypatch.setitem(sys.modules, "new_job", sys.modules[__name__])
    monkeypatch.setitem(catalogue.JOBS, "peaks", "new_job:JOB")


def test_python_has_it(walls, tmp_path):
    (tmp_path / "walls.csv").write_text(walls())
    result = wearcast.peaks(tmp_path / "walls.csv", margin=1)
    assert result.table.to_dict("records") == EXPECTED
    assert "slow" in result._repr_html_()


def test_the_command_has_it_and_keeps_its_input(command, walls):
    Path("walls.csv").write_text(walls())
    assert (
        json.loads(command("wearcast peaks walls.csv --margin 1 --json").out)["assets"] == EXPECTED
    )
    assert "is an input" in command("wearcast peaks walls.csv --out walls.csv").err


def test_the_page_has_it(client, upload, finished, walls):
    page = finished(upload(walls()), {"job": "peaks", "margin": "1"})
    assert (
        json.loads(client.get(f"{page.request.path}download/results.json").data)["assets"]
        == EXPECTED
    )
