import io
import re
import shlex
import subprocess
import sys
import threading
import time
from dataclasses import dataclass

import pytest

from wearcast.app.cli import main
from wearcast.app.web.pages import create_app
from wearcast.app.web.uploads import Workspaces
from wearcast.core.options import Job


@dataclass
class Ran:
    code: int
    out: str
    err: str


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, stdin=""):
        monkeypatch.setattr(sys, "argv", shlex.split(line))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        return Ran(main(), *capsys.readouterr())

    return run


@pytest.fixture
def walls():
    """Two walls that thin at 0.5 and 0.1 a year, as CSV text."""

    def text(names=("fast", "slow"), start=10.0):
        rows = [
            f"{name},{year},{start - rate * year + 0.01 * (-1) ** year:.2f}"
            for name, rate in zip(names, (0.5, 0.1), strict=True)
            for year in range(8)
        ]
        return "\n".join(["asset,time,value", *rows]) + "\n"

    return text


@pytest.fixture
def workspaces(tmp_path):
    return Workspaces(tmp_path)


@pytest.fixture
def client(workspaces):
    return create_app(workspaces).test_client()


@pytest.fixture
def upload(client):
    """Upload text as a file, and give the address of its settings."""

    def post(text, name="walls.csv"):
        return client.post("/uploads", data={"table": (io.BytesIO(text.encode()), name)}).location

    return post


@pytest.fixture
def finished(client):
    """Post a form that starts a run, and give the page that it ends on."""

    def wait(address, form):
        after = client.post(address, data={**form, "run": "yes"}).location
        deadline = time.monotonic() + 180
        while "/runs/" in after and client.get(f"{after}progress").json["state"] == "working":
            assert time.monotonic() < deadline
        return client.get(after, follow_redirects=True)

    return wait


@pytest.fixture
def server(tmp_path, monkeypatch):
    """`wearcast serve` on a free loopback port: its process, address and temporary folder."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    with monkeypatch.context() as patch:
        patch.setenv("TMPDIR", str(scratch))
        words = [sys.executable, "-m", "wearcast", "serve", "--port", "0"]
        process = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
    with process:
        try:
            yield process, re.search(r"http\S+", process.stdout.readline())[0], scratch
        finally:
            process.terminate()


@pytest.fixture
def held(monkeypatch):
    """Keeps runs at their start until it is set, so that a test can see them under way."""
    gate, run = threading.Event(), Job.run

    def waiting(job, inputs, options, progress):
        while not gate.wait(0.01):
            progress("Forecasting", 1, 4)
        return run(job, inputs, options, progress)

    monkeypatch.setattr(Job, "run", waiting)
    yield gate
    gate.set()
