"""Reports and exports on disk: written whole or not at all, and never over an input."""

from os import PathLike
from pathlib import Path
from typing import Any

from wearcast.core.files import write_whole
from wearcast.report.exports import csv_bytes, json_text
from wearcast.report.page import page
from wearcast.report.parts import Document, describe
from wearcast.report.workbook import workbook_bytes


def write_report(result: Any, path: str | PathLike[str], command: str | None = None) -> Path:
    """Write one HTML file that works offline and prints well, and return its path.

    `command` is shown in it as the way to repeat the run.
    """
    document = describe(result)
    return _written(document, {Path(path): page(document, command).encode()})[0]


def write_outputs(
    result: Any, folder: str | PathLike[str], command: str | None = None
) -> list[Path]:
    """Write the files of `outputs` into a folder, and return their paths."""
    document = describe(result)
    files = _outputs(document, command)
    return _written(document, {Path(folder, name): content for name, content in files.items()})


def outputs(result: Any, command: str | None = None) -> dict[str, bytes]:
    """The bytes of report.html, results.xlsx, results.csv and results.json, by name."""
    return _outputs(describe(result), command)


def _outputs(document: Document, command: str | None) -> dict[str, bytes]:
    return {
        "report.html": page(document, command).encode(),
        "results.xlsx": workbook_bytes(document, command),
        "results.csv": csv_bytes(document.table),
        "results.json": json_text(document).encode(),
    }


def _written(document: Document, files: dict[Path, bytes]) -> list[Path]:
    write_whole(files, [source.path for source in document.sources])
    return list(files)
