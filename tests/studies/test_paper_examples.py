"""The examples use only public names, and run on a user's file."""

import re
import runpy
from pathlib import Path

from wearcast.simulate.coupons import coupons

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_examples_import_only_public_names():
    code = "".join(path.read_text("utf-8") for path in EXAMPLES.glob("*.py"))
    assert set(re.findall(r"(?:from|import) wearcast\.(\w+)", code)) == {"simulate"}


def test_lus_example_runs_on_a_users_file(tmp_path, capsys):
    coupons(1, 16).to_csv(tmp_path / "coupon.csv", index=False)
    main = runpy.run_path(str(EXAMPLES / "lu_lagged_rvr.py"))["main"]
    main([str(tmp_path / "coupon.csv"), "--time", "hours", "--value", "mass_gain"])
    printed = capsys.readouterr().out
    assert all(words in printed for words in ("improved RVR", "recursive", "Hannan-Quinn"))


def test_lius_example_says_which_extra_it_lacks(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("wearcast.forecasters.baselines.find_spec", lambda name: None)
    coupons(1, 12).to_csv(tmp_path / "coupon.csv", index=False)
    main = runpy.run_path(str(EXAMPLES / "liu_denoising.py"))["main"]
    main([str(tmp_path / "coupon.csv"), "--time", "hours", "--value", "mass_gain"])
    printed = capsys.readouterr().out
    assert all(words in printed for words in ("forest", "printed extended", "wearcast[arima]"))
