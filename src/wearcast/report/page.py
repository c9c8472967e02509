"""A document as HTML. Jinja escapes every value, so users' text stays text.

A large report opens at once because only its first rows and charts are plain markup. The rest are
packed (gzip, then base64), and `templates/report.js` unpacks them when they are wanted.
"""

import base64
import gzip
from collections.abc import Iterable, Mapping
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from wearcast.report.drawing import svg
from wearcast.report.escaping import html_prose, html_text, plain
from wearcast.report.notes import assumptions, message_in_words, notes_table, problems, provenance
from wearcast.report.parts import Charts, Column, Document, ReportTable, Section, describe
from wearcast.tables.questions import counted

_GRAVITY_WORDS = {"alarm": "Act now", "warning": "Needs attention", "good": "Nothing urgent"}
_PAGE_ROWS = 500  # Rows in view at first.
_PLAIN_BYTES = 1_500_000  # A table's rows past this size are packed.
_MOST_CHARTS = 10_000
_CHARTS_A_PACK = 50
_MOST_POINTS = 1_500_000  # The readings drawn on one page, shared among its assets' charts.
_PORTRAIT_LETTERS = 108  # A table wider than this is printed in landscape.
_UNBROKEN, _WRAPPED = 22, 12  # The longest text kept on one line, and the room for longer text.


def page(document: Document, command: str | None = None) -> str:
    """The whole report, needing no other file and no network."""
    ids: dict[Any, int] = {}  # An asset's id links its rows in any table to its charts.
    for charts in document.charts:
        for name in islice(charts.makers, _MOST_CHARTS if charts.per_asset else 0):
            ids.setdefault(name, len(ids))
    notes = problems(document.notes)
    return _template("report.html").render(
        document=document,
        problems=notes_table(notes) if notes else [],
        assumed=list(map(message_in_words, assumptions(document.notes))),
        provenance=provenance(document, command),
        listing=partial(_listing, ids=ids),
        gallery=partial(_gallery, ids=ids),
    )


def fragment(result: Any) -> str:
    """The short form that a notebook shows. It has no script."""
    document = describe(result)
    return _template("notebook.html").render(
        document=document,
        notes=[*problems(document.notes), *assumptions(document.notes)],
        most_notes=8,
        listing=partial(_listing, ids={}, most=15),
        gallery=partial(_first_charts, most=2),
    )


@cache
def _template(name: str) -> Template:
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
        gravity_words=_GRAVITY_WORDS,
        counted=counted,
    )
    templates.filters["prose"] = lambda text: Markup(html_prose(text))
    templates.tests.update(
        table=lambda part: isinstance(part, ReportTable),
        charts=lambda part: isinstance(part, Charts),
        wide=_is_wide,
    )
    return templates.get_template(name)


def _first_charts(charts: Charts, most: int) -> dict[str, Any]:
    figures = [svg.figure(make()) for make in islice(charts.makers.values(), most)]
    return {"count": len(figures), "shown": Markup("\n".join(figures)), "packs": ()}


def _gallery(charts: Charts, ids: Mapping[Any, int]) -> dict[str, Any]:
    """The charts in view, packs that hold them all, and the id of each packed chart's asset."""
    if not charts.per_asset or not charts.makers:
        return _first_charts(charts, charts.most)
    names = list(islice(charts.makers, _MOST_CHARTS))
    points = min(_MOST_POINTS // len(names), svg.MOST_POINTS)
    shown: list[str] = []
    packs = []
    for start in range(0, len(names), _CHARTS_A_PACK):
        batch = names[start : start + _CHARTS_A_PACK]
        figures = [svg.figure(charts.makers[name](), points) for name in batch]
        shown += figures[: charts.most - len(shown)]
        packs.append(_packed(figures))
    assets = " ".join(str(ids[name]) for name in names)
    in_view = Markup("\n".join(shown))
    return {"count": len(names), "shown": in_view, "packs": packs, "assets": assets}


def _packed(lines: Iterable[str]) -> Markup:
    text = "\n".join(lines).encode()
    return Markup(base64.b64encode(gzip.compress(text, 4, mtime=0)).decode() if text else "")


def _listing(table: ReportTable, ids: Mapping[Any, int], most: int | None = None) -> dict[str, Any]:
    """A table's rows: those in view, those that are hidden, and the packed rest. They are joined
    here, since a template takes ten times as long over a large fleet."""
    most = most or table.most
    first, *others = table.columns
    row_ids = [ids.get(name) for name in table.assets[:most]] or [None] * len(table)
    starts = map(_row_start, table.gravities, row_ids, np.broadcast_to(table.tags, len(table)))
    names = [
        _cell(text, first.numeric, opens_chart=row_id is not None)
        for text, row_id in zip(first.cells(most), row_ids, strict=False)
    ]
    columns = [[_cell(text, column.numeric) for text in column.cells(most)] for column in others]
    rows = list(map("".join, zip(starts, names, *columns, strict=False)))
    size = max(sum(map(len, rows)), 1)
    unpacked = max(_PLAIN_BYTES * len(rows) // size, _PAGE_ROWS)
    shown, hidden = Markup("\n".join(rows[:_PAGE_ROWS])), Markup("".join(rows[_PAGE_ROWS:unpacked]))
    packed = _packed(rows[unpacked:])
    return {"count": len(rows), "shown": shown, "hidden": hidden, "packed": packed}


def _row_start(gravity: str, asset_id: int | None, tags: str) -> str:
    look = f" class={gravity}" if gravity else ""
    link = "" if asset_id is None else f" data-asset={asset_id}"
    words = f' data-tags="{html_text(tags)}"' if tags else ""
    return f"<tr{look}{link}{words}>"


def _cell(text: str, numeric: bool, opens_chart: bool = False) -> str:
    """Figures stand right. Short text (class "t") stands left, and long text ("w") also wraps."""
    wraps = not numeric and len(text) > (_WRAPPED if opens_chart else _UNBROKEN)
    inner = html_prose(text) if wraps else html_text(text)
    if opens_chart:
        inner = f"<a role=button tabindex=0>{inner}</a>"
    return f"<td>{inner}" if numeric else f"<td class={'w' if wraps else 't'}>{inner}"


def _is_wide(section: Section) -> bool:
    """Whether a table is too wide to print in portrait, even with its text wrapped."""
    tables = [part for part in section.parts if isinstance(part, ReportTable)]
    return any(sum(map(_least_width, table.columns)) > _PORTRAIT_LETTERS for table in tables)


def _least_width(column: Column) -> float:
    """The letters that a column needs, with its padding, judged by its first rows."""
    texts = [*column.cells(50), *column.label.split(), ""]
    return 1.3 + max(len(text) if len(text) <= _UNBROKEN else _WRAPPED for text in texts)
