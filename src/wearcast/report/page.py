"""A document as HTML. Jinja escapes every value, so users' text stays text."""

import base64
import gzip
import re
from dataclasses import dataclass
from functools import cache
from html import escape
from itertools import islice
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from wearcast.report import svg
from wearcast.report.chart import Chart
from wearcast.report.escaping import plain
from wearcast.report.parts import Charts, Column, Document, ReportTable, describe
from wearcast.report.remarks import assumed, notes_frame, problems, provenance
from wearcast.report.text import counted, exact, words

_PAGE_ROWS = 1000  # Rows in view at first.
_PLAIN_BYTES = 3_000_000  # A table's rows past this size are packed, for the script to unpack.
_NOTEBOOK_ROWS, _NOTEBOOK_CHARTS, _NOTEBOOK_NOTES = 15, 2, 8


@dataclass(frozen=True)
class _Listing:
    """A table's rows as markup: those in view, those out of view, and the packed rest."""

    count: int
    shown: Markup
    waiting: Markup
    packed: str


def page(document: Document, command: str | None = None) -> str:
    """The whole report, needing no other file and no network."""
    notes = notes_frame(problems(document.notes))
    columns = [
        Column("Asset", notes["asset"], exact),
        Column("Row", notes["row"], numeric=True),
        Column("Kind", notes["kind"], words),
        Column("Note", notes["message"]),
    ]
    return _render(
        "report.html",
        document=document,
        problems=ReportTable(
            [one for one in columns if notes.empty or one.values.notna().any()], "note"
        ),
        assumed=assumed(document.notes),
        provenance=provenance(document, command),
        most_rows=None,
        most_charts=None,
    )


def fragment(result: Any) -> str:
    """The short form that a notebook shows. It has no script."""
    document = describe(result)
    return _render(
        "notebook.html",
        document=document,
        notes=[*problems(document.notes), *assumed(document.notes)],
        most_notes=_NOTEBOOK_NOTES,
        most_rows=_NOTEBOOK_ROWS,
        most_charts=_NOTEBOOK_CHARTS,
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
        draw=svg.draw,
        side=svg.SIDE,
        listing=_listing,
        drawn=_drawn,
        counted=counted,
    )
    templates.filters["prose"] = lambda text: Markup(_prose(plain(text)))
    templates.tests.update(
        table=lambda part: isinstance(part, ReportTable),
        charts=lambda part: isinstance(part, Charts),
    )
    return templates


def _drawn(charts: Charts, most: int | None) -> list[Chart]:
    return [draw() for draw in islice(charts.draws.values(), most or charts.most)]


def _listing(table: ReportTable, most: int | None) -> _Listing:
    """Rows are joined here, since a template takes ten times as long over a large fleet."""
    most = most or table.most
    columns = [[_cell(text, one.numeric) for text in one.cells(most)] for one in table.columns]
    alarms = list(table.alarms[:most]) or [False] * len(columns[0])
    starts = ["<tr class=alarm>" if alarm else "<tr>" for alarm in alarms]
    rows = list(map("".join, zip(starts, *columns, strict=True)))
    fitting = max(_PLAIN_BYTES * len(rows) // max(sum(map(len, rows)), 1), _PAGE_ROWS)
    rest = "".join(rows[fitting:]).encode()
    return _Listing(
        len(rows),
        Markup("\n".join(rows[:_PAGE_ROWS])),
        Markup("".join(rows[_PAGE_ROWS:fitting])),
        base64.b64encode(gzip.compress(rest, 5, mtime=0)).decode() if rest else "",
    )


def _cell(text: str, numeric: bool) -> str:
    """Figures stand right and short text left, unbroken; long text wraps."""
    if numeric or len(text) <= 16:
        return f"<td{'' if numeric else ' class=t'}>{escape(text)}"
    return f"<td class=w>{_prose(text)}"


def _prose(text: str) -> str:
    """Escaped text whose dates do not break at their hyphens."""
    return re.sub(r"\b\d{4}-\d\d-\d\d\b", r"<time>\g<0></time>", escape(text))
