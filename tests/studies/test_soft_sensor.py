import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from wearcast import InputError
from wearcast.simulate.fouling_rig import fouling_rig
from wearcast.studies import sensor_file
from wearcast.studies.soft_sensor import fit_sensor, predict_table

VERSION_1 = Path(__file__).with_name("sensor_v1.json")
RIG = fouling_rig(1700).iloc[::10].reset_index(drop=True)


@pytest.fixture(scope="module")
def result():
    return fit_sensor(RIG, target="Rf", train=100)


def messages(result, kind):
    return [str(note) for note in result.notes if note.kind == kind]


def test_scores_are_those_of_the_held_out_rows(result):
    scores, held = result.scores.set_index("kernel"), result.held_out
    assert list(scores.index) == ["mixed", "gaussian", "polynomial"]
    np.testing.assert_array_equal(held.measured, RIG.Rf[100:])
    error = held.predicted - held.measured
    assert scores.rmse[result.kernel] == pytest.approx(np.sqrt(np.mean(error**2)))
    assert scores.mean_relative_error[result.kernel] == pytest.approx(
        np.mean(abs(error / held.measured))
    )
    assert scores.r2[result.kernel] > 0.85
    assert scores.coverage[result.kernel] == held.measured.between(held.low, held.high).mean() > 0.8
    # A calibrated 90 % interval is 3.3 root-mean-square errors wide.
    assert 2.8 < (held.high - held.low).mean() / scores.rmse[result.kernel] < 4.5


def test_every_kernels_predictions_are_kept_and_the_training_rows_choose(result):
    scores, held = result.scores.set_index("kernel"), result.held_out
    for kernel, error in scores.mean_relative_error.items():
        relative = held[f"{kernel}_predicted"] / held.measured - 1
        np.testing.assert_allclose(held[f"{kernel}_relative_error"], relative)
        assert relative.abs().mean() == pytest.approx(error)
    assert result.kernel == scores.validation_rmse.idxmin() == scores.kept.idxmax()
    assert not messages(result, "leak")


def test_a_quadratic_is_given_to_the_polynomial_which_reloads(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"a": np.linspace(-1, 2, 50) + rng.normal(0, 0.1, 50), "b": rng.normal(size=50)}
    )
    table["y"] = table.a * table.b + table.a**2 + rng.normal(0, 0.02, 50)
    found = fit_sensor(table, target="y")
    assert found.kernel == "polynomial" and found.scores.r2[2] > 0.99
    sensor_file.save(found.sensor, tmp_path / "m.json")
    np.testing.assert_allclose(
        predict_table(tmp_path / "m.json", table[35:]).table.y_predicted, found.held_out.predicted
    )


def test_a_feature_made_from_the_target_is_named():
    table = RIG[:60].assign(u=lambda rig: 1 / (0.3 + rig.Rf))
    [said] = messages(fit_sensor(table, target="Rf"), "leak")
    assert said.startswith('"u" alone explains 99.')


def test_the_clock_is_not_taken_for_a_feature(result):
    assert result.sensor.features == ("inlet", "outlet", "wall1", "wall2", "wall3", "speed")
    assert "inlet, outlet" in messages(result, "assumed")[0]


def test_held_out_targets_cannot_reach_the_model_and_bad_scores_are_said(result):
    spoiled = fit_sensor(
        RIG.assign(Rf=RIG.Rf.where(RIG.index < 100, 1 - RIG.Rf)), target="Rf", train=100
    )
    np.testing.assert_array_equal(spoiled.held_out.predicted, result.held_out.predicted)
    assert "held only 0%" in messages(spoiled, "caution")[0]


def test_blank_rows_and_outliers_are_named():
    table = RIG[:60].copy()
    table.loc[3, "speed"], table.loc[20, "Rf"] = np.nan, 100 * table.Rf[20]
    found = fit_sensor(table, target="rf", features=["INLET", "wall2", "speed"])
    assert messages(found, "blank") == ['row 5: No number in "speed": left out.']
    assert messages(found, "set_aside")[0].startswith("row 22: Rf")
    assert found.scores.rmse[0] < 0.01


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": "fouling"}, "fouling"),
        ({"features": ["Rf", "inlet"]}, "is the target"),
        ({"train": 170}, "left to score"),
        ({"train": 3}, "must train"),
        ({"train": 20.5}, "share"),
        ({"level": 90}, "level"),
    ],
)
def test_bad_requests_are_explained(options, words):
    with pytest.raises(InputError, match=words):
        fit_sensor(RIG, **{"target": "Rf"} | options)


def test_a_saved_sensor_predicts_the_same_from_columns_in_any_order(result, tmp_path):
    sensor_file.save(result.sensor, tmp_path / "m.json")
    new = RIG[100:].drop(columns="Rf").iloc[:, ::-1]
    table = predict_table(tmp_path / "m.json", new).table
    assert list(table.columns) == [*new.columns, "Rf_predicted", "Rf_low", "Rf_high"]
    np.testing.assert_allclose(table.iloc[:, -3:], result.held_out.iloc[:, 2:5], rtol=1e-12)


def test_a_sensor_without_vectors_reloads(tmp_path):
    sensor = fit_sensor(RIG[:20].assign(Rf=2.0), target="Rf").sensor
    sensor_file.save(sensor, tmp_path / "m.json")
    np.testing.assert_allclose(predict_table(tmp_path / "m.json", RIG).table.Rf_high, 2.0)


def test_version_1_files_still_load():
    table = predict_table(
        VERSION_1, pd.DataFrame({"wall2": [47.0], "inlet": 28, "speed": 0.6})
    ).table
    np.testing.assert_allclose(
        table.iloc[0, -3:], [0.119695649, 0.109965002, 0.129426296], rtol=1e-6
    )


def test_blank_and_far_rows_in_new_data(result):
    new = RIG[:3].assign(speed=[np.nan, RIG.speed[1], 2.0])
    found = predict_table(result.sensor, new)
    width = found.table.Rf_high - found.table.Rf_low
    assert np.isnan(width[0])
    assert width[2] > 3 * width[1]
    assert messages(found, "extrapolated")[0].startswith('row 4: "speed"')


def test_new_data_must_match_the_sensor(result):
    with pytest.raises(InputError, match="speed"):
        predict_table(result.sensor, RIG.drop(columns="speed"))
    with pytest.raises(InputError, match="already has"):
        predict_table(result.sensor, RIG.assign(Rf_low=0))
    sensor = replace(result.sensor, feature_units=("°C",) * 5 + ("m/s",))
    with pytest.raises(InputError, match="trained in m/s"):
        predict_table(sensor, RIG.rename(columns={"speed": "speed (ft/s)"}))


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:500], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[1]", "not a wearcast model"),
        (lambda text: text.replace('"level": ', '"level": -'), "not as it was saved"),
        (lambda text: text.replace('"sensor"', '"sense"'), "damaged"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "newer"),
    ],
)
def test_damaged_or_newer_files_get_a_clear_error(tmp_path, damage, words):
    (tmp_path / "m.json").write_text(damage(VERSION_1.read_text()))
    with pytest.raises(InputError, match=words):
        sensor_file.load(tmp_path / "m.json")


def test_reformatting_is_not_damage(tmp_path):
    text = json.dumps(json.loads(VERSION_1.read_text(), parse_int=float), indent=2, sort_keys=True)
    (tmp_path / "m.json").write_text(text, "utf-8-sig", newline="\r\n")
    tables = [predict_table(path, RIG).table for path in (VERSION_1, tmp_path / "m.json")]
    pd.testing.assert_frame_equal(*tables)


def test_intervals_that_missed_the_held_out_rows_are_widened(tmp_path):
    rig = fouling_rig(400)
    result = fit_sensor(rig, target="Rf", train=60)
    assert result.scores.coverage[0] < 0.5 and "times as wide" in str(result.notes)
    sensor_file.save(result.sensor, tmp_path / "m.json")
    later = predict_table(tmp_path / "m.json", rig[60:]).table
    assert later.Rf.between(later.Rf_low, later.Rf_high).mean() == pytest.approx(0.9, abs=0.01)
