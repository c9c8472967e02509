"""A result in the terminal, as lines of plain text with a style for each.

The lines are laid out here. Rich's tables would add about 0.1 s to every command, most of it in
drawing 25 rows, so rich only measures letters and gives a real terminal its colours.
"""

import shutil
import sys
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from rich.cells import cell_len, chop_cells

from wearcast.report.escaping import plain
from wearcast.report.notes import assumptions, problems, sample_of_kinds
from wearcast.report.parts import Column, Document, ReportTable, describe
from wearcast.tables.questions import counted

Line = tuple[str, str]  # The text, and its style as rich names it.

_COLOURS = {"alarm": "red", "warning": "yellow"}
_MOST_ROWS = 25
_GAP = 2  # Spaces between columns.
_NARROWEST = 6  # No column of text is wrapped to fewer letters.
_WIDEST = 28  # A wider column wraps before any spare one is dropped.


def terminal_text(result: Any) -> str:
    """The answer, the most urgent rows, the notes and the assumptions, ready to print. It has
    colours only if standard output is a terminal."""
    document = describe(result)
    if not sys.stdout.isatty():
        return "\n".join(text for text, _ in _lines(document, shutil.get_terminal_size().columns))
    from rich.console import Console
    from rich.text import Text

    console = Console()
    if console.legacy_windows:  # It would print the codes for colours as they are.
        console = Console(color_system=None)
    lines = (Text(text, style) for text, style in _lines(document, console.width))
    with console.capture() as captured:
        console.print(Text("\n").join(lines), soft_wrap=True)
    return captured.get().rstrip("\n")


def _lines(document: Document, width: int) -> Iterator[Line]:
    main_style = f"bold {_COLOURS.get(document.gravity, '')}".strip()
    for place, sentence in enumerate(document.headline):
        yield from _paragraph(sentence, width, "" if place else main_style)
    for label, step in document.steps.items():
        yield from _paragraph(f"{label}: {step}", width, "bold")
    for section in (section for section in document.sections if section.brief):
        yield from _heading(section.title, width)
        for part in section.parts:
            if isinstance(part, ReportTable):
                yield from _table(part, width)
            elif isinstance(part, str):
                yield from _paragraph(part, width)
    notes = problems(document.notes)
    yield from _bullets("Notes", sample_of_kinds(notes, document.printed_notes), width)
    yield from _omitted(len(notes) - document.printed_notes, "note", width)
    facts = [f"{name}: {document.facts[name]}" for name in document.printed_facts]
    yield from _bullets("Assumed", [*assumptions(document.notes), *facts], width)


def _wrapped(text: str, width: int) -> list[str]:
    """Lines broken at spaces, or within a word that is too long. A Chinese letter counts twice,
    which `textwrap` does not allow for."""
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


def _bullets(title: str, items: Sequence[object], width: int) -> Iterator[Line]:
    if items:
        yield from _heading(title, width)
    for item in items:
        for place, line in enumerate(_wrapped(plain(item), width - 2)):
            yield f"{' ' if place else '-'} {line}", ""


def _omitted(count: int, noun: str, width: int) -> list[Line]:
    text = f"... and {counted(count, f'more {noun}')}; the report and the exports have all."
    return _paragraph(text, width, "dim") if count > 0 else []


def _table(table: ReportTable, width: int) -> Iterator[Line]:
    cells = {column: column.cells(_MOST_ROWS) for column in table.columns}
    widths = _column_widths(cells, width)
    labels = [_wrapped(plain(column.label), size) for column, size in widths.items()]
    height = max(map(len, labels))
    yield from _row([[""] * (height - len(label)) + label for label in labels], widths, "bold")
    yield "─" * (sum(widths.values()) + _GAP * (len(widths) - 1)), ""
    for place, gravity in enumerate(table.gravities[:_MOST_ROWS]):
        row = [_wrapped(cells[column][place], size) for column, size in widths.items()]
        yield from _row(row, widths, _COLOURS.get(gravity, ""))
    yield from _omitted(len(table) - _MOST_ROWS, table.noun, width)


def _row(cells: list[list[str]], widths: dict[Column, int], style: str) -> Iterator[Line]:
    """One row of a table, whose cells may each have several lines."""
    for texts in zip_longest(*cells, fillvalue=""):
        padded = []
        for text, (column, size) in zip(texts, widths.items(), strict=True):
            padding = " " * (size - cell_len(text))
            padded.append(padding + text if column.numeric else text + padding)
        yield (" " * _GAP).join(padded).rstrip(), style


def _column_widths(cells: dict[Column, list[str]], width: int) -> dict[Column, int]:
    """The columns that fit in a line, and their widths. Figures are never cut."""
    widths = {
        column: max(map(cell_len, ["-", *texts, *column.label.split()]))
        for column, texts in cells.items()
    }

    def slack(widest: int = width) -> int:
        """The room left in the line, if no column is wider than this."""
        return width + _GAP - sum(min(size, widest) + _GAP for size in widths.values())

    # First drop spare columns, from the right.
    for column in reversed(cells):
        if column.spare and slack(_WIDEST) < 0:
            del widths[column]
    # Then wrap the widest text.
    texts = [column for column in widths if not column.numeric]
    while texts and slack() < 0:
        widest = max(texts, key=widths.__getitem__)
        if widths[widest] <= _NARROWEST:
            break
        widths[widest] = min(widths[widest], width) - 1
    # Any room left over puts headers on one line, those that need the least first.
    for column in sorted(widths, key=lambda column: len(column.label) - widths[column]):
        if 0 < (extra := cell_len(column.label) - widths[column]) <= slack():
            widths[column] += extra
    return widths
