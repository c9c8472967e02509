import json
from pathlib import Path

import pytest

from wearcast.app.examples import EXAMPLES

QUICKER = dict.fromkeys(("weathering", "thickness", "fouling"), "--method drift")
QUICKER["rig"] = "--train 60"


def test_with_no_name_it_lists_them(command):
    listing = command("wearcast example").out
    assert all(name in listing for name in EXAMPLES)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_command_that_it_prints_runs(command, name):
    said = command(f"wearcast example {name} --out 'my files'").out
    assert "simulated" in said
    (line,) = (line for line in said.splitlines() if line.startswith("  wearcast"))
    ran = command(f"{line} --json {QUICKER.get(name, '')}")
    assert ran.code == 0, ran.err
    assert json.loads(ran.out)["assets"]


@pytest.mark.parametrize("name", ["lasers", "thickness"])
def test_a_changed_file_is_kept_unless_forced(command, name):
    assert command(f"wearcast example {name}").code == 0
    assert command(f"wearcast example {name}").code == 0
    (path,) = Path().iterdir()
    path.write_bytes(b"mine")
    assert command(f"wearcast example {name}").code == 2
    assert path.read_bytes() == b"mine"
    assert command(f"wearcast example {name} --force").code == 0
    assert path.read_bytes() != b"mine"
