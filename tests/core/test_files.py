import pytest

from wearcast.core.errors import InputError
from wearcast.core.files import write_whole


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
