"""The spellings of dates and times that are understood, as regular expressions.

They match a text's shape, which is the text in lower case with every digit turned to 0. So `00?`
stands for one or two digits, and "14 Mar 2021" has the shape "00 mar 0000".
"""

import re
from functools import lru_cache

TO_SHAPE = str.maketrans("123456789", "0" * 9)
# Two styles need special care. The others are the keys of `_DATES`.
AMBIGUOUS = "three numbers in either order"
TIME_ONLY = "time without a date"

_MONTH_NAMES = (
    "january januar janvier enero gennaio, february februar février febrero fevereiro,"
    "march märz mrz mrt mars marzo, april avril abril, may mai mayo mei maggio,"
    "june juni juin junio giugno, july juli juillet julio luglio, august août agosto,"
    "september septembre septiembre settembre, october oktober octobre octubre ottobre outubro,"
    "november novembre noviembre, december dezember décembre diciembre"
)
# Each name counts in full, and cut to three or four letters.
MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES.split(","), 1)
    for name in names.split()
    for length in (3, 4, None)
}
# Hours ahead of UTC.
ZONES = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "mez": 1}
ZONES |= {"mesz": 2, "eet": 2, "eest": 3, "sast": 2, "msk": 3, "sgt": 8, "hkt": 8, "awst": 8}
ZONES |= {"jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13, "brt": -3}
ZONES |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "akst": -9, "akdt": -8}
# Suffixes that name no single zone. They give only the hours ahead of local standard time.
LOCAL_ZONES = dict.fromkeys(("cdt", "adt", "acdt"), 1)
LOCAL_ZONES |= dict.fromkeys(("cst", "ast", "ist", "gst", "acst", "uhr", "hrs", "lst"), 0)
LOCAL_ZONES |= dict.fromkeys(("wib", "ict", "myt", "pht", "pkt", "wat", "art"), 0)

_MONTH = "(?P<month_name>[a-zäéû]{3,9})"
_DAY = "(?P<day>00?)(?:st|nd|rd|th)?"
_YEAR = "(?P<year>0000|00)"
_DATES = {
    "year-month-day": r"(?P<year>0000|00(?=年)) ?[-/._年 ] ?(?P<month>00?) ?[-/._月 ] ?"
    r"(?P<day>00?) ?[日号.]?",
    "yyyymmdd": r"(?P<year>0000)(?P<month>00)(?P<day>00)(?=[t_ ]0|-0{4})",
    "year-month": r"(?P<year>0000)[-/年m](?P<month>00?)月?$",
    AMBIGUOUS: rf"(?P<day>00?)[-/.] ?(?P<month>00?)[-/.] ?{_YEAR}",
    "month/year": r"(?P<month>00?)/(?P<year>0000)$",
    "day month-name year": rf"{_DAY}[-/. ]*{_MONTH}[-/., ]*{_YEAR}",
    "month-name day year": rf"{_MONTH}[-/. ]*{_DAY}[-/, ]+{_YEAR}",
    "year month-name day": rf"(?P<year>0000)[-/ ]?{_MONTH}[-/ ]?{_DAY}",
    "month-name year": rf"{_MONTH}[-/., ]+{_YEAR}$",
    "year": r"(?P<year>0000)年$",
}

_AM_PM = r" ?(?P<am_pm>[ap])?(?(am_pm)\.? ?m\.?)"
_CHINESE_AM_PM = "(?P<chinese_am_pm>[上下]午)? ?"
_FRACTION = "(?:[.,:](?P<fraction>0{1,9}))?"
# A time that stands alone, or before its date, is known by its colons.
_TIME_WITH_COLONS = (
    rf"{_CHINESE_AM_PM}(?P<hour>0{{1,6}})[:时](?P<minute>00)分?"
    rf"(?::?(?P<second>00)秒?{_FRACTION})?{_AM_PM}"
)
# After a date, a time needs no colons: 18.00.00, 18-00, 18h00, 180000 and 6 pm.
_TIME_AFTER_DATE = (
    rf"{_CHINESE_AM_PM}(?P<hour>00|0(?!0))(?:[:.h时_-]?(?P<minute>00)分?"
    rf"(?:[:.m_-]?(?P<second>00)[秒s]?{_FRACTION})?|[h时]|(?= ?[ap])|(?<=t00)){_AM_PM}"
)
# As in +01:00, (GMT+1), CEST and [Europe/Paris].
_ZONE = (
    r" ?\(?(?:(?:utc|gmt)? ?(?P<sign>[+-])(?P<offset_hours>00?)(?::?(?P<offset_minutes>00))?)? ?"
    r"(?P<zone>z|[a-z]{3,4}\b(?!/))?\)?(?:\[[a-z_/]+\]|[a-z]+/[a-z_/]+)?"
)
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
# A date may follow its weekday, or the "DT#" of a programmable controller.
_PREFIX = rf"(?:(?:{'|'.join(_WEEKDAYS)})[a-z]*\.?,? |dt#)?"
_THEN_TIME = rf"(?:(?:[t_:;-]|,? (?:[-@] |at )?|(?<=日)){_TIME_AFTER_DATE}{_ZONE})?"
_WHOLE_DAYS = r"(?:(?P<whole_days>0{1,5})(?:\.(?=00:00:)| ?d(?:ays?)?,? ?))?"

# Each style with its pattern. The first that matches counts.
_PATTERNS = [
    *((style, _PREFIX + date + _THEN_TIME) for style, date in _DATES.items()),
    (TIME_ONLY, _WHOLE_DAYS + _TIME_WITH_COLONS),
    *(
        (style, rf"{_TIME_WITH_COLONS},? {date}")
        for style, date in _DATES.items()
        if "$" not in date
    ),
    ("month-name day year", rf"{_PREFIX}{_MONTH} {_DAY} {_TIME_WITH_COLONS}{_ZONE} (?P<year>0000)"),
]
_OPENINGS = ("0", "dt#", "上午", "下午", *_WEEKDAYS, *MONTHS)
_LONGEST_DATE = 70  # characters


@lru_cache(maxsize=4096)
def match_shape(shape: str) -> tuple[str, re.Match[str] | None]:
    """The style of a shape, and the match that locates its fields. Other text gives "" and None."""
    # Compiling the patterns is slow, so text that cannot be a date is ruled out first.
    if "00" not in shape or len(shape) > _LONGEST_DATE or not shape.startswith(_OPENINGS):
        return "", None
    for style, pattern in _PATTERNS:
        if match := re.fullmatch(pattern, shape):
            groups = match.groupdict()
            month, zone = groups.get("month_name"), groups.get("zone")
            if (not month or month in MONTHS) and (not zone or zone in ZONES | LOCAL_ZONES):
                return style, match
    return "", None


def date_style(text: str) -> str:
    """How a text in lower case is written, such as "year-month-day", or "" if it is no date."""
    return match_shape(text.translate(TO_SHAPE))[0]
