"""Finding unit labels in headers and cells. The units are in `core/measures/units.py`."""

import re
import unicodedata
from functools import lru_cache

from wearcast.core.measures.units import quantity_of, same_unit, unit_of
from wearcast.tables import words

_TIME_UNITS = ("seconds", "minutes", "hours", "days", "weeks", "months", "years", "cycles")
# Symbols that mark a label as a unit although nothing converts to them.
_UNCONVERTED = re.compile(
    r"[kmμunc]?(g|l|s|v|w|j|a|n|hz|ah|wh|mol|ohm|ω)|mk|°|deg|pp[mb]w|ntu|rpm|db|oz|rh"
    r"|yy|yyyy|dd|hh|ss"
)
_LIMITS = words.LOWER_LIMIT + words.UPPER_LIMIT + words.LIMIT
# Words in brackets after a limit's name that say which limit it is, and so are not its unit.
_QUALIFIERS = (_LIMITS + words.NOMINAL + words.WEAR + words.CONDITION) + words.phrases(
    "structural, struct, calc, calculated, computed, governing, code, used, new, old, min, max,"
    "low, high, lower, upper, alert, alarm, trip, warning, default, manual, assumed, estimated,"
    "actual, revised, spec, top, bottom, shell, head, pipe, hoop, final, optional, corroded,"
    "absolute, relative"
)
_LENGTHS_LIKE_WORDS = words.phrases("in, ins, m, ft, foot, mi, yd, yard, meter")
_BRACKETED = re.compile(r"(.*?)\s*(?:\[([^\]]*)\]|\((.*)\)|【(.*)】)")
_TRAILING = re.compile(r"(.+?)(?:\s+in\s+|\s*[,/]\s*|[\s_])([^\s_,]+)")


def _folded(unit: str) -> str:
    return unicodedata.normalize("NFKC", unit).casefold().strip("()[] .")


@lru_cache(maxsize=4096)
def is_unit(text: str) -> bool:
    """Whether text such as "mm", "kg/(m*s)" or "hh:mm:ss" is made of unit symbols.

    A ratio counts if most of its symbols do, so that an unknown one is asked about, not ignored.
    """
    folded = _folded(text)
    symbols = re.findall(r"[^\s\d/*·^():.×−-]+", folded)
    if len(symbols) > 1 and quantity_of(text):
        return True
    known = [bool(unit_of(symbol) or _UNCONVERTED.fullmatch(symbol)) for symbol in symbols]
    if "/" in folded and ":" not in folded and sum(known) > max(len(known) / 2, 1):
        return True
    # Digits that are no usual power, as in "A1" or "m12", mark a tag unless they are a multiple.
    if re.search(r"\d\d|[a-z] ?-?[014-9]$", folded.replace("^-1", "")):
        return bool(re.match(r"[x×]? ?10\D|1/|0?\.0", folded) and unit_of(text))
    return bool(known) and all(known)


def is_measure(text: str) -> bool:
    """Whether a cell is surely a unit, as "mm" and "kg/s" are, and not a tag such as "KA"."""
    compound = is_unit(text) and any(sign in text for sign in "/%°")
    return compound or (len(text) > 1 and _is_symbol_of(text, "length"))


@lru_cache(maxsize=4096)
def split_unit(header: str) -> tuple[str, str]:
    """A header's name and unit: "Thickness (mm)" and "thickness_mm" both end in "mm"."""
    header = header.replace("（", "(").replace("）", ")")
    if match := _BRACKETED.fullmatch(header):
        name, unit = match[1], (match[2] or match[3] or match[4] or "").strip()
        in_square_brackets = match[2] is not None  # Those hold nothing but units.
        # An unknown word after a limit's name may be its unit, and must be asked about.
        is_unknown = unit.isalpha() and unit.islower() and not words.holds(unit, _QUALIFIERS)
        likely = in_square_brackets or is_unit(unit) or (is_unknown and words.holds(name, _LIMITS))
        if name and likely and not means_minimum(name, unit):
            return name, "" if unit == "-" else unit
    if (match := _TRAILING.fullmatch(header)) and _ends_in_unit(match[1], match[2]):
        return match[1], match[2]
    return header, header if _folded(header) in ("mm", "mils", "inches") else ""


def means_minimum(name: str, unit: str) -> bool:
    """Whether "min" beside this name is short for minimum, and not for minutes."""
    return _folded(unit) == "min" and not words.holds(name, words.TIME + words.AGE + words.DURATION)


def time_unit(header: str, unit: str) -> str:
    """What a numeric time column counts, from its unit or else its name: "hours" for "time_h"."""
    if unit:
        return _time_unit(unit) or unit
    # Neither the word "a" nor a header of one letter is taken as a symbol.
    units = [_time_unit(word) for word in words.plain(header).split() if word != "a"]
    return next(filter(None, reversed(units)), "") if len(header) > 1 else ""


def _time_unit(label: str) -> str:
    return next((name for name in _TIME_UNITS if same_unit(label, name)), "")


def _is_symbol_of(text: str, *quantities: str) -> bool:
    """Whether text is a single symbol, with no power or multiple, of one of these quantities."""
    return not re.search(r"[\d/ -]", text) and quantity_of(text) in quantities


def _ends_in_unit(name: str, last: str) -> bool:
    """Without brackets, a unit must not be mistakable for a word: "Flow in", "Tank FT"."""
    if _is_symbol_of(last, "length"):
        of_a_wall = words.holds(name, words.WALL + words.LOWER_LIMIT + words.NOMINAL)
        return of_a_wall or _folded(last) not in _LENGTHS_LIKE_WORDS
    if "/" in last:
        return quantity_of(last) not in (None, "fraction")
    shortest = 2 if "°" in last else 3
    return len(last) >= shortest and _is_symbol_of(last, "pressure", "temperature", "speed")
