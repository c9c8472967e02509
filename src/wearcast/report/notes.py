"""A result's notes, sorted and worded for reading, and the record of how it was made."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import pandas as pd

from wearcast.core.notes import Note
from wearcast.core.options import respell_options
from wearcast.core.version import __version__
from wearcast.report.parts import Column, Document, ReportTable
from wearcast.report.text import in_words
from wearcast.tables.questions import counted

# Kinds of note that call the input into question, and what the headline says of them.
_DATA_CAUTIONS = {
    "conflict": "two values were given for one reading",
    "new_name": "a new name is close to a known one",
    "order": "time starts again",
}
_CALLS_FOR_ACTION = ("unrefuted", "excursion", "remeasure", "speed_up", "burst", "moving_away")
_ORDER = (*_CALLS_FOR_ACTION, *_DATA_CAUTIONS, "reset", "set_aside")  # Other kinds follow these.
_KIND_WORDS = {
    "remeasure": "measure again",
    "speed_up": "sped up",
    "set_aside": "outlier",
    "unrefuted": "left out but counted",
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


def assumptions(notes: Sequence[Note]) -> list[Note]:
    """The guesses about the input as a whole."""
    return [note for note in notes if _is_assumption(note)]


def problems(notes: Sequence[Note]) -> list[Note]:
    """The other notes, those that call for action first."""
    rank = {kind: place for place, kind in enumerate(_ORDER)}
    others = [note for note in notes if not _is_assumption(note)]
    return sorted(others, key=lambda note: rank.get(note.kind, len(rank)))


def _is_assumption(note: Note) -> bool:
    return note.kind == "assumed" and note.asset is None


def data_cautions(notes: Sequence[Note]) -> list[str]:
    """A sentence for the headline, if the input may not mean what it was taken to mean."""
    counts = Counter(note.kind for note in notes)
    found = [
        f"{caution} ({counted(counts[kind], 'note')})"
        for kind, caution in _DATA_CAUTIONS.items()
        if counts[kind]
    ]
    return [f"Check the data: {'; '.join(found)}."] if found else []


def sample_of_kinds(notes: Sequence[Note], most: int) -> list[Note]:
    """At most so many notes, taken from each kind in turn so that no kind hides another."""
    seen, turns = Counter[str](), []
    for note in notes:
        seen[note.kind] += 1
        turns.append(seen[note.kind])
    chosen = sorted(range(len(notes)), key=turns.__getitem__)[:most]
    return [notes[place] for place in sorted(chosen)]


def notes_frame(notes: Sequence[Note]) -> pd.DataFrame:
    """The notes for the exports."""
    rows = [(note.kind, note.asset, note.row, note.message) for note in notes]
    return pd.DataFrame(rows, columns=["kind", "asset", "row", "message"], dtype=object)


def notes_table(notes: Sequence[Note]) -> ReportTable:
    """The notes for people to read, without the columns that none of them fills."""
    rows = notes_frame(notes).dropna(axis="columns", how="all")
    columns = [
        Column("Asset", rows.get("asset")),
        Column("Row", rows.get("row"), numeric=True),
        Column("Kind", rows["kind"], _kind_in_words),
        Column("Note", rows["message"], message_in_words),
    ]
    return ReportTable(columns, "note")


def flags_column(rows: pd.DataFrame) -> Column:
    """The kinds of note that each asset of a result's table has, unless none has any."""
    flags = rows["flags"] if rows["flags"].ne("").any() else None
    return Column("Notes", flags, _flags_in_words, spare=True)


def message_in_words(note: object) -> str:
    """A note for a reader who ran no program: `as_of` becomes "as of"."""

    def spell(option: str, value: str | None) -> str:
        return f'"{in_words(option)}: {value}"' if value else f'"{in_words(option)}"'

    return respell_options(str(note), spell)


def _kind_in_words(kind: str) -> str:
    return _KIND_WORDS.get(kind) or in_words(kind)


@lru_cache(maxsize=256)
def _flags_in_words(flags: str) -> str:
    return ", ".join(map(_kind_in_words, flags.split(", ")))


def provenance(document: Document, command: str | None) -> list[tuple[str, str]]:
    """What it takes to repeat the run: the inputs, the version and the command."""
    inputs = [
        ("Input", f"{source.name}, SHA-256 {source.digest}" if source.digest else source.name)
        for source in document.sources
    ]
    version = ("Version", f"wearcast {__version__}")
    return [*dict.fromkeys(inputs), version, *([("Command", command)] if command else [])]
