"""A result in the terminal, as lines of plain text with a style for each.

The lines are laid out here. Rich's tables would add about 0.1 s to every command, most of it in
drawing 25 rows, so rich only measures letters and gives a real terminal its colours.
"""

import shutil
import sys
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len, chop_cells

from wearcast.report.escaping import plain
from wearcast.report.parts import Column, Document, ReportTable, describe
from wearcast.report.remarks import assumed, problems, varied
from wearcast.tables.questions import counted

if TYPE_CHECKING:
    from rich.console import Console

Line = tuple[str, str]  # The text, and its style as rich names it.

_COLOURS = {"alarm": "red", "warning": "yellow"}
_ROWS = 25  # The most that a table prints.
_GAP, _NARROWEST, _WIDEST = 2, 6, 28  # Between columns, and of a column of text, in letters.


def show(result: Any, console: "Console | None" = None) -> None:
    """Print the answer, the most urgent rows, the track record, the notes and the assumptions."""
    from rich.console import Console
    from rich.text import Text

    console = console or Console()
    lines = (Text(text, style) for text, style in _lines(describe(result), console.width))
    console.print(Text("\n").join(lines), soft_wrap=True)


def terminal_text(result: Any) -> str:
    """What `show` would print, with colours only if standard output is a terminal."""
    if not sys.stdout.isatty():
        width = shutil.get_terminal_size().columns
        return "\n".join(text for text, _ in _lines(describe(result), width))
    from rich.console import Console

    console = Console()
    if console.legacy_windows:  # It would print the codes for colours as they are.
        console = Console(color_system=None)
    with console.capture() as captured:
        show(result, console)
    return captured.get().rstrip("\n")


def _lines(document: Document, width: int) -> Iterator[Line]:
    for place, sentence in enumerate(document.headline):
        style = "" if place else f"bold {_COLOURS.get(document.gravity, '')}".strip()
        yield from _paragraph(sentence, width, style)
    for label, step in document.steps.items():
        yield from _paragraph(f"{label}: {step}", width, "bold")
    for section in document.sections:
        if section.brief:
            yield from _heading(section.title, width)
            for part in section.parts:
                if isinstance(part, ReportTable):
                    yield from _table(part, width)
                elif isinstance(part, str):
                    yield from _paragraph(part, width)
    notes = problems(document.notes)
    yield from _list("Notes", varied(notes, document.printed_notes), width)
    yield from _rest(len(notes) - document.printed_notes, "note", width)
    facts = [f"{name}: {document.facts[name]}" for name in document.printed_facts]
    yield from _list("Assumed", [*assumed(document.notes), *facts], width)


def _wrapped(text: str, width: int) -> list[str]:
    """Lines broken at spaces, or within a word that is too long. A Chinese letter counts twice."""
    if cell_len(text) <= width:
        return [text]
    lines: list[str] = []
    for word in text.split():
        if lines and cell_len(lines[-1]) + 1 + cell_len(word) <= width:
            lines[-1] += f" {word}"
        else:
            lines += chop_cells(word, max(width, 2))
    return lines


def _paragraph(text: object, width: int, style: str = "") -> list[Line]:
    return [(line, style) for line in _wrapped(plain(text), width)]


def _heading(title: str, width: int) -> list[Line]:
    return [("", ""), *_paragraph(title, width, "bold")]


def _table(table: ReportTable, width: int) -> Iterator[Line]:
    cells = {column: column.cells(_ROWS) for column in table.columns}
    widths = _fitted(cells, width)
    labels = [_wrapped(plain(column.label), size) for column, size in widths.items()]
    height = max(map(len, labels))
    yield from _row([[""] * (height - len(own)) + own for own in labels], widths, "bold")
    yield "─" * (sum(widths.values()) + _GAP * (len(widths) - 1)), ""
    for place, gravity in enumerate(table.gravities[:_ROWS]):
        row = [_wrapped(cells[column][place], size) for column, size in widths.items()]
        yield from _row(row, widths, _COLOURS.get(gravity, ""))
    yield from _rest(len(table) - _ROWS, table.noun, width)


def _row(cells: list[list[str]], widths: dict[Column, int], style: str) -> Iterator[Line]:
    for texts in zip_longest(*cells, fillvalue=""):
        padded = []
        for text, (column, size) in zip(texts, widths.items(), strict=True):
            room = " " * (size - cell_len(text))
            padded.append(room + text if column.numeric else text + room)
        yield (" " * _GAP).join(padded).rstrip(), style


def _fitted(cells: dict[Column, list[str]], width: int) -> dict[Column, int]:
    """The columns that fit, and their widths. Spare columns go first; then the widest text
    wraps. Figures are never cut. Any room left over unwraps the headers."""
    wanted = {
        column: max(map(cell_len, ["-", *texts, *column.label.split()]))
        for column, texts in cells.items()
    }
    room = width + _GAP

    def needed(most: int) -> int:
        return sum(min(size, most) + _GAP for size in wanted.values())

    for column in reversed(cells):
        if column.spare and needed(_WIDEST) > room:
            del wanted[column]
    wrapping = [column for column in wanted if not column.numeric]
    while wrapping and needed(width) > room:
        widest = max(wrapping, key=wanted.__getitem__)
        if wanted[widest] <= _NARROWEST:
            break
        wanted[widest] = min(wanted[widest], width) - 1
    for column in sorted(wanted, key=lambda column: len(column.label) - wanted[column]):
        if 0 < (more := cell_len(column.label) - wanted[column]) <= room - needed(width):
            wanted[column] += more
    return wanted


def _list(title: str, items: Sequence[object], width: int) -> Iterator[Line]:
    if items:
        yield from _heading(title, width)
    for item in items:
        for place, line in enumerate(_wrapped(plain(item), width - 2)):
            yield f"{' ' if place else '-'} {line}", ""


def _rest(count: int, noun: str, width: int) -> list[Line]:
    said = f"... and {counted(count, f'more {noun}')}; the report and the exports have all."
    return _paragraph(said, width, "dim") if count > 0 else []
