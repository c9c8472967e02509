"""A result's notes and provenance, sorted for reading."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

import pandas as pd

import wearcast
from wearcast.core.notes import Note
from wearcast.report.parts import Document

_FIRST = ("remeasure", "speed_up", "reset", "set_aside")


def assumed(notes: Sequence[Note]) -> list[Note]:
    """The guesses about the input as a whole."""
    return [note for note in notes if _is_assumption(note)]


def problems(notes: Sequence[Note]) -> list[Note]:
    """The other notes, those that call for action first."""
    rank = {kind: place for place, kind in enumerate(_FIRST)}
    others = [note for note in notes if not _is_assumption(note)]
    return sorted(others, key=lambda note: rank.get(note.kind, len(rank)))


def varied(notes: Sequence[Note], most: int) -> list[Note]:
    """So many of the notes, taken from each kind in turn so that no kind hides another."""
    turns = defaultdict[str, Iterator[int]](count)
    order = sorted((next(turns[note.kind]), place) for place, note in enumerate(notes))
    return [notes[place] for place in sorted(place for _, place in order[:most])]


def _is_assumption(note: Note) -> bool:
    return note.kind == "assumed" and note.asset is None


def notes_frame(notes: Sequence[Note]) -> pd.DataFrame:
    rows = [(note.kind, note.asset, note.row, note.message) for note in notes]
    return pd.DataFrame(rows, columns=["kind", "asset", "row", "message"], dtype=object)


def provenance(document: Document, command: str | None) -> list[tuple[str, str]]:
    """What it takes to repeat the run."""
    inputs = [
        ("Input", f"{source.name}, SHA-256 {source.digest}" if source.digest else source.name)
        for source in document.sources
    ]
    version = ("Version", f"wearcast {wearcast.__version__}")
    return [*dict.fromkeys(inputs), version, *([("Command", command)] if command else [])]
