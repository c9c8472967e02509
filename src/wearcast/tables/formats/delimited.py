"""Reading CSV, TSV and other delimited text.

The first rows settle the delimiter, the header and each column's likely type. pandas then parses
the rest in one pass. If a column turns out to hold something else, it is read again as text.
"""

import codecs
import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Sequence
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
from wearcast.tables.cells.text import NO_READING, blank, is_text, map_distinct
from wearcast.tables.formats.header import HEAD_ROWS, Header, find_header
from wearcast.tables.formats.sections import join_sections
from wearcast.tables.formats.sheet import FileForm, Sheet, cells_below
from wearcast.tables.questions import quoted

# The start of a file, from which its form is judged, has at most this many bytes and cells.
_HEAD_BYTES = 1 << 20
_HEAD_CELLS = 20_000
_BLANKS = sorted({form for word in NO_READING for form in (word, word.title(), word.upper())})
# The quickest way to parse a column of text: with pyarrow, it is to let pandas infer the type.
_TEXT_DTYPE = "category" if pd.StringDtype().storage == "python" else None
_LEADING_ZERO = re.compile(r"\s*0\d")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z|[+-]\d\d:\d\d)?)?")
# With Big5 among them, short Western texts such as "µm" are taken for Chinese.
_ENCODINGS = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252"]
_ROWS_JUDGED = 40
_COLUMNS_JUDGED = 50
_UNFIT = (-1, 0)  # The score of a delimiter that does not split the file into a table.


def read_delimited(data: bytes, name: str, encoding: str | None, decimal: str | None) -> Sheet:
    """The cells of a text file. Its encoding and decimal mark are found unless they are given."""
    data, encoding = _as_utf8(data, name, encoding)
    message = f"The text was read as {encoding}. If names look wrong, give its `encoding`."
    notes = [] if encoding.lower().startswith("utf") else [Note("assumed", message)]
    raw_lines = _first_lines(data)
    lines = [line.decode(errors="replace") for line in raw_lines]
    delimiter = _find_delimiter(lines, name)
    grid, last_lines = _split_lines(lines, delimiter, name)
    width = max([1, *map(len, grid)])
    # Counting lines slows a clean read by a tenth, so small files are only checked once parsed.
    large = delimiter == " " or len(data) * width > 2 * size_limits.MOST["cells"]
    rows = (data.count(b"\n") or data.count(b"\r")) - 1 if large else 1
    size_limits.check_shape(name, rows, width)
    if delimiter == " ":
        header, cells = _read_spaced(data.decode(), name)
        return join_sections(Sheet(header, cells, FileForm("text", encoding, " "), notes), name)

    grid = grid[: max(_HEAD_CELLS // width, 30)]
    header = find_header(grid, name)
    sample = [[row[at] for row in grid[header.end :] if at < len(row)] for at in range(width)]
    numbers = _columns_of(header, "numbers")
    numbers = [at for at in numbers if not words.is_only(header.names[at], words.IDENTIFIER)]
    mark = decimal or decimal_mark((sample[at] for at in numbers), delimiter)
    body = _Body(
        name,
        data,
        offset=sum(map(len, raw_lines[: last_lines[header.end - 1]])) if header.end else 0,
        first_row=header.end + 1,
        delimiter=delimiter,
        decimal=mark or ".",
        # Skipping spaces slows a large file by a fifth, so it is done only if the head has any.
        skip_spaces=len(data) <= _HEAD_BYTES or any(f"{delimiter} " in line for line in lines),
    )
    numbers = [at for at in numbers if not any(map(_LEADING_ZERO.match, sample[at]))]
    dates, texts = _iso_date_columns(header, sample, data), _columns_of(header, "text")
    cells = body.read(width, numbers, dates, texts)
    form = FileForm("text", encoding, delimiter, mark)
    read_as_text = partial(body.read_as_text, cells.shape[1])
    sheet = join_sections(Sheet(header, cells, form, notes, read_as_text), name)
    if sheet.repeated_header_rows:
        width = max(at + 1 for at, label in enumerate(sheet.header.names) if label)
    elif header.end:
        width = len(grid[header.end - 1])
    body.check_rows(sheet.cells, width)
    return sheet


@dataclass(frozen=True)
class _Body:
    """The text below the header, which begins at byte `offset`. Columns go by their positions."""

    name: str
    data: bytes = field(repr=False)
    offset: int
    first_row: int
    delimiter: str
    decimal: str
    skip_spaces: bool

    def read(
        self, width: int, numbers: list[int], dates: list[int], texts: list[int]
    ) -> pd.DataFrame:
        """The cells. Those expected to be `numbers` or `dates` are, if their whole column is."""
        text_dtypes = dict.fromkeys(texts, _TEXT_DTYPE)
        try:
            cells = self._parse(width, text_dtypes, numbers, dates)
        except InputError:
            raise
        except ValueError:  # There is text among the numbers. Inferring their types shows where.
            cells = self._parse(width, text_dtypes | dict.fromkeys(numbers), numbers, dates)
        real_numbers = [at for at in numbers if cells[at].dtype.kind in "if"]
        real_dates = [at for at in dates if _are_dates(cells[at])]
        real_texts = [at for at in texts if _are_strings(cells[at])]
        if (real_numbers, real_dates, real_texts) != (numbers, dates, texts):
            cells = self._parse(cells.shape[1], {}, real_numbers, real_dates)
        for at in cells:  # Later steps work on the distinct texts, so find them once.
            if cells[at].dtype == "str":
                cells[at] = pd.Categorical.from_codes(*cells[at].factorize(), validate=False)
        return cells

    def read_as_text(self, width: int, position: int) -> pd.Series:
        """One column as it was typed. The others are cut to one byte, which is the quickest."""
        dtypes = dict.fromkeys(range(width), "S1") | {position: object}
        return self._parse(width, dtypes)[position].fillna("")

    def check_rows(self, cells: pd.DataFrame, width: int) -> None:
        """Refuse rows that a stray delimiter has shifted, or a stray quotation mark swallowed."""

        def holds_rows(cell: Any) -> bool:
            if not isinstance(cell, str) or "\n" not in cell:
                return False
            parts = [part for line in cell.splitlines() for part in line.split(self.delimiter)]
            return len(parts) > width and sum(cell_kind(part) in DATA for part in parts) > 1

        for at, column in cells.items():
            extra = column[~blank(column)].items() if at >= width else ()
            if row := next((row for row, cell in extra if is_number(cell)), None):
                raise InputError(
                    f"{self.name}, row {row}: it has more cells than the header's {width}. If 12,4 "
                    "or the like was split in two, write it as 12.4; otherwise name the extra "
                    "column."
                )
            if is_text(column) and b'"' in self.data:
                swallowed = column.index[map_distinct(column, holds_rows)]
                if len(swallowed):
                    raise self._unclosed_quote(swallowed[0])

    def _parse(
        self,
        width: int,
        dtypes: dict[int, Any],
        numbers: Sequence[int] = (),
        dates: Sequence[int] = (),
    ) -> pd.DataFrame:
        """Other columns are text. `dtypes` overrides a type, with None for pandas to infer it."""
        size_limits.check(self.name, "columns", width)
        types: dict[int, Any] = dict.fromkeys(range(width), "str")
        types |= dict.fromkeys(numbers, float) | dict.fromkeys(dates) | dtypes
        stream = io.BytesIO(self.data)
        stream.seek(self.offset)
        try:
            # pandas warns of a column of mixed types, which is then read again as text.
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                cells = pd.read_csv(
                    stream,
                    sep=self.delimiter,
                    header=None,
                    names=range(width),
                    dtype={at: dtype for at, dtype in types.items() if dtype},
                    decimal=self.decimal,
                    parse_dates=list(dates),
                    keep_default_na=False,
                    na_values=dict.fromkeys([*numbers, *dates], _BLANKS),
                    skip_blank_lines=False,
                    skipinitialspace=self.skip_spaces,
                    nrows=min(size_limits.MOST["rows"], size_limits.MOST["cells"] // width) + 1,
                )
        except pd.errors.ParserError as error:
            if longer_row := re.search(r"saw (\d+)", str(error)):
                return self._parse(max(int(longer_row[1]), width + 8), dtypes, numbers, dates)
            quote = re.search(r"starting at row (\d+)", str(error))
            raise self._unclosed_quote(self.first_row + (int(quote[1]) if quote else 0)) from error
        size_limits.check_shape(self.name, *cells.shape)
        return cells.set_axis(pd.RangeIndex(self.first_row, self.first_row + len(cells)))

    def _unclosed_quote(self, row: int) -> InputError:
        return InputError(
            f'{self.name}, row {row}: a quotation mark (") opens a cell and does not close it. '
            "Remove the mark."
        )


def _first_lines(data: bytes) -> list[bytes]:
    """Any empty lines at the top, and enough whole lines after them to show the file's form."""
    lines = data[:_HEAD_BYTES].splitlines(keepends=True)
    whole = lines[:-1] if len(data) > _HEAD_BYTES and len(lines) > 1 else lines
    return whole[: next((at for at, line in enumerate(whole) if line.strip()), 0) + HEAD_ROWS]


def _read_spaced(text: str, name: str) -> tuple[Header, pd.DataFrame]:
    """Columns set apart by spaces. Where runs of them do that, a cell may hold single ones."""
    lines = [line.strip() for line in text.splitlines()]
    filled = list(filter(None, lines))
    aligned = all("  " in line for line in filled[len(filled) // 2 :][:20])
    grid, _ = _split_lines([re.sub(" {2,}", "\t", line) for line in lines], "\t", name)
    if not aligned or len({len(row) for row in grid if len(row) > 1}) > 1:
        grid, _ = _split_lines(lines, " ", name)
    header = find_header(grid, name)
    width = len(grid[max(header.end - 1, 0)])
    for row, cells in enumerate(grid[header.end :], header.end + 1):
        if len(cells) != width and any(cell_kind(cell) in DATA for cell in cells):
            raise InputError(
                f"{name}, row {row}: spaces split it into {len(cells)} cells, but the header into "
                f"{width}. Save the file with commas or tabs between the cells."
            )
    return header, cells_below(header, grid)


def _columns_of(header: Header, kind: str) -> list[int]:
    return [at for at, column_kind in enumerate(header.kinds) if column_kind == kind]


def _iso_date_columns(header: Header, sample: list[list[str]], data: bytes) -> list[int]:
    """The columns of a large file whose ISO dates are left to pandas, which is 9 times as quick.

    It holds a column to its first cell's format, but would read "today" and "now" as dates.
    """
    # Looking for a word's last letter is far quicker, and most often rules the word out.
    if len(data) <= _HEAD_BYTES or any(w[-1:] in data and w in data for w in (b"today", b"now")):
        return []
    dates = _columns_of(header, "dates")
    return [at for at in dates if all(_ISO.fullmatch(cell) for cell in sample[at] if cell)]


def _are_dates(cells: pd.Series) -> bool:
    return (
        cells.dtype.kind == "M" and FIRST_YEAR <= cells.min().year <= cells.max().year <= LAST_YEAR
    )


def _are_strings(cells: pd.Series) -> bool:
    return (cells.cat.categories if cells.dtype == "category" else cells).dtype == "str"


def _as_utf8(data: bytes, name: str, encoding: str | None) -> tuple[bytes, str]:
    """The text as UTF-8, and the encoding that it had. ASCII is UTF-8 already."""
    if not encoding and not data.isascii():
        from chardet import detect

        detected = detect(
            data,
            max_bytes=len(data),
            include_encodings=_ENCODINGS,
            no_match_encoding="gb18030",  # Rare Chinese characters score as no language.
            compat_names=False,
        )
        encoding = detected["encoding"] or "utf-8"
    if encoding:
        try:
            data = data.decode(encoding).encode()
        except (LookupError, ValueError) as error:
            raise InputError(
                f"{name} is not a workbook, and cannot be read as text in {quoted(encoding)}. "
                "Save it as UTF-8 CSV or as xlsx, or give its `encoding`.",
                "encoding",
            ) from error
    # Loggers pad their files with null bytes.
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\0", b""), encoding or "utf-8"


def _split_lines(lines: list[str], delimiter: str, name: str) -> tuple[list[list[str]], list[int]]:
    """Rows of cells, and the line on which each ends."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(row, reader.line_num) for row in reader]
    except csv.Error as error:
        raise InputError(f"{name} is not a table: {error}. Save it as CSV or as xlsx.") from error
    return [row for row, _ in rows], [end for _, end in rows]


def _find_delimiter(lines: list[str], name: str) -> str:
    """The delimiter that puts the most characters into cells that are numbers or dates.

    A comma that only ever stands between digits is a decimal mark, since a header has none such.
    `csv.Sniffer` counts characters alone, so titles and decimal commas mislead it.
    """
    lines = [line for line in lines if line.strip()]
    text = "".join(lines)
    present = [mark for mark in "\t;|," if mark in text]
    if "," in present and not re.search(r"\D,|,\D", text) and (present[1:] or " " in text):
        present.remove(",")

    def score(delimiter: str) -> tuple[int, int]:
        """The characters in cells of data, and then the number of rows of the commonest width."""
        rows = _split_lines(lines, delimiter, name)[0][-_ROWS_JUDGED:]
        split = [row for row in rows if len(row) > 1]
        cells = [cell for row in split for cell in row[:_COLUMNS_JUDGED]]
        characters = sum(len(cell) for cell in cells if cell_kind(cell) in DATA)
        agreeing = max(Counter(map(len, split)).values(), default=0)
        return (characters, agreeing) if characters or 2 * agreeing >= len(rows) else _UNFIT

    scores = {delimiter: score(delimiter) for delimiter in present}
    best = max(scores, key=scores.__getitem__, default=",")
    return " " if scores.get(best, _UNFIT) == _UNFIT and score(" ")[0] > 0 else best
