"""Mending the XML of an xlsx or ods file before calamine opens it.

calamine gives a cell that shows 41% as 0.41, and a formula that was never calculated as 0 or as a
blank. It also lays a sheet out as a full grid, so one stray cell far away would take gigabytes.
openpyxl knows the first two, but reads some ten times as slowly. The XML is searched
with regular expressions, because most sheets need no change and parsing them would cost as much.
"""

import html
import io
import re
import zipfile
from collections.abc import Iterator
from functools import cache

import numpy as np

from wearcast.core.arrays import BoolArray, IntArray
from wearcast.core.errors import InputError
from wearcast.tables import size_limits
from wearcast.tables.cells.text import UNCALCULATED
from wearcast.tables.questions import quoted

_TAG = rb"<(?:\w+:)?"  # The start of a tag, with any namespace prefix.
_CELL = re.compile(rb"<((?:\w+:)?)c\b([^>]*)(?<!/)>(.*?)</\1c>", re.S)
_ADDRESS = re.compile(_TAG + rb'c\b[^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>')
_EXTENT = re.compile(_TAG + rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
_VALUE = re.compile(_TAG + rb"v>([^<]+)<")
_FORMULA = re.compile(_TAG + rb"f[ >/]")
_ODS_PERCENT = re.compile(rb'office:value-type="percentage" office:value="([^"]*)"')
_ODS_GAP = re.compile(
    rb'number-rows-repeated="(\d{6,})"(?:(?!</table:table>|office:value-type).)*office:value-type'
)
_BUILT_IN_PERCENT = {"9", "10"}  # The ids of the number formats 0% and 0.00%.
_SMALL_GRID = 1_000_000  # A sheet with no more cells than this is not searched for strays.
_FAR = 1000  # A stray cell lies beyond a gap of this many rows or columns.
_MOST_STRAYS = 20


def mend_workbook(data: bytes, name: str) -> tuple[bytes, str, dict[str, list[str]]]:
    """The mended workbook, its format, and the stray cells taken out of each sheet, as "A9999"."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
        size_limits.check(name, "bytes unpacked", unpacked)
        is_ods = "content.xml" in archive.namelist()
        changed, strays = (_mend_ods(archive, name), {}) if is_ods else _mend_xlsx(archive, name)
        if changed:
            with zipfile.ZipFile(buffer := io.BytesIO(), "w") as copy:
                for part in dict.fromkeys(archive.namelist()):
                    copy.writestr(part, changed.get(part) or archive.read(part))
            data = buffer.getvalue()
    return data, "ods" if is_ods else "xlsx", strays


def _mend_xlsx(
    archive: zipfile.ZipFile, name: str
) -> tuple[dict[str, bytes], dict[str, list[str]]]:
    """The parts of the archive that need to change, and each sheet's stray cells."""

    def read(part: str) -> bytes:
        return archive.read(part) if part in archive.namelist() else b""

    book, percent_styles = read("xl/workbook.xml"), _percent_styles(read("xl/styles.xml"))
    recalculates = bool(re.search(rb'fullCalcOnLoad="[1t]', book))
    links = _elements(read("xl/_rels/workbook.xml.rels"), b"Relationship")
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    changed, strays = {}, {}
    for sheet in _elements(book, b"sheet"):
        title = sheet.get("name", "")
        part = "xl/" + targets.get(sheet.get("id"), "").removeprefix("/").removeprefix("xl/")
        original = read(part)
        xml, strays[title] = _without_strays(original, f"{name}, sheet {quoted(title)}")
        xml = _as_shown(xml, percent_styles, recalculates)
        if xml != original:
            changed[part] = xml
    return changed, strays


def _elements(xml: bytes, tag: bytes) -> Iterator[dict[str, str]]:
    """The attributes of each element with this tag, without their namespaces."""
    for element in re.findall(_TAG + tag + rb'\b(?:[^>"]|"[^"]*")*>', xml):
        pairs = re.findall(r'(\w+)="([^"]*)"', element.decode(errors="replace"))
        yield {key: html.unescape(value) for key, value in pairs}


def _percent_styles(styles: bytes) -> set[bytes]:
    """The cell styles that show 0.41 as 41%. A quoted or escaped sign only follows the number."""
    scaled = _BUILT_IN_PERCENT | {
        form.get("numFmtId")
        for form in _elements(styles, b"numFmt")
        if "%" in re.sub(r'"[^"]*"|[\\_*].|\[[^\]]*\]', "", form.get("formatCode", ""))
    }
    used = re.search(rb"cellXfs\b.*cellXfs>", styles, re.S)
    forms = _elements(used[0] if used else b"", b"xf")
    return {b"%d" % at for at, form in enumerate(forms) if form.get("numFmtId") in scaled}


def _as_shown(xml: bytes, percent_styles: set[bytes], recalculates: bool) -> bytes:
    """The sheet with percent cells as text, such as "41%", and uncalculated formulas marked.

    Programs that write formulas store no result, or store 0 in all of them and ask Excel to
    recalculate on opening.
    """
    percent_styles = {style for style in percent_styles if b' s="%s"' % style in xml}
    has_formulas = b"</f>" in xml or b":f>" in xml
    if not percent_styles and not has_formulas:
        return xml
    results = re.finditer(rb"(?:f>|<f [^>]*/>)" + _VALUE.pattern, xml)
    placeholders = recalculates and all(result[1] == b"0" for result in results)

    def shown(cell: re.Match[bytes]) -> bytes:
        prefix, attributes, content = cell.groups()
        value = _VALUE.search(content)
        if has_formulas and _FORMULA.search(content):
            result_is_text = b't="str"' in attributes or b"is>" in content  # It may be empty.
            if (value and placeholders) or not (value or result_is_text):
                return _text_cell(prefix, attributes, UNCALCULATED.encode())
        style = re.search(rb'\bs="(\d+)"', attributes)
        is_percent = style and style[1] in percent_styles
        if value and is_percent and not re.search(rb'\bt="[^n]', attributes):
            return _text_cell(prefix, attributes, _percentage(value[1]))
        return cell[0]

    uncalculated = has_formulas and (placeholders or re.search(rb"f>(?!<(?:\w+:)?v>[^<])", xml))
    return _CELL.sub(shown, xml) if percent_styles or uncalculated else xml


def _text_cell(prefix: bytes, attributes: bytes, text: bytes) -> bytes:
    kept = re.sub(rb'\s[st]="[^"]*"', b"", attributes)
    return b'<%sc%s t="str"><%sv>%s</%sv></%sc>' % (prefix, kept, prefix, text, prefix, prefix)


def _percentage(fraction: bytes) -> bytes:
    try:
        return b"%.13g%%" % (100 * float(fraction))
    except ValueError:
        return fraction


def _without_strays(xml: bytes, place: str) -> tuple[bytes, list[str]]:
    """The sheet without the few lone cells that lie far below or beside its table."""
    stated = _EXTENT.search(xml, 0, 10_000)
    last_row = re.match(rb'row r="(\d+)', xml[max(xml.rfind(b'row r="'), 0) :][:20])
    if stated and last_row:  # Most sheets are small or well filled, and need no search.
        rows, columns = max(int(stated[2]), int(last_row[1])), _column_number(stated[1])
        if rows * columns <= _SMALL_GRID or rows * columns <= 10 * xml.count(b"</c>"):
            size_limits.check_shape(place, rows, columns, "workbook cells")
            return xml, []
    if not (cells := _ADDRESS.findall(xml)):
        return xml, []
    row = np.array([int(digits) for _, digits in cells])
    column = np.array([_column_number(letters) for letters, _ in cells])
    stray = _lone_and_far(row) | _lone_and_far(column)
    if row.max() * column.max() <= _SMALL_GRID or stray.all():
        stray[:] = False
    rows, columns = int(row[~stray].max()), int(column[~stray].max())
    if rows * columns > max(5 * _SMALL_GRID, 100 * len(cells)):
        farthest = b"".join(cells[np.where(stray, 0, row * column).argmax()]).decode()
        raise InputError(
            f"{place} is nearly empty, but reaches as far as cell {farthest}. Delete what lies "
            "outside the table, and the empty rows within it."
        )
    size_limits.check_shape(place, rows, columns, "workbook cells")
    addresses = [b"".join(cells[at]) for at in np.flatnonzero(stray)]
    if addresses:
        pattern = _TAG + rb'c\b[^>]*?\br="(?:%s)".*?</(?:\w+:)?c>' % b"|".join(addresses)
        xml = re.sub(pattern, b"", xml, flags=re.S)
    return xml, [address.decode() for address in addresses]


def _lone_and_far(positions: IntArray) -> BoolArray:
    """Which cells are past a wide gap, each alone in its row (or column). A reading takes two."""
    used, counts = np.unique(positions, return_counts=True)
    for gap in np.flatnonzero(np.diff(used) > _FAR) + 1:
        if len(used) - gap <= _MOST_STRAYS and (counts[gap:] == 1).all():
            return positions >= used[gap]
    return np.zeros(len(positions), bool)


@cache
def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _mend_ods(archive: zipfile.ZipFile, name: str) -> dict[str, bytes]:
    """The content with its percent cells as text, if it has any. A stray cell is refused."""
    content = archive.read("content.xml")
    if gap := _ODS_GAP.search(content):
        raise InputError(
            f"{name} has a cell {int(gap[1]):,} rows below its table. Delete it, or save as xlsx."
        )
    as_text = b'office:value-type="string" office:string-value="%s"'
    mended, count = _ODS_PERCENT.subn(lambda cell: as_text % _percentage(cell[1]), content)
    return {"content.xml": mended} if count else {}
