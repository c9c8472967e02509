"""How a text file is written: its encoding and its delimiter."""

import csv
import re
from collections import Counter

from wearcast.core.errors import InputError
from wearcast.tables.cells.kinds import DATA, cell_kind
from wearcast.tables.questions import quoted

_ENCODINGS = ["utf_8", "utf_16", "gb18030", "big5", "cp1252"]
_ROWS_JUDGED = 40


def as_utf8(data: bytes, name: str, encoding: str | None) -> tuple[bytes, str]:
    """The text as UTF-8, and the encoding that it had."""
    remedy = "Save it as UTF-8 CSV or as xlsx, or name its encoding with --encoding."
    if encoding:
        try:
            data = data.decode(encoding).encode()
        except (LookupError, ValueError) as error:
            message = f"{name} cannot be read as {quoted(encoding)}. {remedy}"
            raise InputError(message, "encoding") from error
    elif not data.isascii():
        from charset_normalizer import from_bytes

        # Tables are not prose, so none is too untidy to count, and UTF-8 is never valid by chance.
        fits = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100.0)
        best = next((fit for fit in fits if fit.encoding == "utf_8"), fits.best())
        if best is None:
            raise InputError(f"{name} is neither text nor a workbook. {remedy}", "encoding")
        encoding = best.encoding.replace("_", "-")
        data = data if encoding == "utf-8" else best.output()
    return data.removeprefix(b"\xef\xbb\xbf").replace(b"\0", b""), encoding or "utf-8"


def split_lines(lines: list[str], delimiter: str, name: str) -> tuple[list[list[str]], list[int]]:
    """Rows of cells, and the line on which each ends."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(row, reader.line_num) for row in reader]
    except csv.Error as error:
        raise InputError(f"{name} is not a table: {error}. Save it as CSV or as xlsx.") from error
    return [row for row, _ in rows], [end for _, end in rows]


def find_delimiter(lines: list[str], name: str) -> str:
    """The delimiter that frees the most digits into cells that are numbers or dates.

    A comma that only ever stands between digits is a decimal mark, since a header has none such.
    """
    lines = [line for line in lines if line.strip()]
    text = "".join(lines)
    present = [mark for mark in "\t;|," if mark in text]
    if "," in present and not re.search(r"\D,|,\D", text) and (present[1:] or " " in text):
        present.remove(",")

    def merit(delimiter: str) -> tuple[int, int]:
        rows = split_lines(lines, delimiter, name)[0][-_ROWS_JUDGED:]
        split = [row for row in rows if len(row) > 1]
        data = sum(len(cell) for row in split for cell in row[:50] if cell_kind(cell) in DATA)
        agreeing = max(Counter(map(len, split)).values(), default=0)
        return (data, agreeing) if data or 2 * agreeing >= len(rows) else (-1, 0)

    merits = {delimiter: merit(delimiter) for delimiter in present}
    best = max(merits, key=merits.__getitem__, default=",")
    return " " if merits.get(best, (-1,))[0] < 0 and merit(" ")[0] > 0 else best
