"""Make the manual's pictures from the simulated examples. It needs Chromium and the test extra.

Run: python docs/pictures/make.py [PAGE ...]
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

HERE = Path(__file__).parent
TODAY = "2027-01-04"
# By page of the manual: its example, and any other job to run on the example's file.
PAGES = {
    "assess": ("lasers", None),
    "events": ("filters", None),
    "drivers": ("weathering", None),
    "thickness": ("thickness", None),
    "fouling": ("fouling", None),
    "calibration": ("calibration", None),
    "health": ("pumps", None),
    "lifetime": ("lifetime", None),
    "backtests": ("lasers", "backtest"),
    "smoothing": ("coupons", None),
    "fusion": ("seawater", None),
    "rvr": ("rig", None),
}
# Keeps the answer, with the first chart of the whole and the first of one asset.
ANSWER_AND_CHARTS = """() => {
  const first = ["figure:not(.gallery *)", ".gallery figure"].map((s) => document.querySelector(s));
  const charts = document.querySelector(".charts"), all = document.querySelectorAll("figure");
  charts.replaceChildren(...[...new Set([...first, ...all])].filter(Boolean).slice(0, 2));
  const main = document.querySelector("main");
  main.replaceChildren(...main.querySelectorAll("h1, .headline, .highlights"), charts);
  main.firstChild.style.marginBottom = "10px";
}"""
FIRST_SECTION = "document.querySelectorAll('section ~ section').forEach((s) => s.hidden = true)"


def wearcast(folder, *words):
    environment = os.environ | {"WEARCAST_TODAY": TODAY}
    command = [sys.executable, "-m", "wearcast", *words]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout + done.stderr


def save(element, name):
    """A small palette keeps the file small."""
    picture = Image.open(io.BytesIO(element.screenshot())).convert("RGB")
    picture.quantize(256, Image.Quantize.MEDIANCUT).save(HERE / f"{name}.png", optimize=True)


def job(tab, folder, page):
    example, other = PAGES[page]
    said = wearcast(folder, "example", example, "--out", ".")
    name, *words = shlex.split(re.search(r"^\s*wearcast (.*)", said, re.MULTILINE)[1])
    wearcast(folder, other or name, *words, *([] if "--out" in words else ["--out", "out"]))
    tab.goto(next(folder.rglob("report.html")).as_uri())
    tab.evaluate(ANSWER_AND_CHARTS)
    save(tab.locator("main"), page)


def tutorial(tab, folder):
    """The tutorial's own spreadsheet and command."""
    text = (HERE.parent / "tutorial.md").read_text("utf-8")
    (folder / "walls.csv").write_text(re.search(r"```text\n(.*?)```", text, re.DOTALL)[1])
    wearcast(folder, *shlex.split(re.search(r"^wearcast (assess .*)", text, re.MULTILINE)[1]))
    tab.goto((folder / "walls" / "report.html").as_uri())
    tab.evaluate(FIRST_SECTION)
    save(tab.locator("main"), "tutorial")
    tab.get_by_role("button", name="Elbow-1").click()
    save(tab.get_by_role("dialog"), "tutorial_chart")


def main(pages):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        tab = browser.new_page(viewport={"width": 940, "height": 800})
        for page in pages:
            with TemporaryDirectory() as folder:
                if page == "tutorial":
                    tutorial(tab, Path(folder))
                else:
                    job(tab, Path(folder), page)


if __name__ == "__main__":
    main(sys.argv[1:] or ["tutorial", *PAGES])
