"""A document as HTML. Jinja escapes every value, so users' text stays text."""

import base64
import gzip
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from wearcast.report.drawing import svg
from wearcast.report.escaping import html_prose, html_text, plain
from wearcast.report.parts import (
    GRAVITY_WORDS,
    Charts,
    Column,
    Document,
    ReportTable,
    Section,
    describe,
)
from wearcast.report.remarks import assumed, message_in_words, notes_table, problems, provenance
from wearcast.tables.questions import counted

_PAGE_ROWS = 500  # Rows in view at first.
_PLAIN_BYTES = 1_500_000  # A table's rows past this size are packed, for the script to unpack.
_MOST_CHARTS = 10_000
_CHARTS_A_PACK = 50
_POINTS = 1_500_000  # The readings drawn on one page, shared among its assets' charts.
_UPRIGHT_LETTERS = 108  # The widest table that prints on an upright page.
_UNBROKEN, _WRAPPED = 22, 12  # The longest text kept on one line, and the room for longer text.
_NOTEBOOK_ROWS, _NOTEBOOK_CHARTS, _NOTEBOOK_NOTES = 15, 2, 8


@dataclass(frozen=True)
class _Listing:
    """A table's rows as markup: those in view, those out of view, and the packed rest."""

    count: int
    shown: Markup
    waiting: Markup
    packed: Markup


@dataclass(frozen=True)
class _Gallery:
    """Charts as markup: those in view, and packs that hold them all, for the script to unpack.
    `assets` gives each packed chart's asset, by its number."""

    count: int
    shown: Markup
    packs: tuple[Markup, ...] = ()
    assets: str = ""


def page(document: Document, command: str | None = None) -> str:
    """The whole report, needing no other file and no network."""
    galleries = [part for part in document.parts if isinstance(part, Charts) and part.per_asset]
    names = dict.fromkeys(name for one in galleries for name in islice(one.draws, _MOST_CHARTS))
    numbers = {name: number for number, name in enumerate(names)}
    return _render(
        "report.html",
        document=document,
        problems=notes_table(problems(document.notes)),
        assumed=list(map(message_in_words, assumed(document.notes))),
        provenance=provenance(document, command),
        listing=partial(_listing, numbers=numbers),
        gallery=partial(_gallery, numbers=numbers),
    )


def fragment(result: Any) -> str:
    """The short form that a notebook shows. It has no script."""
    document = describe(result)
    return _render(
        "notebook.html",
        document=document,
        notes=[*problems(document.notes), *assumed(document.notes)],
        most_notes=_NOTEBOOK_NOTES,
        listing=partial(_listing, numbers={}, most=_NOTEBOOK_ROWS),
        gallery=partial(_first_charts, most=_NOTEBOOK_CHARTS),
    )


def _render(template: str, **context: Any) -> str:
    return _templates().get_template(template).render(context)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("wearcast.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else plain(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        page_rows=_PAGE_ROWS,
        charts_a_pack=_CHARTS_A_PACK,
        gravity_words=GRAVITY_WORDS,
        counted=counted,
    )
    templates.filters["prose"] = lambda text: Markup(html_prose(text))
    templates.tests.update(
        table=lambda part: isinstance(part, ReportTable),
        charts=lambda part: isinstance(part, Charts),
        wide=_is_wide,
    )
    return templates


def _first_charts(charts: Charts, most: int) -> _Gallery:
    figures = [svg.figure(draw()) for draw in islice(charts.draws.values(), most)]
    return _Gallery(len(figures), Markup("\n".join(figures)))


def _gallery(charts: Charts, numbers: Mapping[Any, int]) -> _Gallery:
    if not charts.per_asset or not charts.draws:
        return _first_charts(charts, charts.most)
    names = list(islice(charts.draws, _MOST_CHARTS))
    points = min(_POINTS // len(names), svg.MOST_POINTS)
    shown: list[str] = []
    packs = []
    for start in range(0, len(names), _CHARTS_A_PACK):
        some = names[start : start + _CHARTS_A_PACK]
        figures = [svg.figure(charts.draws[name](), points) for name in some]
        shown += figures[: charts.most - len(shown)]
        packs.append(_packed(figures))
    assets = " ".join(str(numbers[name]) for name in names)
    return _Gallery(len(names), Markup("\n".join(shown)), tuple(packs), assets)


def _packed(lines: Iterable[str]) -> Markup:
    text = "\n".join(lines).encode()
    return Markup(base64.b64encode(gzip.compress(text, 4, mtime=0)).decode() if text else "")


def _listing(table: ReportTable, numbers: Mapping[Any, int], most: int | None = None) -> _Listing:
    """Rows are joined here, since a template takes ten times as long over a large fleet."""
    most = most or table.most
    first, *others = table.columns
    charts = [numbers.get(name) for name in table.assets[:most]] or [None] * len(table)
    names = [
        _cell(text, first.numeric, chart is not None)
        for text, chart in zip(first.cells(most), charts, strict=False)
    ]
    columns = [[_cell(text, one.numeric) for text in one.cells(most)] for one in others]
    tags = np.broadcast_to(table.tags if len(table.tags) else "", len(table)).tolist()
    starts = map(_row_start, table.gravities, charts, tags)
    rows = list(map("".join, zip(starts, names, *columns, strict=False)))
    fitting = max(_PLAIN_BYTES * len(rows) // max(sum(map(len, rows)), 1), _PAGE_ROWS)
    return _Listing(
        len(rows),
        Markup("\n".join(rows[:_PAGE_ROWS])),
        Markup("".join(rows[_PAGE_ROWS:fitting])),
        _packed(rows[fitting:]),
    )


def _row_start(gravity: str, chart: int | None, tags: str) -> str:
    look = f" class={gravity}" if gravity else ""
    link = "" if chart is None else f" data-asset={chart}"
    return f'<tr{look}{link} data-tags="{html_text(tags)}">' if tags else f"<tr{look}{link}>"


def _cell(text: str, numeric: bool, opens_chart: bool = False) -> str:
    """Figures stand right and short text left, unbroken; long text wraps."""
    wraps = not numeric and len(text) > (_WRAPPED if opens_chart else _UNBROKEN)
    inner = html_prose(text) if wraps else html_text(text)
    inner = f"<a role=button tabindex=0>{inner}</a>" if opens_chart else inner
    return f"<td{'' if numeric else ' class=w' if wraps else ' class=t'}>{inner}"


def _is_wide(section: Section) -> bool:
    """Whether a table is too wide to print upright in readable type, even with its text wrapped."""
    tables = [part for part in section.parts if isinstance(part, ReportTable)]
    return any(sum(map(_letters, table.columns)) > _UPRIGHT_LETTERS for table in tables)


def _letters(column: Column) -> float:
    """The least width of a column, with its padding."""
    texts = [*column.cells(50), *column.label.split(), ""]
    return 1.3 + max(len(text) if len(text) <= _UNBROKEN else _WRAPPED for text in texts)
