"""Windows, by mocks."""

import io
import sys

import pytest
import rich.console

import wearcast
from wearcast.app.running import printed
from wearcast.app.spelling import shell_line


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("old", [True, False])
def test_only_a_console_that_knows_colours_gets_their_codes(monkeypatch, walls, old):
    result = wearcast.assess(io.StringIO(walls()), below=7, method="drift")
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(rich.console, "WINDOWS", old)
    monkeypatch.setattr(sys, "stdout", Terminal())
    text = printed(result, False)
    assert "fast" in text
    assert ("\x1b[" in text) is not old


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        (r"C:\data\register.xlsx", r"C:\data\register.xlsx"),
        ("Wall (mm)", '"Wall (mm)"'),
        ("R&D.csv", '"R&D.csv"'),
        ("a,b", '"a,b"'),
        ("O'Neil", '"O\'Neil"'),
        ('8" line', '"8"" line"'),
        ("my results\\", '"my results\\\\"'),
        ("", '""'),
    ],
)
def test_commands_are_quoted_for_cmd_and_powershell(monkeypatch, word, typed):
    monkeypatch.setattr(sys, "platform", "win32")
    assert shell_line(["wearcast", word]) == f"wearcast {typed}"
