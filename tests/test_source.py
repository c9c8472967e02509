"""Rules that keep the source easy to search, and its messages fit for every interface."""

import re
from collections import Counter
from pathlib import Path

import wearcast

PACKAGE = Path(wearcast.__file__).parent
SOURCES = {path.relative_to(PACKAGE): path.read_text("utf-8") for path in PACKAGE.rglob("*.py")}


def test_no_two_classes_share_a_name():
    names = Counter(re.findall(r"^ *class _?(\w+)[(:]", "\n".join(SOURCES.values()), re.MULTILINE))
    assert names["Signal"] == 1
    assert [name for name, count in names.items() if count > 1] == []


def test_only_the_app_spells_a_flag():
    flag = re.compile(r"""[\s"'`]--[a-z]{2}""")
    assert {path.parts[0] for path, text in SOURCES.items() if flag.search(text)} == {"app"}
