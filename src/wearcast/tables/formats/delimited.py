"""CSV, TSV and other delimited text.

The first rows settle the delimiter, the header and each column's type. pandas then parses the
rest in one pass; a column that surprises it is read again as text.
"""

import io
import re
import warnings
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from wearcast.core.errors import InputError
from wearcast.core.measures.dates import FIRST_YEAR, LAST_YEAR
from wearcast.core.notes import Note
from wearcast.tables import size_limits, words
from wearcast.tables.cells.kinds import DATA, cell_kind
from wearcast.tables.cells.numerals import decimal_mark, is_number
from wearcast.tables.cells.text import NO_READING, blank, distinct, is_text
from wearcast.tables.formats.dialect import as_utf8, find_delimiter, split_lines
from wearcast.tables.formats.header import HEAD_ROWS, Header
from wearcast.tables.formats.sections import join_sections
from wearcast.tables.formats.sheet import FileForm, Sheet, cells_of, head_of

_HEAD_BYTES = 1 << 20
_HEAD_CELLS = 20_000
_BLANKS = sorted({form for word in NO_READING for form in (word, word.title(), word.upper())})
# The quickest way to parse a column of text: with pyarrow, to leave pandas to infer its type.
_TEXT = "category" if pd.StringDtype().storage == "python" else None
_LEADING_ZERO = re.compile(r"\s*0\d")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z|[+-]\d\d:\d\d)?)?")


def read_delimited(data: bytes, name: str, encoding: str | None, decimal: str | None) -> Sheet:
    data, encoding = as_utf8(data, name, encoding)
    lines = _first_lines(data)
    head = [line.decode(errors="replace") for line in lines]
    delimiter = find_delimiter(head, name)
    grid, ends = split_lines(head, delimiter, name)
    width = max([1, *map(len, grid)])
    # Counting lines slows a clean read by a tenth, so small files are only checked once parsed.
    large = delimiter == " " or len(data) * width > 2 * size_limits.MOST["cells"]
    size_limits.check_shape(
        name, (data.count(b"\n") or data.count(b"\r")) - 1 if large else 1, width
    )
    if delimiter == " ":
        return _read_spaced(data.decode(), name, encoding)

    grid = grid[: max(_HEAD_CELLS // width, 30)]
    header = head_of(grid, name)
    sample = [[row[at] for row in grid[header.start :] if at < len(row)] for at in range(width)]
    numeric = [
        at
        for at, kind in enumerate(header.kinds)
        if kind == "numbers" and not words.is_only(header.names[at], words.IDENTIFIER)
    ]
    mark = decimal or decimal_mark((sample[at] for at in numeric), delimiter)
    offset = sum(map(len, lines[: ends[header.start - 1]])) if header.start else 0
    padded = len(data) <= _HEAD_BYTES or any(f"{delimiter} " in line for line in head)
    body = _Body(data, offset, header.start + 1, delimiter, padded, mark, name)
    quick: dict[int, Any] = {at: _TEXT for at, kind in enumerate(header.kinds) if kind == "text"}
    quick |= {at: float for at in numeric if not any(map(_LEADING_ZERO.match, sample[at]))}
    cells = body.read(width, quick, _iso_columns(header, sample, data))
    form, retype = FileForm("text", encoding, delimiter, mark), partial(body.retype, cells.shape[1])
    sheet = join_sections(Sheet(header, cells, form, _encoding_note(encoding), retype), name)
    if sheet.skipped:
        width = max(at + 1 for at, label in enumerate(sheet.header.names) if label)
    elif header.start:
        width = len(grid[header.start - 1])
    _check_rows(sheet.cells, width, body)
    return sheet


@dataclass(frozen=True)
class _Body:
    """The text below the header, which begins at byte `offset` and spreadsheet row `row`."""

    data: bytes = field(repr=False)
    offset: int
    row: int
    delimiter: str
    padded: bool
    mark: str | None
    name: str

    def read(self, width: int, quick: dict[int, Any], iso: list[int]) -> pd.DataFrame:
        """The cells, with the `quick` types and `iso` dates where all of a column's cells fit."""
        numeric = [at for at, to in quick.items() if to is float]
        try:
            cells = self._parse(width, quick, iso, numeric)
        except InputError:
            raise
        except ValueError:
            cells = self._parse(width, quick | dict.fromkeys(numeric), iso, numeric)
        numbers = [at for at in numeric if cells[at].dtype.kind in "if"]
        dates = [at for at in iso if _are_dates(cells[at])]
        texts_kept = all(_are_strings(cells[at]) for at in quick.keys() - numeric)
        if (numbers, dates) != (numeric, iso) or not texts_kept:
            cells = self._parse(cells.shape[1], dict.fromkeys(numbers, float), dates, numbers)
        for at in cells:  # Later steps work on the distinct texts, so find them once.
            if cells[at].dtype == "str":
                cells[at] = pd.Categorical.from_codes(*cells[at].factorize(), validate=False)
        return cells

    def retype(self, width: int, position: int) -> pd.Series:
        skipped = dict.fromkeys(range(width), "S1")
        return self._parse(width, skipped | {position: object}, [], [])[position].fillna("")

    def _parse(
        self, width: int, given: dict[int, Any], iso: list[int], numeric: list[int]
    ) -> pd.DataFrame:
        """Columns are text unless `given` a type, or None to infer one."""
        size_limits.check(self.name, "columns", width)
        types: dict[int, Any] = dict.fromkeys(range(width), "str") | given
        stream = io.BytesIO(self.data)
        stream.seek(self.offset)
        try:
            cells = _read_quietly(
                stream,
                sep=self.delimiter,
                header=None,
                names=range(width),
                dtype={at: to for at, to in types.items() if to and at not in iso},
                decimal=self.mark or ".",
                parse_dates=iso,
                keep_default_na=False,
                na_values=dict.fromkeys([*numeric, *iso], _BLANKS),
                skip_blank_lines=False,
                skipinitialspace=self.padded,
                nrows=min(size_limits.MOST["rows"], size_limits.MOST["cells"] // width) + 1,
            )
        except pd.errors.ParserError as error:
            if longer := re.search(r"saw (\d+)", str(error)):
                return self._parse(max(int(longer[1]), width + 8), given, iso, numeric)
            inside = re.search(r"starting at row (\d+)", str(error))
            raise self.open_quote(self.row + int(inside[1]) if inside else self.row) from error
        size_limits.check_shape(self.name, *cells.shape)
        return cells.set_axis(pd.RangeIndex(self.row, self.row + len(cells)))

    def open_quote(self, row: int) -> InputError:
        return InputError(
            f'{self.name}, row {row}: a quotation mark (") opens a cell and does not close it. '
            "Remove the mark."
        )


def _read_quietly(stream: io.BytesIO, **options: Any) -> pd.DataFrame:
    """pandas warns of a column of mixed types, which is then read again as text."""
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        return pd.read_csv(stream, **options)


def _are_strings(cells: pd.Series) -> bool:
    return (cells.cat.categories if cells.dtype == "category" else cells).dtype == "str"


def _first_lines(data: bytes) -> list[bytes]:
    """Any empty lines at the top, and enough whole lines after them to show the file's form."""
    lines = data[:_HEAD_BYTES].splitlines(keepends=True)
    whole = lines[:-1] if len(data) > _HEAD_BYTES and len(lines) > 1 else lines
    return whole[: next((at for at, line in enumerate(whole) if line.strip()), 0) + HEAD_ROWS]


def _encoding_note(encoding: str) -> tuple[Note, ...]:
    message = f"The text was read as {encoding}. If names look wrong, give its `encoding`."
    return () if encoding.lower().startswith("utf") else (Note("assumed", message),)


def _read_spaced(text: str, name: str, encoding: str) -> Sheet:
    """Columns set apart by spaces. Where runs of them do that, a cell may hold single ones."""
    lines = [line.strip() for line in text.splitlines()]
    used = list(filter(None, lines))
    aligned = all("  " in line for line in used[len(used) // 2 :][:20])
    grid = split_lines([re.sub(" {2,}", "\t", line) for line in lines], "\t", name)[0]
    if not aligned or len({len(row) for row in grid if len(row) > 1}) > 1:
        grid = split_lines(lines, " ", name)[0]
    header = head_of(grid, name)
    width = len(grid[max(header.start - 1, 0)])
    for row, cells in enumerate(grid[header.start :], header.start + 1):
        if len(cells) != width and any(cell_kind(cell) in DATA for cell in cells):
            raise InputError(
                f"{name}, row {row}: spaces split it into {len(cells)} cells, but the header into "
                f"{width}. Save the file with commas or tabs between the cells."
            )
    form = FileForm("text", encoding, " ")
    return join_sections(
        Sheet(header, cells_of(grid, header), form, _encoding_note(encoding)), name
    )


def _iso_columns(header: Header, sample: list[list[str]], data: bytes) -> list[int]:
    """The dates of a large file that pandas may parse. It holds a column to its first cell's
    format, but lets "today" and "now" through; their last letters are far quicker to look for."""
    if len(data) <= _HEAD_BYTES or any(w[-1:] in data and w in data for w in (b"today", b"now")):
        return []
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
        extra = column[~blank(column)].items() if at >= width else ()
        if row := next((row for row, cell in extra if is_number(cell)), None):
            raise InputError(
                f"{body.name}, row {row}: it has more cells than the header's {width}. If 12,4 "
                "or the like was split in two, write it as 12.4; otherwise name the extra column."
            )
        if is_text(column) and b'"' in body.data:
            codes, found = distinct(column)
            for code, cell in enumerate(found):
                if (
                    isinstance(cell, str)
                    and "\n" in cell
                    and _holds_rows(cell, width, body.delimiter)
                ):
                    raise body.open_quote(column.index[(codes == code).argmax()])


def _holds_rows(cell: str, width: int, delimiter: str) -> bool:
    parts = [part for line in cell.splitlines() for part in line.split(delimiter)]
    return len(parts) > width and sum(cell_kind(part) in DATA for part in parts) > 1
