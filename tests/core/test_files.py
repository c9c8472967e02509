import itertools
import os
from unittest.mock import Mock

import pytest

from wearcast.core.errors import InputError
from wearcast.core.files import write_whole
from wearcast.tables.reader import load


def test_an_input_is_never_overwritten(tmp_path):
    readings = tmp_path / "results.csv"
    readings.write_text("mine")
    with pytest.raises(InputError, match="is an input"):
        write_whole({tmp_path / "report.html": b"page", readings: b"results"}, [readings])
    assert [path.name for path in tmp_path.iterdir()] == ["results.csv"]
    assert readings.read_text() == "mine"


def test_a_failure_leaves_earlier_outputs_as_they_were(tmp_path):
    first, obstacle = tmp_path / "first", tmp_path / "obstacle"
    write_whole({first: b"old", obstacle: b""})
    with pytest.raises(InputError, match="Cannot write"):
        write_whole({first: b"new", obstacle / "second": b"new"})
    assert first.read_bytes() == b"old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["first", "obstacle"]


def test_an_input_without_a_path_is_known_by_its_bytes(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("time,value\n" + "".join(f"{i},{10 - i / 10}\n" for i in range(6)))
    with path.open("rb") as piped:
        source = load(piped).source
    with pytest.raises(InputError, match="is an input"):
        write_whole({path: b"results"}, [source])
    write_whole({tmp_path / "out.csv": b"first"}, [source])
    write_whole({tmp_path / "out.csv": b"second"}, [source])


@pytest.mark.parametrize("other", ["a.json", "A.JSON", "sub/../a.json"])
def test_two_outputs_cannot_share_a_file(tmp_path, other):
    with pytest.raises(InputError, match="Two outputs"):
        write_whole([(tmp_path / "a.json", b"results"), (tmp_path / other, b"model")])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("failing", range(5))
def test_whichever_move_is_refused_no_file_changes(tmp_path, monkeypatch, failing):
    """Windows refuses to move a file that is open in Excel."""
    write_whole({tmp_path / "a": b"old", tmp_path / "c": b"old"})
    moves, replace = itertools.count(), os.replace

    def locked(source, target):
        if next(moves) == failing:
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", locked)
    with pytest.raises(InputError, match="No file was changed"):
        write_whole({tmp_path / name: b"new" for name in "abc"})
    assert {p.name: p.read_bytes() for p in tmp_path.iterdir()} == {"a": b"old", "c": b"old"}


def test_a_full_disk_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", Mock(side_effect=[None, OSError(28, "No space left")]))
    with pytest.raises(InputError, match="No space left"):
        write_whole({tmp_path / "a": b"new", tmp_path / "b": b"new"})
    assert not list(tmp_path.iterdir())
