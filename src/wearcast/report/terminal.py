"""A result in the terminal. All text goes in as `Text`, so none of it is read as markup."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from wearcast.report.escaping import plain
from wearcast.report.parts import Column, Document, ReportTable, describe
from wearcast.report.remarks import assumed, problems, varied
from wearcast.report.text import counted

_COLOURS = {"alarm": "red", "warning": "yellow"}
_ROWS = 25  # The most that a table prints.
_GAP, _NARROWEST, _WIDEST = 2, 6, 28  # Between columns, and of a column of text, in letters.


def show(result: Any, console: Console | None = None) -> None:
    """Print the answer, the most urgent rows, the track record, the notes and the assumptions."""
    console = console or Console()
    for block in _blocks(describe(result), console.width):
        console.print(block)


def _blocks(document: Document, width: int) -> Iterator[RenderableType]:
    for place, sentence in enumerate(document.headline):
        yield Text(plain(sentence), "" if place else f"bold {_COLOURS.get(document.gravity, '')}")
    if document.highlights:
        yield Text(
            plain(" | ".join(f"{name}: {value}" for name, value in document.highlights.items())),
            "dim",
        )
    for label, step in document.steps.items():
        yield Text.assemble((f"{label}: ", "bold"), plain(step))
    for section in document.sections:
        if section.brief:
            yield _heading(section.title)
            for part in section.parts:
                if isinstance(part, ReportTable):
                    yield from _table(part, width)
                elif isinstance(part, str):
                    yield Text(plain(part))
    notes = problems(document.notes)
    yield from _list("Notes", varied(notes, document.printed_notes))
    yield from _rest(len(notes) - document.printed_notes, "note")
    facts = [f"{name}: {document.facts[name]}" for name in document.printed_facts]
    yield from _list("Assumed", [*assumed(document.notes), *facts])


def _heading(title: str) -> Text:
    return Text.assemble("\n", (plain(title), "bold"))


def _table(table: ReportTable, width: int) -> Iterator[RenderableType]:
    cells = {column: column.cells(_ROWS) for column in table.columns}
    widths = _fitted(cells, width)
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, size in widths.items():
        side: Any = "right" if column.numeric else "left"
        grid.add_column(Text(plain(column.label)), justify=side, overflow="fold", width=size)
    gravities = table.gravities
    for place, row in enumerate(zip(*(cells[column] for column in widths), strict=True)):
        grid.add_row(*map(Text, row), style=_COLOURS.get(gravities[place]))
    yield grid
    yield from _rest(len(table) - _ROWS, table.noun)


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


def _list(title: str, items: Sequence[object]) -> Iterator[RenderableType]:
    if items:
        yield _heading(title)
        grid = Grid.grid("", padding=(0, 1))
        grid.add_column(overflow="fold")
        for item in items:
            grid.add_row("-", Text(plain(item)))
        yield grid


def _rest(count: int, noun: str) -> Iterator[Text]:
    if count > 0:
        yield Text(
            f"... and {counted(count, f'more {noun}')}; the report and the exports have all.", "dim"
        )
