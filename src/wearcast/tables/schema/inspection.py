"""How a file was understood, and what is wrong with it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from wearcast.core.display import Displayed
from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.core.options import Readings, picked, with_options
from wearcast.core.register import Accounts, Register
from wearcast.core.source import FILE_STRIDE, Source, cited
from wearcast.tables.cells.text import as_text, blank
from wearcast.tables.formats.sheet import FileForm
from wearcast.tables.options import ReadingOptions
from wearcast.tables.questions import Question
from wearcast.tables.reader import load
from wearcast.tables.schema.gathering import understand
from wearcast.tables.schema.options import TableOptions
from wearcast.tables.table import Table

_PREVIEW_ROWS = 8
_PROBLEMS_SHOWN = 200
_NOT_PROBLEMS = ("assumed", "unused")  # Kinds of note.


@dataclass(frozen=True)
class InspectedColumn:
    """`kind` is numbers, dates, durations, text or empty; `style` is how its cells are written."""

    name: str
    kind: str
    unit: str
    style: str
    role: str
    blanks: int


@dataclass(frozen=True)
class Inspection(Displayed):
    """What `gather` makes of a file.

    `question` is what stops it, if anything: `option` would settle that, perhaps with one of
    `choices`. `layout`, `roles`, `assets` and `readings` are then empty. `preview` has the first
    rows as text, by spreadsheet row. `problems` lists the first of `problem_count`, in row order.
    """

    source: Source
    sources: tuple[Source, ...]
    form: FileForm
    rows: int
    columns: tuple[InspectedColumn, ...]
    preview: Mapping[int, tuple[str, ...]]
    layout: str | None
    roles: Mapping[str, str]
    rising: bool | None
    assets: int
    readings: int
    notes: tuple[Note, ...]
    problems: tuple[Note, ...]
    problem_count: int
    question: str | None
    option: str | None
    choices: tuple[str, ...]


@with_options(TableOptions)
def inspect(source: Readings, **options: Any) -> Inspection:
    """Show how a file is understood, and its problems. It raises only if there is no table."""
    stop: InputError | None = None
    try:
        table = load(source, **picked(ReadingOptions, options))
    except Question as question:
        if source == "-" or question.option != "sheet":
            raise
        # The first sheet is shown, together with the question of which one is meant.
        if hasattr(source, "seek"):
            source.seek(0)
        first_sheet = picked(ReadingOptions, options, sheet=question.choices[0])
        table, stop = load(source, **first_sheet), question
    register, layout = Register((), notes=table.notes), None
    try:
        register, layout = understand(table, options)
    except InputError as error:
        stop = stop or error

    first = table.frame.head(_PREVIEW_ROWS).itertuples(index=False)
    problems = [note for note in register.notes if note.kind not in _NOT_PROBLEMS]
    for column in table.kinds:
        problems += cited(table.problems(column), table.sources)
        if (ambiguity := table.ambiguity(column)) and str(ambiguity) != str(stop):
            problems.append(Note("ambiguous", str(ambiguity)))
    return Inspection(
        source=table.source,
        sources=table.sources,
        form=table.form,
        rows=len(table.rows),
        columns=tuple(_inspected_columns(table, register.accounts)),
        preview={
            int(n % FILE_STRIDE): tuple(map(as_text, row))
            for n, row in zip(table.rows, first, strict=False)
            if n // FILE_STRIDE == table.rows[0] // FILE_STRIDE
        },
        layout=layout.kind if layout else None,
        roles=dict(register.columns),
        rising=register.rising,
        assets=len(register.assets),
        readings=sum(len(asset.signal) for asset in register.assets),
        notes=tuple(note for note in register.notes if note.kind in _NOT_PROBLEMS),
        problems=tuple(sorted(problems, key=lambda note: note.row or 0)[:_PROBLEMS_SHOWN]),
        problem_count=len(problems),
        question=str(stop) if stop else None,
        option=stop.option if stop else None,
        choices=stop.choices if isinstance(stop, Question) else (),
    )


def _inspected_columns(table: Table, accounts: Accounts) -> Iterator[InspectedColumn]:
    unused = {column: f"not used: {why}" for column, why in accounts.unused.items()}
    roles = {**unused, **accounts.used}
    for name, kind in table.kinds.items():
        unit, style = table.units.get(name, ""), table.styles.get(name, "")
        blanks = int(blank(table.frame[name]).sum())
        yield InspectedColumn(name, kind, unit, style, roles.get(name, ""), blanks)
