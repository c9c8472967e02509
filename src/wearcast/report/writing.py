"""Reports and exports on disk: written whole or not at all, and never over an input."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from wearcast.core.files import write_whole
from wearcast.report.exports import as_json, csv_bytes
from wearcast.report.page import page
from wearcast.report.parts import Document, describe
from wearcast.report.workbook import workbook_bytes


def write_report(
    result: Any,
    path: str | PathLike[str],
    command: str | None = None,
    *,
    site: str | None = None,
    author: str | None = None,
) -> Path:
    """Write one HTML file that works offline and prints well, and return its path.

    `command` is shown in it as the way to repeat the run, and `site` and `author` head it.
    """
    document = describe(result, site, author)
    return _write_files(document, {Path(path): page(document, command).encode()})[0]


def write_outputs(
    result: Any,
    folder: str | PathLike[str],
    command: str | None = None,
    *,
    site: str | None = None,
    author: str | None = None,
    also: Mapping[Path, bytes] | None = None,
) -> list[Path]:
    """Write the files of `outputs` into a folder, and return their paths.

    A name that ends as one of them does, such as lives.csv, is that one file and not a folder.
    `also` holds other files, such as a saved model, that are written with them or not at all.
    """
    document, place = describe(result, site, author), Path(folder)
    makers = output_makers(document, command)
    for name, make in makers.items():
        if place.suffix.lower() == Path(name).suffix and not place.is_dir():
            return _write_files(document, {place: make()}, also)
    return _write_files(document, {place / name: make() for name, make in makers.items()}, also)


def outputs(
    result: Any, command: str | None = None, *, site: str | None = None, author: str | None = None
) -> dict[str, bytes]:
    """The bytes of report.html, results.xlsx, results.csv and results.json, and of any
    further files that the job makes, by name."""
    makers = output_makers(describe(result, site, author), command)
    return {name: make() for name, make in makers.items()}


def output_makers(document: Document, command: str | None) -> dict[str, Callable[[], bytes]]:
    """A function for each output, by file name, for a caller that wants some before the others."""
    return {
        "report.html": lambda: page(document, command).encode(),
        "results.xlsx": lambda: workbook_bytes(document, command),
        "results.csv": lambda: csv_bytes(document.table),
        "results.json": lambda: as_json(document).encode(),
        **document.attachments,
    }


def _write_files(
    document: Document, files: dict[Path, bytes], also: Mapping[Path, bytes] | None = None
) -> list[Path]:
    write_whole([*files.items(), *(also or {}).items()], document.sources)
    return list(files)
