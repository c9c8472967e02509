import os
import subprocess
import sys
from unittest import mock

import pytest
from rich.cells import cell_len
from rich.text import Text

import wearcast
from wearcast.core.notes import Note
from wearcast.report.notes import problems, sample_of_kinds
from wearcast.report.terminal import terminal_text


def printed(result, width=80):
    with mock.patch.dict(os.environ, COLUMNS=str(width)):
        return terminal_text(result)


def test_a_real_terminal_gets_the_same_text_in_colour(assessed, monkeypatch):
    uncoloured = printed(assessed, 140)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    coloured = printed(assessed, 140)
    assert coloured.startswith("\x1b[1;31m") and Text.from_ansi(coloured).plain == uncoloured


def test_every_kind_fits_80_columns_with_nothing_cut(any_result):
    text = printed(any_result)
    assert 40 < max(map(cell_len, text.splitlines())) <= 80
    assert "…" not in text


def test_names_are_neither_markup_nor_escape_codes(assessed):
    text = printed(assessed, 140)
    assert "[red]x[/red]" in text and "\\x1b[31mesc\\x07\\x9b" in text
    assert not set("\x1b\x07\x9b") & set(text)


def test_the_answer_comes_first_then_rows_track_record_and_notes(assessed):
    text = printed(assessed, 140)
    pieces = ["is past its limit", "Do first", "The fleet", "Track record", "row 13", "Assumed"]
    places = [text.index(piece) for piece in pieces]
    assert places == sorted(places)


def test_dates_stay_whole_beside_long_names(walls):
    result = wearcast.assess(walls(["x" * 90, "y" * 90]), below=2, method="drift")
    text = printed(result)
    for dates in result.table[["date_low", "date_median", "date_high"]].itertuples(index=False):
        assert "  ".join(f"{date:%Y-%m-%d}" for date in dates) in text


def test_a_long_table_is_cut_with_a_count(walls):
    result = wearcast.assess(walls([f"W{n}" for n in range(40)], 3), below=6, method="drift")
    assert "and 15 more assets" in printed(result)


def test_a_job_prints_its_rules(result_of):
    text = printed(result_of("thickness"), 400)
    assert all(fact in text for fact in result_of("thickness").facts.values())


def test_one_kind_of_note_does_not_hide_the_others():
    notes = [
        *(Note("reset", str(n)) for n in range(50)),
        Note("blank", "b"),
        Note("remeasure", "r"),
    ]
    assert [note.message for note in sample_of_kinds(problems(notes), 4)] == ["r", "0", "1", "b"]


def test_a_left_out_reading_that_counts_leads_the_notes():
    notes = [Note("set_aside", "s"), Note("remeasure", "r"), Note("unrefuted", "u")]
    assert [note.message for note in problems(notes)] == ["u", "r", "s"]


def test_anything_else_is_refused_by_name():
    with pytest.raises(TypeError, match="got dict"):
        terminal_text({})


def test_printing_an_assessment_loads_nothing_heavy():
    code = (
        "import sys, wearcast.report.terminal, wearcast.report.exports, "
        "wearcast.report.kinds.assessment.document; print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = {"matplotlib", "jinja2", "xlsxwriter", "sklearn", "wearcast.jobs", "wearcast.studies"}
    assert not heavy & set(loaded.stdout.split())
