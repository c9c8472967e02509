"""CSV, TSV and other delimited text.

The first rows settle the delimiter, the header and each column's type. pandas then parses the
rest in one pass; a column that surprises it is read again as text.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from wearcast.core.errors import InputError
from wearcast.core.notes import Note
from wearcast.tables import limits, words
from wearcast.tables.asking import quoted
from wearcast.tables.cells import NO_READING, blank, distinct, is_text
from wearcast.tables.dates import FIRST_YEAR, LAST_YEAR
from wearcast.tables.header import HEAD_ROWS, Header
from wearcast.tables.kinds import DATA, cell_kind
from wearcast.tables.numerals import decimal_mark, is_number
from wearcast.tables.sheet import Form, Sheet, cells_of, head_of

_ENCODINGS = ["utf_8", "utf_16", "gb18030", "big5", "cp1252"]
_HEAD_BYTES = 1 << 20
_HEAD_CELLS = 20_000
_BLANKS = sorted({form for word in NO_READING for form in (word, word.title(), word.upper())})
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z|[+-]\d\d:\d\d)?)?")


def read_delimited(data: bytes, name: str, encoding: str | None) -> Sheet:
    data, encoding = _as_utf8(data, name, encoding)
    lines = data[:_HEAD_BYTES].splitlines(keepends=True)
    if len(data) > _HEAD_BYTES and len(lines) > 1:
        lines.pop()
    leading = next((at for at, line in enumerate(lines) if line.strip()), 0)
    head = [line.decode(errors="replace") for line in lines[: leading + HEAD_ROWS]]
    delimiter = _delimiter(head[leading:])
    grid, ends = _split(head, delimiter, name)
    width = max(map(len, grid), default=1)
    if len(data) > limits.MOST["rows"] or len(data) * width > limits.MOST["cells"]:
        limits.check_shape(name, data.count(b"\n") or data.count(b"\r"), width)
    limits.check(name, "columns", width)
    if delimiter == " ":
        return _read_spaced(data.decode(), name, encoding)

    grid = grid[: leading + max(_HEAD_CELLS // width, 12)]
    header = head_of(grid, name)
    sample = [[row[at] for row in grid[header.start :] if at < len(row)] for at in range(width)]
    numeric = [
        at
        for at, kind in enumerate(header.kinds)
        if kind == "numbers" and not words.is_only(header.names[at], words.IDENTIFIER)
    ]
    mark = decimal_mark((sample[at] for at in numeric), delimiter)
    offset = sum(map(len, lines[: ends[header.start - 1]])) if header.start else 0
    body = _Body(data, offset, header.start + 1, delimiter, mark, name)
    plain = [at for at in numeric if not any(re.match(r"\s*0\d", cell) for cell in sample[at])]
    cells = body.read(header, plain, _iso_columns(header, sample) if len(lines) > len(head) else [])
    _check_rows(cells, len(grid[header.start - 1]) if header.start else width, body)
    form = Form("text", encoding, delimiter, mark)
    return Sheet(
        header, cells, form, _encoding_note(encoding), partial(body.retype, cells.shape[1])
    )


@dataclass(frozen=True)
class _Body:
    """The text below the header, which begins at byte `offset` and spreadsheet row `row`."""

    data: bytes
    offset: int
    row: int
    delimiter: str
    mark: str | None
    name: str

    def read(self, header: Header, numeric: list[int], iso: list[int]) -> pd.DataFrame:
        """The cells, with these columns as numbers and dates if all their cells are."""
        cells = self._parse(len(header.names), numeric, iso, header.kinds)
        numbers = [at for at in numeric if cells[at].dtype.kind in "if"]
        dates = [at for at in iso if _are_dates(cells[at])]
        if (numbers, dates) != (numeric, iso):
            return self._parse(cells.shape[1], numbers, dates, header.kinds)
        return cells

    def retype(self, width: int, position: int) -> pd.Series:
        return self._parse(width, [at for at in range(width) if at != position], [], [])[position]

    def _parse(self, width: int, numeric: list[int], iso: list[int], kinds: list) -> pd.DataFrame:
        limits.check(self.name, "columns", width)
        types: Mapping[int, Any] = {
            at: object if at < len(kinds) and kinds[at] in DATA else "category"
            for at in set(range(width)) - {*numeric, *iso}
        }
        stream = io.BytesIO(self.data)
        stream.seek(self.offset)
        try:
            cells = pd.read_csv(
                stream,
                sep=self.delimiter,
                header=None,
                names=range(width),
                dtype=types,
                decimal=self.mark or ".",
                parse_dates=iso,
                date_format="ISO8601",
                keep_default_na=False,
                na_values=dict.fromkeys([*numeric, *iso], _BLANKS),
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            if longer := re.search(r"saw (\d+)", str(error)):
                return self._parse(max(int(longer[1]), width + 8), numeric, iso, kinds)
            inside = re.search(r"starting at row (\d+)", str(error))
            raise self.open_quote(self.row + int(inside[1]) if inside else self.row) from error
        return cells.set_axis(pd.RangeIndex(self.row, self.row + len(cells)))

    def open_quote(self, row: int) -> InputError:
        return InputError(
            f'{self.name}, row {row}: a quotation mark (") opens a cell and does not close it. '
            "Remove the mark."
        )


def _as_utf8(data: bytes, name: str, encoding: str | None) -> tuple[bytes, str]:
    remedy = "Save it as UTF-8 CSV or as xlsx, or name its encoding with --encoding."
    if encoding:
        try:
            data = data.decode(encoding).encode()
        except (LookupError, ValueError) as error:
            message = f"{name} cannot be read as {quoted(encoding)}. {remedy}"
            raise InputError(message, "encoding") from error
    else:
        from charset_normalizer import from_bytes

        best = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
        if best is None:
            raise InputError(f"{name} is neither text nor a workbook. {remedy}", "encoding")
        encoding = best.encoding.replace("_", "-")
        data = data if encoding == "utf-8" else best.output()
    return data.removeprefix(b"\xef\xbb\xbf").replace(b"\0", b""), encoding


def _encoding_note(encoding: str) -> tuple[Note, ...]:
    message = f"The text was read as {encoding}. If names look wrong, pass --encoding."
    return () if encoding.lower().startswith("utf") else (Note("assumed", message),)


def _split(lines: list[str], delimiter: str, name: str = "") -> tuple[list[list[str]], list[int]]:
    """Rows of cells, and the line on which each ends."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(row, reader.line_num) for row in reader]
    except csv.Error as error:
        message = f"{name or 'The file'} is not a table: {error}. Save it as CSV or as xlsx."
        raise InputError(message) from error
    return [row for row, _ in rows], [end for _, end in rows]


def _delimiter(lines: list[str]) -> str:
    """The delimiter that frees the most digits into cells that are numbers or dates.

    A comma that only ever stands between digits is a decimal mark, since a header has none such.
    """
    lines = [line for line in lines if line.strip()]
    text = "".join(lines)
    present = [mark for mark in "\t;|," if mark in text]
    if "," in present and not re.search(r"\D,|,\D", text) and (present[1:] or " " in text):
        present.remove(",")

    def merit(delimiter: str) -> tuple[int, int]:
        rows = [row for row in _split(lines[-40:], delimiter)[0] if len(row) > 1]
        if 2 * len(rows) < len(lines[-40:]) and delimiter not in "".join(lines[-1:]):
            return -1, 0
        data = sum(len(cell) for row in rows for cell in row[:50] if cell_kind(cell) in DATA)
        return data, max(Counter(map(len, rows)).values(), default=0)

    merits = {delimiter: merit(delimiter) for delimiter in present}
    best = max(merits, key=merits.__getitem__, default=",")
    return " " if merits.get(best, (-1,))[0] < 0 and merit(" ")[0] > 0 else best


def _read_spaced(text: str, name: str, encoding: str) -> Sheet:
    """Columns set apart by spaces. A cell may hold single spaces if two or more divide the cells."""
    lines = [line.strip() for line in text.splitlines()]
    used = list(filter(None, lines))
    aligned = all("  " in line for line in used[len(used) // 2 :][:20])
    grid = _split([re.sub(" {2,}", "\t", line) for line in lines], "\t", name)[0]
    if not aligned or len({len(row) for row in grid if len(row) > 1}) > 1:
        grid = _split(lines, " ", name)[0]
    header = head_of(grid, name)
    width = len(grid[max(header.start - 1, 0)])
    for row, cells in enumerate(grid[header.start :], header.start + 1):
        if len(cells) != width and any(cell_kind(cell) in DATA for cell in cells):
            raise InputError(
                f"{name}, row {row}: spaces split it into {len(cells)} cells, but the header into "
                f"{width}. Save the file with commas or tabs between the cells."
            )
    form = Form("text", encoding, " ")
    return Sheet(header, cells_of(grid, header), form, _encoding_note(encoding))


def _iso_columns(header: Header, sample: list[list[str]]) -> list[int]:
    return [
        at
        for at, kind in enumerate(header.kinds)
        if kind == "dates" and all(_ISO.fullmatch(cell) for cell in sample[at] if cell)
    ]


def _are_dates(cells: pd.Series) -> bool:
    return (
        cells.dtype.kind == "M" and FIRST_YEAR <= cells.min().year <= cells.max().year <= LAST_YEAR
    )


def _check_rows(cells: pd.DataFrame, width: int, body: _Body) -> None:
    """Refuse rows that a stray delimiter has shifted, or a stray quotation mark swallowed."""
    for at, column in cells.items():
        if at >= width:
            for row, cell in column[~blank(column)].items():
                if is_number(cell):
                    raise InputError(
                        f"{body.name}, row {row}: it has more cells than the header's {width}. "
                        "Put quotation marks around any cell that holds "
                        f"{'a comma' if body.delimiter == ',' else 'the delimiter'}, "
                        "such as 12,4, or name the extra column."
                    )
        if is_text(column) and b'"' in body.data:
            codes, found = distinct(column)
            for code, cell in enumerate(found):
                if (
                    "\n" in cell
                    and cell.count(body.delimiter) >= width - 1
                    and _holds_data(cell, body)
                ):
                    raise body.open_quote(column.index[(codes == code).argmax()])


def _holds_data(cell: str, body: _Body) -> bool:
    parts = [part for line in cell.splitlines() for part in line.split(body.delimiter)]
    return sum(cell_kind(part) in DATA for part in parts) > 1
