"""How a text file is written: its encoding and its delimiter."""

import codecs
import csv
import re
from collections import Counter

from wearcast.core.errors import InputError
from wearcast.tables.cells.kinds import DATA, cell_kind
from wearcast.tables.questions import quoted

# With Big5 among them, short Western texts such as "µm" are taken for Chinese.
_ENCODINGS = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252"]
_ROWS_JUDGED = 40
_COLUMNS_JUDGED = 50
_UNFIT = (-1, 0)  # The score of a delimiter that does not split the file into a table.


def as_utf8(data: bytes, name: str, encoding: str | None) -> tuple[bytes, str]:
    """The text as UTF-8, and the encoding that it had. ASCII is UTF-8 already."""
    if not encoding and not data.isascii():
        from chardet import detect

        encoding = (
            detect(
                data,
                max_bytes=len(data),
                include_encodings=_ENCODINGS,
                no_match_encoding="gb18030",  # Rare Chinese characters score as no language.
                compat_names=False,
            )["encoding"]
            or "utf-8"
        )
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


def split_lines(lines: list[str], delimiter: str, name: str) -> tuple[list[list[str]], list[int]]:
    """Rows of cells, and the line on which each ends."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(row, reader.line_num) for row in reader]
    except csv.Error as error:
        raise InputError(f"{name} is not a table: {error}. Save it as CSV or as xlsx.") from error
    return [row for row, _ in rows], [end for _, end in rows]


def find_delimiter(lines: list[str], name: str) -> str:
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
        rows = split_lines(lines, delimiter, name)[0][-_ROWS_JUDGED:]
        split = [row for row in rows if len(row) > 1]
        cells = [cell for row in split for cell in row[:_COLUMNS_JUDGED]]
        characters = sum(len(cell) for cell in cells if cell_kind(cell) in DATA)
        agreeing = max(Counter(map(len, split)).values(), default=0)
        return (characters, agreeing) if characters or 2 * agreeing >= len(rows) else _UNFIT

    scores = {delimiter: score(delimiter) for delimiter in present}
    best = max(scores, key=scores.__getitem__, default=",")
    return " " if scores.get(best, _UNFIT) == _UNFIT and score(" ")[0] > 0 else best
