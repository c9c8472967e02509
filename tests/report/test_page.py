import hashlib
import re

import wearcast
from wearcast.report.escaping import plain
from wearcast.report.page import page
from wearcast.report.parts import describe


def test_every_page_stands_alone_and_runs_only_its_own_script(any_result, parsed):
    html = page(describe(any_result))
    tree = parsed(html)
    assert tree.count("script") == 1
    assert not {key for _, attributes in tree.tags for key in attributes} & {"src", "href"}
    assert not re.search(r"url\(|@import|https?:", html)
    assert not re.search(r"\b(nan|NaT|None)\b", " ".join(tree.texts))
    assert not any("nan" in attributes.get("d", "") for _, attributes in tree.tags)


def test_a_notebook_gets_a_short_form_without_script(any_result, parsed):
    tree = parsed(any_result._repr_html_())
    assert tree.count("table") and not tree.count("script") and tree.count("figure") <= 6


def test_names_stay_text_in_tables_and_charts(assessed, names, parsed):
    tree = parsed(page(describe(assessed)))
    labels = [attributes.get("aria-label") for _, attributes in tree.tags]
    for name in map(plain, names):
        assert tree.texts.count(name) >= 3 and name in labels


def test_the_run_can_be_repeated(tmp_path, walls, parsed):
    source, command = tmp_path / "walls.csv", "wearcast assess 'a<b>.csv' --below 2"
    walls(["A"]).to_csv(source, index=False)
    result = wearcast.assess(source, below=2, method="drift")
    path = wearcast.write_report(result, tmp_path / "report.html", command)
    text = "".join(parsed(path.read_text("utf-8")).texts)
    for fact in (command, hashlib.sha256(source.read_bytes()).hexdigest(), wearcast.__version__):
        assert fact in text
