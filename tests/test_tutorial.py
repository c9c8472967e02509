"""The tutorial, followed word for word, leads to the decision that it gives."""

import re
import shlex
import sys
from pathlib import Path

import pandas as pd

from wearcast.app.cli import main

TEXT = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text("utf-8")


def test_the_tutorial_leads_to_its_decision(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("walls.csv").write_text(re.search(r"```text\n(.*?)```", TEXT, re.DOTALL)[1])
    for command in re.findall(r"^wearcast \w+ walls\.csv.*", TEXT, re.MULTILINE):
        monkeypatch.setattr(sys, "argv", shlex.split(command))
        assert main() == 0
    table = pd.read_csv("walls/results.csv", index_col="asset")
    assert table.loc["Reducer", "status"] == "past_limit"
    assert "2027-10" < table.loc["Elbow-1", "date_median"] < "2028-06"  # The ruler gives 2028-01.
    assert table.drop(["Reducer", "Elbow-1"])["date_low"].min() > "2029-04"
