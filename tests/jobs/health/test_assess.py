"""`assess_health` on simulated pumps whose true lives are known."""

import json

import numpy as np
import pandas as pd
import pytest

import wearcast
from wearcast import InputError, assess_health
from wearcast.report.exports import as_json
from wearcast.simulate.pumps import pumps

pytestmark = pytest.mark.filterwarnings("error")

TABLE, FAILED, LIVES = pumps(12, 6, step=12, duty="steady", faults=1, seed=2)
LAST = TABLE.day == TABLE.groupby("pump").day.transform("max")
BROKE = TABLE.pump.isin(FAILED)
ENDS = TABLE[LAST & BROKE][["pump", "day"]]
UNIT = LIVES.idxmax()


def lives(result):
    return result.table.set_index("asset").sort_index()[["life_low", "life_median", "life_high"]]


def roles(result):
    return result.sensors.set_index("column").role


def row_of(result, unit=UNIT):
    return result.table.set_index("asset").loc[unit]


@pytest.fixture(scope="module")
def plain():
    return assess_health(TABLE, failed=FAILED)


def test_lives_hold_under_changing_loads_and_several_faults():
    held = []  # One fleet's share varies with the failures that it happens to have.
    for seed, duty in enumerate(["varying", "modes"] * 2):
        table, failed, truth = pumps(40, 60, step=10, duty=duty, faults=2 + seed // 2, seed=seed)
        result = assess_health(table, failed=failed)
        low, median, high = lives(result).to_numpy().T
        held.append((low <= truth) & (truth <= high))
        assert 0.85 <= result.track_record.coverage <= 0.96
        assert np.abs(median - truth)[truth < 100].median() < 25
        assert result.track_record.error_ratio < 0.9
        found = roles(result)
        assert found[found == "condition"].index.tolist() == ["load (%)"]
        assert (found["vibration (mm/s)"], found["supply voltage (V)"]) == ("sensor", "unused")
    assert 0.85 <= np.mean(held) <= 0.96


def test_survivors_lengthen_the_lives_of_a_young_fleet():
    table, names, _ = pumps(120, 0, step=12, duty="steady", faults=1, wear_share=0.3)
    ends = table.groupby("pump").day.max()
    seen = table[(table.day <= 520) & (~table.pump.isin(names[:20]) | (table.day <= 100))]
    failed = [name for name in names[20:] if ends[name] <= 520]
    young = lives(assess_health(seen, failed=failed)).life_median[names[:20]]
    assert ends[failed].median() < 450 and young.median() + 100 > 520


def test_the_table_is_laid_out_like_that_of_assess(plain):
    assert set(plain.table.asset) == set(LIVES.index)
    assert list(plain.table)[:14] == [
        *("asset", "status", "readings", "last_time", "last_reading", "estimate", "limit"),
        *("rate", "rate_low", "rate_high", "life_low", "life_median", "life_high", "flags"),
    ]
    np.testing.assert_array_equal(plain.life_quantiles().sort_index(), lives(plain))
    row = row_of(plain)
    assert plain.probability_before(row.last_time + row.life_median)[UNIT] == pytest.approx(
        0.5, abs=0.01
    )
    health = plain.curves[plain.curves.failed].groupby("asset").health
    assert health.nth(3).mean() == pytest.approx(1, abs=0.1)
    assert health.last().mean() == pytest.approx(0, abs=0.15)
    assert "only 12 failures" in str(plain.notes)


def test_order_units_and_noise_columns_change_nothing(plain):
    rng = np.random.default_rng(0)
    table = TABLE.assign(day=24 * TABLE.day)
    table.iloc[:, 3:] = table.iloc[:, 3:] * rng.choice([-1e3, 1e-4], 9) + 5
    table = table.assign(**{f"x{k}": rng.normal(size=len(table)) for k in range(8)})
    table = table.sample(frac=1, random_state=0).iloc[:, ::-1]
    np.testing.assert_allclose(lives(assess_health(table, failed=FAILED)) / 24, lives(plain), 0.02)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (TABLE.assign(Failed=(LAST & BROKE).astype(int)), {}),
        (TABLE.assign(Failed=BROKE), {}),
        (TABLE.assign(censored=(~BROKE).astype(int)), {}),
        (TABLE.assign(Status=np.where(BROKE, "failed", "running")), {}),
        (TABLE.assign(log=np.where(LAST & BROKE, "Seal failure", "no failure")), {"events": "log"}),
        (TABLE.assign(end=TABLE.pump.map(dict(ENDS.to_numpy()))), {"failed": "end"}),
        (TABLE, {"failed": ", ".join(FAILED).lower()}),
        (TABLE, {"failed": dict(ENDS.to_numpy())}),
        (TABLE, {"failed": ENDS[["pump"]]}),
        (
            TABLE,
            {
                "events": pd.concat(
                    [ENDS.assign(event="failure"), ENDS.assign(day=9, event="greased")]
                )
            },
        ),
    ],
)
def test_failures_may_be_given_in_any_form(plain, table, options):
    pd.testing.assert_frame_equal(lives(assess_health(table, **options)), lives(plain))


def test_dates_give_the_same_lives_and_a_report(plain, tmp_path):
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(TABLE.groupby("pump").ngroup() * 30, "D")
    table = TABLE.assign(day=start + pd.to_timedelta(TABLE.day, "D")).rename(
        columns={"day": "date"}
    )
    result = assess_health(table, failed=FAILED)
    np.testing.assert_allclose(lives(result), lives(plain), 0.02)
    assert len(json.loads(as_json(result))["assets"]) == len(LIVES)
    wearcast.write_report(result, tmp_path / "r.html")
    assert "may have failed as early as" in (tmp_path / "r.html").read_text("utf-8")


def test_readings_after_a_failure_begin_a_new_life(plain):
    repaired, own = FAILED[0], TABLE.pump == UNIT
    failure = ENDS.set_index("pump").day[repaired]
    table = TABLE.assign(pump=TABLE.pump.mask(own, repaired), day=TABLE.day + own * (failure + 30))
    row = row_of(assess_health(table, failed=ENDS), repaired)
    assert row.life_median == pytest.approx(row_of(plain).life_median, rel=0.02)


def test_as_of_hides_all_that_came_later():
    early = [name for name, day in ENDS.to_numpy() if day <= 620]
    cut = assess_health(TABLE[TABLE.day <= 620], failed=early)
    result = assess_health(TABLE, failed=FAILED, as_of=620)
    waited = 620 - cut.table.set_index("asset").last_time
    np.testing.assert_allclose(lives(result), lives(cut).sub(waited, axis=0).clip(0).sort_index())


def test_columns_that_give_the_answer_away_are_refused(plain):
    total = TABLE.groupby("pump").day.transform("max")
    left = total - TABLE.day
    leaks = {
        "a": left + np.random.default_rng(0).normal(0, 3, len(left)),
        "b": left.clip(upper=200),
        "c": TABLE.day / total,
        "d": total,
        "e": (left < 60).astype(int),
        "RUL": np.sqrt(left).round(-1),
    }
    result = assess_health(TABLE.assign(**leaks, hours=24 * TABLE.day), time="day", failed=FAILED)
    assert (roles(result)[list(leaks)] == "refused").all() and roles(result)["hours"] == "unused"
    pd.testing.assert_frame_equal(lives(result), lives(plain))
    with pytest.raises(InputError, match="gives away the remaining life"):
        assess_health(TABLE.assign(**leaks), failed=FAILED, sensors=["a", "vibration"])


def test_a_fault_never_seen_before_cuts_the_low_end(plain):
    table = TABLE.copy()
    table.loc[table.index[table.pump == UNIT][-4:], "seal leakage (mL/h)"] += 20
    row = row_of(assess_health(table, failed=FAILED))
    assert row["flags"] == "unfamiliar" and row.life_low < row_of(plain).life_low / 10


def test_a_unit_worn_beyond_all_the_failures_comes_first():
    extra = TABLE[TABLE.pump == FAILED[0]].assign(pump="P-900")
    extra.iloc[-5:, 3:5] += np.array([1.5, 6.0])
    result = assess_health(pd.concat([TABLE, extra]), failed=FAILED)
    first = result.table.iloc[0]
    assert (first.asset, first.status, result.needs_action) == ("P-900", "past_limit", True)
    assert first.life_median < 30 and first.leading_sensors.startswith("vibration")


def test_spikes_dead_sensors_and_empty_units_spoil_nothing(plain):
    table = pd.concat([TABLE, pd.DataFrame({"pump": ["P-new"], "day": [0.0]})], ignore_index=True)
    table.loc[[20, 200], "vibration (mm/s)"] = [-9999, 70]
    table.loc[table.pump == UNIT, "oil temperature (°C)"] = np.nan
    result = assess_health(table, failed=FAILED)
    np.testing.assert_allclose(lives(result).life_median[:-1], lives(plain).life_median, 0.15)
    assert row_of(result)["flags"] == "silent_sensor"
    assert row_of(result, "P-new").status == "too_few_readings"


def test_a_record_that_starts_in_mid_life_gets_a_wider_interval_that_holds():
    table, failed, truth = pumps(40, 100, step=8, duty="steady", faults=1, seed=1)
    recent = table.day > table.groupby("pump").day.transform("max") - 80
    whole, part = (
        lives(assess_health(t, failed=failed))
        for t in (table, table[recent | table.pump.isin(failed)])
    )
    assert 0.83 <= truth.between(part.life_low, part.life_high).mean() <= 0.97
    assert (part.life_high - part.life_low).median() > (whole.life_high - whole.life_low).median()


def test_a_history_with_no_running_unit_gives_its_track_record(tmp_path):
    result = assess_health(TABLE[BROKE], failed="all")
    wearcast.write_report(result, tmp_path / "r.xlsx")
    assert result.table.empty and result.track_record.assets == 12


def test_with_no_telling_sensor_lives_rest_on_age():
    result = assess_health(TABLE, failed=FAILED, sensors=["supply voltage"])
    assert "age alone" in str(result.notes) and lives(result).notna().all(axis=None)
    assert 0.7 < result.track_record.error_ratio < 1.3


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (TABLE, {}, "which units failed"),
        (TABLE, {"failed": FAILED[:4]}, "too few failures to learn from: 4"),
        (TABLE, {"failed": []}, "too few failures"),
        (TABLE, {"failed": FAILED, "as_of": -5}, "too few failures"),
        (TABLE, {"failed": [*FAILED, "P-77"]}, '"P-77", but'),
        (TABLE, {"failed": "flow"}, "does not mark or date"),
        (TABLE[["pump", "day"]], {"failed": FAILED}, "0 columns of sensors"),
        (pd.concat([TABLE, TABLE.assign(**{"load (%)": 3})]), {"failed": FAILED}, "start again"),
    ],
)
def test_bad_input_is_named(table, options, words):
    with pytest.raises(InputError, match=words):
        assess_health(table, **options)


def test_a_row_for_each_sensor_gives_the_same(plain):
    long = TABLE.melt(["pump", "day"], var_name="Sensor name", value_name="Value")
    result = assess_health(long, asset="pump", time="day", failed=FAILED)
    assert lives(result).to_numpy() == pytest.approx(lives(plain).to_numpy(), rel=0.02)


def test_a_denial_holds_only_for_its_own_clause(plain):
    sound = TABLE[LAST & ~BROKE][["pump", "day"]].assign(event="Inspected, no failure found")
    events = pd.concat([ENDS.assign(event="Bearing failed, not repairable"), sound])
    assert lives(assess_health(TABLE, asset="pump", time="day", events=events)).equals(lives(plain))


def test_failed_and_suspended_may_be_letters(plain):
    marked = TABLE.assign(state=np.where(BROKE, "F", "S"))
    result = assess_health(marked, asset="pump", time="day", failed="state")
    assert lives(result).equals(lives(plain))


def test_a_unit_past_its_limit_has_no_median_life_left():
    twins = TABLE[BROKE].assign(pump=lambda rows: rows.pump.astype(str) + " again")
    result = assess_health(pd.concat([TABLE, twins]), asset="pump", time="day", failed=FAILED)
    worn = result.table[result.table.status == "past_limit"]
    assert len(worn) and (worn.life_median == 0).all() and (worn.life_high > 0).any()


def with_event_on_a_running_unit(event):
    day = TABLE.day[TABLE.pump == UNIT].iloc[-5]
    return pd.concat(
        [ENDS.assign(event="failure"), ENDS[:1].assign(pump=UNIT, day=day, event=event)]
    )


@pytest.mark.parametrize("event", ["Sensor replaced", "Vibration probe failed"])
def test_an_event_that_may_be_a_sensors_is_asked_about(event):
    with pytest.raises(InputError, match="may be about a sensor"):
        assess_health(TABLE, events=with_event_on_a_running_unit(event))


@pytest.mark.parametrize(
    ("event", "renews"),
    [("Insulation removed and replaced", False), ("Pump replaced", True), ("Gasket failed", True)],
)
def test_a_new_fitting_begins_no_new_life(plain, event, renews):
    row = row_of(assess_health(TABLE, events=with_event_on_a_running_unit(event)))
    assert row.readings == (4 if renews else row_of(plain).readings)


def test_a_failure_without_a_name_is_noted():
    ends = ENDS.assign(pump=ENDS.pump.mask(np.arange(len(ENDS)) == 3))
    [note] = [note for note in assess_health(TABLE, failed=ends).notes if note.kind == "blank"]
    assert "row 5" in note.message and "skipped 1 row" in note.message
