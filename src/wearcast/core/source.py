"""Where a result's input came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wearcast.core.notes import Note

# In a table joined from several files, row r of the k-th file is numbered k * FILE_STRIDE + r,
# counting files from 1. One integer thus says where a reading came from.
FILE_STRIDE = 10**8


@dataclass(frozen=True)
class Source:
    """`name` is what messages call the input; `digest` is the SHA-256 of a file's bytes."""

    name: str = "the table"
    path: Path | None = None
    digest: str = ""


def locate(row: int, sources: Sequence[Source]) -> tuple[str, int]:
    """The name of the file that a row came from, and its number in that file."""
    file, row_in_file = divmod(int(row), FILE_STRIDE)
    return sources[max(file - 1, 0)].name, row_in_file


def cited(notes: Iterable[Note], sources: Sequence[Source]) -> list[Note]:
    """The notes, with each row of a joined table given as a file and a row in that file."""
    found = []
    for note in notes:
        if note.row is None or note.row < FILE_STRIDE:
            found.append(note)
        else:
            name, row = locate(note.row, sources)
            found.append(replace(note, message=f"In {name}: {note.message}", row=row))
    return found
