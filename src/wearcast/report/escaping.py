"""Keeping users' text as text. Error messages need it, so it imports nothing heavy."""

import re
from functools import lru_cache
from html import escape

# Control codes, marks that turn the direction of the text after them, and non-characters.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")


def plain(text: object) -> str:
    """One line that a terminal or a page can only print: control codes are spelt out."""
    line = str(text)
    return line if line.isprintable() else _UNSAFE.sub(_spelt_out, line)


@lru_cache(maxsize=1024)
def html_text(text: str) -> str:
    """`plain`, safe inside an element or a quoted attribute."""
    return escape(plain(text))


def html_prose(text: str) -> str:
    """`html_text` whose dates do not break at their hyphens."""
    return _DATE.sub(r"<time>\g<0></time>", html_text(text))


def _spelt_out(found: re.Match[str]) -> str:
    return " " if found[0] in "\t\n\r" else ascii(found[0])[1:-1]
