"""How a file was understood, and its problems by spreadsheet row."""

from dataclasses import asdict

import pandas as pd

from wearcast.report.parts import Column, Document, ReportTable, Section, figures
from wearcast.report.text import in_words
from wearcast.tables.questions import counted
from wearcast.tables.schema.inspection import Inspection

_DELIMITERS = {",": "comma", ";": "semicolon", "\t": "tab", " ": "space"}
_IN_JSON = ("rows", "layout", "roles", "readings", "problem_count", "question", "option", "choices")


def describe(result: Inspection) -> Document:
    rows = pd.DataFrame(map(asdict, result.columns))
    columns = [
        Column("Column", rows["name"]),
        Column("Used as", rows["role"]),
        Column("Holds", rows["kind"]),
        Column("Unit", rows["unit"]),
        Column("Written as", rows["style"]),
        Column.counts("Blanks", rows["blanks"]),
    ]
    sections = [
        Section("Columns", [ReportTable(columns, "column")], brief=True),
        Section("First rows", [_preview(result)], brief=True),
    ]
    return Document(
        "How the file was read",
        _headline(result),
        sections,
        rows,
        [*result.problems, *result.notes],
        sources=result.sources,
        values={
            "form": result.form,
            "preview": result.preview,
            "asset_count": result.assets,
            **{name: getattr(result, name) for name in _IN_JSON},
        },
        printed_notes=len(result.problems),
    )


def _headline(result: Inspection) -> list[str]:
    size = f"{counted(result.rows, 'row')} and {counted(len(result.columns), 'column')}"
    sentences = [f"There are {size} in {result.source.name}.", _form(result)]
    if result.layout:
        layout = "a row per reading" if result.layout == "long" else f"a {result.layout}"
        found = f"{counted(result.readings, 'reading')} of {counted(result.assets, 'asset')}"
        sentences.append(f"It holds {found}, with {layout}.")
    if result.question:
        sentences.append(f"Before it can be assessed: {result.question}")
    cut = result.problem_count > len(result.problems)
    listed = f"; the first {len(result.problems)} are listed" if cut else ""
    return [*sentences, f"Problems found: {result.problem_count or 'none'}{listed}."]


def _form(result: Inspection) -> str:
    """The file's format, encoding, delimiter and so on, as a sentence."""
    form = asdict(result.form)
    form["delimiter"] = _DELIMITERS.get(form["delimiter"], form["delimiter"])
    form["decimal"] = {".": "point", ",": "comma"}.get(form["decimal"])
    form["sheets"] = ", ".join(form["sheets"]) if len(form["sheets"]) > 1 else None
    text = "; ".join(f"{in_words(name)}: {value}" for name, value in form.items() if value)
    return f"{text[0].upper()}{text[1:]}."


def _preview(result: Inspection) -> ReportTable:
    rows = result.preview.values()
    cells = [
        Column(col.name, [row[place] for row in rows], numeric=col.kind == "numbers", spare=True)
        for place, col in enumerate(result.columns)
    ]
    return ReportTable([figures("Row", list(result.preview), str), *cells])
