import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wearcast
from wearcast.evaluation.track_record import TrackRecord
from wearcast.report.kinds.changes import opened_with_changes
from wearcast.report.page import page
from wearcast.report.parts import describe


def test_an_assessment_reads_in_order(assessed, parsed):
    assert parsed(page(describe(assessed))).headings == [
        "What to do and by when",
        "The fleet",
        "Each asset",
        "Track record",
        "Data problems and notes",
        "Assumptions and inputs",
    ]


def test_plain_answers_and_dates(assessed, parsed, monkeypatch):
    monkeypatch.setenv("WEARCAST_TODAY", "2021-10-01")
    text = "".join(parsed(page(describe(assessed))).texts)
    assert f"Inspect by {assessed.table['date_low'][1]:%Y-%m-%d}." in text
    for answer in ("Act now", "not likely to reach", "Not enough data", str(assessed.track_record)):
        assert answer in text


@pytest.mark.parametrize(
    "limit, today, gravity, first",
    [
        (6, "2021-10-01", "alarm", "Check A now."),
        (5, "2024-01-01", "alarm", "Inspect A now."),
        (5, "2021-10-01", "warning", "Nothing is overdue. Plan the inspection of A."),
        (2, "2021-10-01", "good", "Nothing is overdue. Plan the inspection of A."),
        (-500, "2021-10-01", "good", "Nothing is due."),
        (None, "2021-10-01", "neutral", ""),
    ],
)
def test_gravity_and_first_action_follow_the_data_and_the_date(
    walls, monkeypatch, limit, today, gravity, first
):
    monkeypatch.setenv("WEARCAST_TODAY", today)
    document = describe(wearcast.assess(walls(["A", "B"]), below=limit, method="drift"))
    assert document.gravity == gravity and document.first_action.startswith(first)
    assert document.next_step[0] is None or document.next_step[0] >= pd.Timestamp(today)


def test_calendar_years_are_judged_by_today_too():
    table = pd.DataFrame({"year": [2019, 2020, 2021, 2022], "value": [9, 8, 7, 6.1]})
    document = describe(wearcast.assess(table, below=5, method="drift"))
    assert "may have reached" in document.headline[0] and document.first_action.endswith("now.")
    assert document.next_step[0] is None and "2022" in document.main_table.columns[4].cells()


def test_a_look_back_is_judged_at_its_own_date_but_asks_for_no_past_one(walls, parsed):
    document = describe(
        wearcast.assess(walls(["A"]), below=6.5, as_of="2016-01-01", method="drift")
    )
    text = "".join(parsed(page(document)).texts)
    assert document.gravity == "good" and document.as_of == "2016-01-01"
    assert "it was next due on" in text and "Inspect by" not in text


def test_the_headline_gives_the_reading_that_is_past_the_limit():
    values = [7.0, 7.1, 6.5, 6.9, 5.1, 6.8, 2.8, 6.6]
    table = pd.DataFrame({"time": np.arange(4).repeat(2), "value": values})
    result = wearcast.assess(table, below=3, method="drift")
    document, [row] = describe(result), result.table.itertuples()
    assert "is past its limit of 3.0: it read 2.8 at 3." in document.headline[0]
    assert (row.status, row.life_low, row.last_reading) == ("past_limit", 0, 2.8)
    assert document.gravity == "alarm" and result.probability_before(3).item() == 1


@settings(max_examples=12)
@given(st.integers(1, 9), st.integers(0, 600), st.sampled_from([1, -1]), st.booleans())
def test_a_last_reading_past_the_limit_always_leads_the_report(count, past, sign, replicated):
    last = (600 - past) / 100
    times = [*range(count), count - replicated]
    table = pd.DataFrame({"time": times, "value": sign * np.r_[10 - 0.01 * np.arange(count), last]})
    result = wearcast.assess(table, **{"below" if sign > 0 else "above": 6 * sign}, method="drift")
    document = describe(result)
    assert document.gravity == "alarm" and "is past its limit" in document.headline[0]
    assert float(re.search(r"it read (\S+)", document.headline[0])[1]) == sign * last


def test_good_news_is_not_claimed_for_an_asset_without_a_life(walls):
    table = walls(["A", "unread"])
    table.loc[table["asset"] == "unread", "value"] = np.nan
    document = describe(wearcast.assess(table, below=-500, method="drift"))
    assert document.headline[0].startswith("Nothing that could be forecast")
    assert (document.gravity, document.first_action) == ("warning", "Measure unread again.")


def test_files_that_disagree_are_on_page_one(walls):
    first = walls(["A", "B"])
    second = first.tail(1).assign(value=5.0)
    document = describe(wearcast.assess([first, second], below=-9, method="drift"))
    assert "Check the data: two values were given for one reading (1 note)." in document.headline


def test_changes_open_the_report(assessed, parsed):
    changes = pd.DataFrame(
        [
            ["flat", "newly past the limit", 6.5, 5.95, "reading"],
            [
                "blank",
                "due earlier",
                pd.Timestamp("2031-01-05"),
                pd.Timestamp("2029-02-01"),
                "date",
            ],
        ],
        columns=["asset", "change", "before", "after", "quantity"],
    )
    document = opened_with_changes(describe(assessed), changes, "2021-01-01")
    tree = parsed(page(document))
    assert tree.headings[0] == "What changed since 2021-01-01"
    assert {"6.50", "5.95", "2031-01-05", "Due earlier"} < {text.strip() for text in tree.texts}
    assert document.headline[-1].startswith("2 changes since") and "changes" in document.sheets


@pytest.mark.parametrize("assets, held, warned", [(50, 60, True), (50, 88, False), (1, 60, False)])
def test_bands_that_did_not_hold_are_in_the_headline(assessed, monkeypatch, assets, held, warned):
    monkeypatch.setitem(vars(assessed), "track_record", TrackRecord(0.9, assets, 100, held, 1, 1))
    assert ("held only 60 %" in describe(assessed).headline[-1]) == warned
