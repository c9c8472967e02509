"""Keeping users' text as text. Error messages need it, so it imports nothing heavy."""

import re

# Control codes, marks that turn the direction of the text after them, and non-characters.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def plain(text: object) -> str:
    """One line that a terminal or a page can only print: control codes are spelt out."""
    return _UNSAFE.sub(_spelt, str(text))


def _spelt(found: re.Match[str]) -> str:
    return " " if found[0] in "\t\n\r" else ascii(found[0])[1:-1]
