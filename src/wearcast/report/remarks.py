"""A result's notes and provenance, sorted for reading."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count

import pandas as pd

from wearcast.core.notes import Note
from wearcast.core.options import respell_options
from wearcast.core.version import __version__
from wearcast.report.parts import Column, Document, ReportTable
from wearcast.report.text import exact, words
from wearcast.tables.questions import counted

# Kinds of note that cast doubt on the input, and what page one says of them.
_DOUBTS = {
    "conflict": "two values were given for one reading",
    "new_name": "a new name is close to a known one",
    "order": "time starts again",
}
_FIRST = (
    "excursion",
    "remeasure",
    "speed_up",
    "burst",
    "moving_away",
    *_DOUBTS,
    "reset",
    "set_aside",
)
_KIND_WORDS = {
    "remeasure": "measure again",
    "speed_up": "sped up",
    "set_aside": "outlier",
    "excursion": "was past limit",
    "burst": "spell of fast wear",
    "worst_point": "worst point used",
    "reset": "renewed",
    "borrowed": "one reading",
    "unmeasured": "not read since renewal",
    "unlike": "simpler method",
    "extrapolated": "new conditions",
    "fallback": "simpler method",
}


def assumed(notes: Sequence[Note]) -> list[Note]:
    """The guesses about the input as a whole."""
    return [note for note in notes if _is_assumption(note)]


def problems(notes: Sequence[Note]) -> list[Note]:
    """The other notes, those that call for action first."""
    rank = {kind: place for place, kind in enumerate(_FIRST)}
    others = [note for note in notes if not _is_assumption(note)]
    return sorted(others, key=lambda note: rank.get(note.kind, len(rank)))


def doubts(notes: Sequence[Note]) -> list[str]:
    """A sentence for page one, if the input may not mean what it was taken to mean."""
    counts = Counter(note.kind for note in notes)
    found = [
        f"{said} ({counted(counts[kind], 'note')})"
        for kind, said in _DOUBTS.items()
        if counts[kind]
    ]
    return [f"Check the data: {'; '.join(found)}."] if found else []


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


def notes_table(notes: Sequence[Note]) -> ReportTable:
    """The notes for people to read, without the columns that none of them fills."""
    frame = notes_frame(notes)
    columns = [
        Column("Asset", frame["asset"], exact),
        Column("Row", frame["row"], numeric=True),
        Column("Kind", frame["kind"], kind_in_words),
        Column("Note", frame["message"], message_in_words),
    ]
    return ReportTable([one for one in columns if not notes or one.values.notna().any()], "note")


def message_in_words(note: object) -> str:
    """A note for a reader who ran no program: `as_of` becomes "as of"."""
    return respell_options(
        str(note), lambda name, value: f'"{words(name)}{f": {value}" if value else ""}"'
    )


def kind_in_words(kind: str) -> str:
    return _KIND_WORDS.get(kind) or words(kind)


@lru_cache(maxsize=256)
def flags_in_words(flags: str) -> str:
    """A table's "flags" cell, which lists kinds of note."""
    return ", ".join(map(kind_in_words, flags.split(", ")))


def provenance(document: Document, command: str | None) -> list[tuple[str, str]]:
    """What it takes to repeat the run."""
    inputs = [
        ("Input", f"{source.name}, SHA-256 {source.digest}" if source.digest else source.name)
        for source in document.sources
    ]
    version = ("Version", f"wearcast {__version__}")
    return [*dict.fromkeys(inputs), version, *([("Command", command)] if command else [])]
