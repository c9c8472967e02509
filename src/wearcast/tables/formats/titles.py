"""Finding the time in the name of a sheet or file."""

import re

from wearcast.tables.cells.kinds import cell_kind

QUARTER = re.compile(r"\bq([1-4])\W?((?:19|20)\d\d)\b|\b((?:19|20)\d\d)\W?q([1-4])\b", re.I)
_YYYYMMDD = re.compile(r"\b((?:19|20)\d\d)\.?([01]\d)([0-3]\d)?\b")
_AGE = re.compile(r"\b\d+ ?(h|hrs?|hours?|days?|weeks?|months?|years?|cycles?)\b", re.I)
_AGE_UNIT_FIRST = re.compile(r"\b(hour|day|week|month|year|cycle) (\d{1,3})\b", re.I)
_MOST_WORDS = 12


def time_in_title(title: str) -> str | None:
    """The part of a name that is a time, as a cell would spell it, or None.

    "UT survey 14 Mar 2019" gives "14 Mar 2019". A quarter gives its first day.
    """
    # Set a date apart from the words around it, as in "UT_2019_06", "UT-2019" and "Survey2019".
    text = re.sub(r"(?<=\d)_(?=\d)", "-", title).replace("_", " ")
    text = re.sub(r"(?<=[^\W\d])-(?=\d{4})|(?<=\d{4})-(?=[^\W\d])|[()\[\]]", " ", text)
    text = re.sub(r"(?<=[A-Za-z]{2})(?=\d{4})", " ", text)
    if quarter := QUARTER.search(text):
        return f"{quarter[2] or quarter[3]}-{3 * int(quarter[1] or quarter[4]) - 2:02}-01"
    if digits := _YYYYMMDD.search(text):
        return f"{digits[1]}-{digits[2]}-{digits[3] or '01'}"
    parts = text.split()[:_MOST_WORDS]
    for length in (3, 2, 1):
        for start in range(len(parts) - length + 1):
            if cell_kind(run := " ".join(parts[start : start + length])) == "dates":
                return run
    if age := _AGE.search(text):
        return age[0]
    if age := _AGE_UNIT_FIRST.search(text):
        return f"{age[2]} {age[1].lower()}s"
    years = re.findall(r"(?<![\d-])(?:19[5-9]|20[0-6])\d\b", text)
    return f"{years[0]}-01-01" if len(years) == 1 else None
