import numpy as np
import pytest

from wearcast import InputError

DATES = ["2014-05-01", "2018-05-01", "2022-05-01", "2026-05-01"]


def register(walls=(12.0, 11.9, 11.8, 11.7), **columns):
    return {"CML": "A", "Date": DATES, "Thickness (mm)": walls, "t_min (mm)": 6} | columns


@pytest.mark.parametrize("header", ["Class", "Piping class", "API 570 Class", "service_class"])
def test_the_service_class_is_found(assessed, header):
    assert assessed(register(**{header: 3})).table["cap_years"].item() == 10


@pytest.mark.parametrize("header", ["Insulation Class", "Paint class", "Flange class", "CUI class"])
def test_other_classes_do_not_lengthen_the_interval(assessed, header):
    assert assessed(register(**{header: 3})).table["cap_years"].item() == 5


def test_of_two_classes_the_stricter_holds(assessed):
    assert assessed(register(Class=[1, 1, 3, 3])).table["cap_years"].item() == 5


@pytest.mark.parametrize(
    "columns",
    [
        {"Nominal (mm)": 12.1, "Insulation installed": "2025-01-01"},
        {"Nominal flow": 12.1, "Installed": "1950-01-01"},
        {"Nominal (mm)": 9.5, "Installed": "1950-01-01"},
        {"Nominal (mm)": 12.1, "Installed": "2031-01-01"},
    ],
)
def test_what_is_no_new_wall_does_not_flatten_the_rate(assessed, columns):
    found = assessed(register(**columns)).table.iloc[0]
    assert (found["last_reading"], found["long_term_rate"]) == (11.7, pytest.approx(0.025))


@pytest.mark.parametrize("walls", [(0.47, 0.45, 11.0, 10.6), (12.0, 11.5, 433, 415)])
def test_a_unit_that_changes_part_way_is_asked_about(assessed, walls):
    with pytest.raises(InputError, match="unit"):
        assessed(register(walls))


def test_a_hole_is_no_change_of_unit(assessed):
    assert assessed(register((9.0, 8.5, 8.0, 0.3))).table["status"].item() == "past_limit"


def test_a_column_of_units_holds_for_the_unlabelled_limit_too(assessed):
    table = {"CML": "A", "Date": DATES, "Thickness": [0.4, 9.9, 9.7, 9.5]}
    table |= {"t_min": [0.25, 6.35, 6.35, 6.35], "Unit": ["in", "mm", "mm", "mm"]}
    found = assessed(table).table.iloc[0]
    assert found[["first_reading", "limit"]].tolist() == pytest.approx([10.16, 6.35])
    with pytest.raises(InputError, match='"Unit", row 3'):
        assessed(table | {"Unit": ["in", None, "mm", "mm"]})


def test_a_reading_taken_in_a_shutdown_counts(assessed):
    events = [{"Start": "2026-04-01", "End": "2026-06-01", "Event": "shutdown"}]
    found = assessed(register((9, 8, 7, 5.9)), events=events).table.iloc[0]
    assert (found["status"], found["last_reading"]) == ("past_limit", 5.9)


@pytest.mark.parametrize("seed", range(8))
def test_a_latest_reading_at_the_limit_shows_in_every_answer(assessed, seed):
    rng = np.random.default_rng(seed)
    walls = (12 - 0.2 * np.arange(4)[:, None] + rng.normal(0, 0.05, (4, 3))).round(2)
    walls[-1, 0] = low = [6.0, 5.9, 1.14, 0.0][seed % 4]
    table = register(walls.ravel(), Date=np.repeat(DATES, 3))
    result = assessed(table if seed < 4 else register(walls[:, 0]), turnaround="2027-01-01")
    found = result.table.iloc[0]
    assert found[["status", "last_reading", "due_by"]].tolist() == ["past_limit", low, "at limit"]
    assert (found["life_low"], found["chance_before_turnaround"]) == (0, 1)
    assert not result.life_quantiles().to_numpy().any()
    assert result.probability_before("2027-01-01").item() == 1
    assert result.needs_action


def test_a_wall_that_reads_back_above_its_limit_is_measured_again(assessed):
    assert "was under the limit" in assessed(register((9, 7.5, 5.9, 6.2))).table["remeasure"].item()


@pytest.mark.parametrize("word", ["Previous", "Initial"])
def test_an_earlier_reading_beside_the_present_one_gives_the_rate(assessed, word):
    table = register([7.0], Date=["2024-03-14"], **{f"{word} thickness (mm)": 12.0})
    found = assessed(table | {f"{word} date": "2019-03-14"}).table.iloc[0]
    assert found["rule_life_years"] == pytest.approx(1, rel=1e-2)


def test_an_earlier_reading_with_no_date_is_asked_about(assessed):
    with pytest.raises(InputError, match="Previous date"):
        assessed(register([7.0], Date=["2024-03-14"], **{"Previous (mm)": 12.0}))


def test_pipe_data_that_is_not_needed_is_named(assessed):
    notes = assessed(register(NPS=6, **{"Design pressure (bar)": 40})).notes
    assert any(note.kind == "unused" and '"NPS"' in note.message for note in notes)
