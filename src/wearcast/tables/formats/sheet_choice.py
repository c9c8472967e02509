"""Choosing the sheets of a workbook that hold the readings."""

from typing import Any, NamedTuple

from wearcast.tables import words
from wearcast.tables.cells.kinds import cell_kind
from wearcast.tables.formats.header import HEAD_ROWS, Header, find_header, label_key
from wearcast.tables.formats.titles import time_in_title
from wearcast.tables.unit_labels import split_unit

_READINGS = (*words.READING, *words.WALL, "ut")
_OTHER_TITLES = words.EVENTS + words.DRIVERS + ("summary", "notes", "汇总")


class Evidence(NamedTuple):
    """What speaks for a sheet. The weightiest comes first, so the greater tuple is the likelier."""

    has_numbers: bool
    has_times: bool
    not_titled_otherwise: bool
    headed_as_readings: bool
    titled_as_readings: bool

    @classmethod
    def of(cls, title: str, header: Header) -> "Evidence":
        columns = list(zip(header.names, header.kinds, strict=True))
        numbers = [name for name, kind in columns if kind == "numbers"]
        dates = words.lacking([name for name, kind in columns if kind == "dates"], words.OTHER_DATE)
        ages = words.holding(numbers, words.DATE + words.TIME + words.AGE)
        per_survey = sum(cell_kind(name) in ("dates", "numbers") for name in numbers) > 1
        per_point = sum(words.is_only(split_unit(name)[0], words.SIDE) for name in numbers) > 1
        return cls(
            bool(numbers),
            bool(per_survey or dates or ages or time_in_title(title)),
            not words.holds(title, _OTHER_TITLES),
            bool(per_survey or per_point or words.holding(numbers, _READINGS + words.WEAR)),
            words.is_only(title, words.READINGS_SHEET),
        )

    @property
    def may_be_readings(self) -> bool:
        return self.has_numbers and self.has_times and self.not_titled_otherwise


def choose_sheets(pages: dict[str, Any], name: str) -> list[str]:
    """The title of the sheet most like a table of readings, and of those that belong with it.

    Those are the sheets that are as likely, further surveys, and a list of the assets' limits.
    """
    evidence, labels = {}, {}
    for title, page in pages.items():
        grid = page.to_python(skip_empty_area=False, nrows=page.start[0] + HEAD_ROWS)
        if any(str(cell).strip() for row in grid for cell in row):
            header = find_header(grid, name)
            evidence[title] = Evidence.of(title, header)
            labels[title] = {label_key(column) for column in header.names if column}
    best = max(
        evidence, key=lambda title: (evidence[title], pages[title].height), default=min(pages)
    )
    if not evidence or not evidence[best].may_be_readings:
        return [best]

    def belongs(title: str) -> bool:
        sheet, columns, best_columns = evidence[title], labels[title], labels[best]
        same_assets = words.holding(columns & best_columns, words.ASSET)
        if sheet.may_be_readings:
            if columns == best_columns or (
                columns < best_columns and evidence[best].headed_as_readings
            ):
                return True
            another_survey = same_assets or sheet == evidence[best] or time_in_title(title)
            return sheet.headed_as_readings and bool(another_survey)
        if not (sheet.has_numbers and sheet.not_titled_otherwise and same_assets):
            return False
        if words.holding(columns, words.ANY_LIMIT) and not words.holding(
            best_columns, words.ANY_LIMIT
        ):
            return True
        # Readings with no dates belong too, so that they are asked about and not left out.
        return sheet.headed_as_readings and any(words.is_only(c, _READINGS) for c in columns)

    return list(filter(belongs, evidence))
