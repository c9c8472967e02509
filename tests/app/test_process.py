"""What only a real process or terminal shows: imports, pipes, signals and the progress bar."""

import ctypes
import io
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from wearcast.app import console
from wearcast.app.interrupts import reliable_interrupts
from wearcast.core.numerics.compiled import compiled

WEARCAST = [sys.executable, "-m", "wearcast"]


def imported(*words, stdin=""):
    script = "import sys; from wearcast.app.cli import main; main(); print(*sys.modules)"
    ran = subprocess.run(
        [sys.executable, "-c", script, *words], input=stdin, capture_output=True, text=True
    )
    assert "Error" not in ran.stderr
    return set(ran.stdout.splitlines()[-1].split())


@pytest.mark.parametrize("words", [["--help"], ["thickness", "--help"]])
def test_help_loads_nothing_heavy(words):
    assert not imported(*words) & {"numpy", "pandas", "numba", "flask"}


def test_a_small_file_loads_only_what_it_needs(walls):
    heavy = {"sklearn", "matplotlib", "scipy", "numba", "flask", "statsmodels", "joblib", "jinja2"}
    assert not imported("assess", "-", "--below", "5", stdin=walls()) & heavy


@pytest.mark.parametrize("words", [["example"], ["--help"]])
def test_a_closed_pipe_is_quiet(words):
    reading, writing = os.pipe()
    os.close(reading)
    ran = subprocess.run([*WEARCAST, *words], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert ran.stderr == b""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_one_message():
    with Path("/dev/full").open("w") as full:
        ran = subprocess.run([*WEARCAST, "--help"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert ran.returncode == 2
    assert ran.stderr == "Error: Cannot write to standard output: No space left on device.\n"


def test_stopping_the_server_deletes_its_uploads(server):
    process, address, scratch = server
    assert address.startswith("http://127.0.0.1:")
    with build_opener(ProxyHandler({})).open(f"{address}examples", b"example=lasers") as page:
        assert b"lasers.csv" in page.read()
    assert any(path.is_file() for path in scratch.rglob("*"))
    process.terminate()
    assert process.wait(20) == 0
    assert not list(scratch.rglob("*"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_leaves_nothing(tmp_path):
    rows = "".join(f"{a},{t},{t + a % 7}\n" for a in range(5000) for t in range(20))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*WEARCAST, "assess", "-", "--out", tmp_path], **pipes) as process:
        process.stdin.write(f"asset,time,value\n{rows}".encode())  # Returns once it is being read.
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=20)
    assert (process.returncode, out, err) == (130, b"", b"Stopped.\n")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("then", [lambda: time.sleep(0.1), lambda: 1 / 0])
def test_ctrl_c_inside_a_callback_from_c_still_stops(then):
    @ctypes.CFUNCTYPE(None)
    def callback():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), reliable_interrupts():
        callback()
        then()


def test_compiling_is_announced_once(capsys):
    with console.compiling_notice():
        assert capsys.readouterr().err == ""
        double = compiled(eval("lambda x: 2 * x"))  # Without a file, it is never cached.
        double(1), double(1.0)
    assert capsys.readouterr().err.count("compiling") == 1


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "patience", "drawn"),
    [(Terminal, 0, True), (Terminal, 60, False), (io.StringIO, 0, False)],
)
def test_the_bar_is_for_long_work_on_a_terminal(monkeypatch, stream, patience, drawn):
    screen = stream()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(console, "_BAR_DELAY", patience)
    with console.progress_bar() as progress:
        progress("Forecasting", 1, 4)
        time.sleep(0.2)
    assert ("Forecasting" in screen.getvalue()) is drawn
