import json
import re
import runpy
import shlex
from html import unescape
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name

import pytest

import wearcast
from wearcast.app.cli import command_called
from wearcast.app.spelling import command_line, flag, with_flags
from wearcast.catalogue import JOBS, job_called
from wearcast.simulate.fouling_rig import fouling_rig
from wearcast.simulate.weathered import weathered_fleet

OUTPUTS = {"report.html", "results.xlsx", "results.csv", "results.json"}


def understood(line):
    name, *words = shlex.split(line)
    return command_called(name)[1].understand(words)


@pytest.fixture
def saved(command, walls):
    Path("walls.csv").write_text(walls())


def test_json_is_the_python_result(command, saved):
    ran = command("wearcast assess walls.csv --below 5 --level 0.8 --seed 3 --json --out out")
    table = wearcast.assess("walls.csv", below=5, level=0.8, seed=3).table
    printed = json.loads(ran.out)
    assert ran.code == 0
    assert [row["life_low"] for row in printed["assets"]] == table["life_low"].tolist()
    assert "notes" in printed


def test_out_writes_a_report_with_the_command(command, saved):
    line = "wearcast assess walls.csv --below 5 --out 'my results'"
    ran = command(line)
    assert ran.out.index("fast") < ran.out.index("slow")
    assert {path.name for path in Path("my results").iterdir()} == OUTPUTS
    assert line in unescape(Path("my results/report.html").read_text("utf-8"))
    assert "report.html" in ran.err


@pytest.mark.parametrize("limit", ["-0.5", "-5e-1", "-.5"])
def test_standard_input_and_negative_limits(command, walls, limit):
    ran = command(f"wearcast assess - --below {limit} --method drift --json", walls(start=0))
    assert [row["limit"] for row in json.loads(ran.out)["assets"]] == [-0.5, -0.5]


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("asess walls.csv", "assess"),
        ("assess", "FILE"),
        ("assess walls.csv --belw 5", "--below"),
        ("assess walls.csv --level high", "--level"),
        ("assess walls.csv --level 90", "level"),
        ("assess walls.csv --value valu", '"value"'),
        ("assess walls.csv --shift colder", "--shift"),
        ("assess walls.csv --method drift --out walls.csv", "walls.csv"),
        ("assess walls.csv --group crude unit", "quotes"),
        ("assess missing.csv", "missing.csv"),
        ("assess - --json", "standard input"),
        ("fit walls.csv", "--target"),
        ("predict walls.csv walls.csv", "walls.csv"),
        ("example lazers", "lasers"),
        ("serve --port 70000", "--port"),
    ],
)
def test_bad_input_exits_2_with_one_message(command, saved, line, named):
    ran = command(f"wearcast {line}")
    assert (ran.code, ran.out) == (2, "")
    assert ran.err.count("Error:") == 1
    assert named in ran.err


@pytest.mark.parametrize("line", ["assess walls.csv --value", "assess walls.csv --level", ""])
def test_errors_keep_users_text_as_text(command, saved, line):
    ran = command(f"wearcast {line} '[red]\x1b[2J'")
    assert "[red]\\x1b[2J" in ran.err
    assert "\x1b" not in ran.err


def test_an_input_is_never_overwritten(command, walls):
    Path("results.csv").write_text(walls())
    ran = command("wearcast assess results.csv --method drift --out .")
    assert (ran.code, ran.out) == (2, "")
    assert [path.read_text() for path in Path().iterdir()] == [walls()]


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ("a b c", ["a", "b", "c"]),
        ("a,b,c", ["a", "b", "c"]),
        ("a, b, c", ["a", "b", "c"]),
        ("a --features b", ["a", "b"]),
        ("'Flow, kg/s' b", ["Flow, kg/s", "b"]),
    ],
)
def test_lists_of_names(typed, names):
    assert understood(f"fit x.csv --features {typed} --target y")[1]["features"] == names


@pytest.mark.parametrize("train", [0.25, 1000])
def test_training_rows_are_a_share_or_a_count(train):
    assert understood(f"fit x.csv --target y --train {train}")[1]["train"] == train


def test_a_shift_makes_a_scenario(command):
    site = weathered_fleet(4, 12, shared=True)
    site.readings.to_csv("loss.csv", index=False)
    site.drivers.to_csv("weather.csv", index=False)
    line = "wearcast assess loss.csv --above 250 --drivers weather.csv --method drivers --json"
    usual, cooler = (
        json.loads(command(f"{line} {more}").out) for more in ("", "--shift temp_c=-5")
    )
    assert cooler["assets"][0]["life_median"] > usual["assets"][0]["life_median"]


def test_backtest_scores_the_methods_asked_for(command, saved):
    ran = command("wearcast backtest walls.csv --methods kalman,drift --origins 2 --json")
    assert {row["method"] for row in json.loads(ran.out)["assets"]} == {"kalman", "drift"}


def test_a_saved_sensor_predicts(command):
    rig = fouling_rig(80)
    rig[:70].to_csv("rig.csv", index=False)
    rig[70:].drop(columns="Rf").to_csv("new.csv", index=False)
    assert (
        command("wearcast fit rig.csv --target Rf --features wall1,inlet,speed --model m.json").code
        == 0
    )
    rows = json.loads(command("wearcast predict m.json new.csv --json").out)["assets"]
    assert len(rows) == 10
    assert all(row["Rf_low"] < row["Rf_predicted"] < row["Rf_high"] for row in rows)


def test_inspect_names_the_row_of_a_bad_cell(command, walls):
    ran = command("wearcast inspect -", walls().replace("9.49", "nine"))
    assert ran.code == 0
    assert "row 3" in ran.out
    assert "nine" in ran.out


def test_version(command):
    assert command("wearcast --version").out.strip() == wearcast.__version__


def test_an_output_named_like_a_file_is_that_file(command):
    command("wearcast example coupons")
    assert command("wearcast assess coupons.csv --method drift --out lives.csv").code == 0
    assert Path("lives.csv").read_text("utf-8-sig").startswith("asset,status")
    assert command("wearcast assess coupons.csv --method drift --out coupons.csv").code == 2


@pytest.mark.parametrize(
    ("words", "inputs", "options"),
    [
        ("a.csv b.csv", [["a.csv", "b.csv"]], {}),
        ("a.csv --below 5 b.csv", [["a.csv", "b.csv"]], {"below": 5}),
        ("--asset tag walls.csv", ["walls.csv"], {"asset": "tag"}),
        ("walls.csv --asset line point", ["walls.csv"], {"asset": ["line", "point"]}),
        ("walls.csv --asset line,point", ["walls.csv"], {"asset": ["line", "point"]}),
        ("walls.csv --asset 'Tag, unit'", ["walls.csv"], {"asset": "Tag, unit"}),
        ("- --below t_min --no-dayfirst", ["-"], {"below": "t_min", "dayfirst": False}),
        ("- --as_of 3 --dayfirst=false", ["-"], {"as_of": "3", "dayfirst": False}),
        ("- --shift temp=-5 rh=2", ["-"], {"shift": {"temp": -5, "rh": 2}}),
    ],
)
def test_words_become_pythons_values_and_spell_back(saved, words, inputs, options):
    assert understood(f"assess {words}") == (inputs, options)
    again = command_line("assess", ["-"], options).removeprefix("wearcast")
    assert understood(again) == (["-"], options)


@pytest.mark.parametrize("name", JOBS)
def test_a_jobs_flags_are_its_functions_arguments(command, name):
    job = job_called(name)
    parameters = signature(resolve_name(job.function)).parameters
    helped = command(f"wearcast {name} --help").out
    assert "`" not in helped
    for option, one in job.options.items():
        assert flag(option) in helped
        if name != "inspect" and not one.required:
            assert parameters[option].default == one.default


def test_a_message_spells_an_option_as_its_flag(command, saved):
    with pytest.raises(wearcast.InputError, match="`as_of`"):
        wearcast.assess("walls.csv", as_of=-1)
    assert "--as-of" in command("wearcast assess walls.csv --as-of -1").err
    said = with_flags('`dayfirst=False`, `value="all"`, `wall`', ["dayfirst", "value"])
    assert said == "--no-dayfirst, --value all, `wall`"


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("assess walls.csv --below 5 --fail-on-alarm", 0),
        ("assess walls.csv --below 7 --fail-on-alarm", 3),
        ("assess walls.csv --below 7", 0),
        ("thickness dated.csv --below 3 --as-of 2008-01-01 --fail-on-alarm", 0),
        ("thickness dated.csv --below 3 --as-of 2020-01-01 --fail-on-alarm", 3),
    ],
)
def test_an_alarm_has_its_own_exit_code_if_asked(command, saved, walls, line, code):
    Path("dated.csv").write_text(re.sub(r",(\d),", r",200\1-06-30,", walls()))
    ran = command(f"wearcast {line} --method drift --out out.csv")
    assert (ran.code, "fast" in ran.out, Path("out.csv").exists()) == (code, True, True)


def test_a_lone_asset_that_is_overdue_is_an_alarm(command):
    Path("one.csv").write_text("time,value\n0,10\n1,9.6\n2,8.9\n3,8.55\n4,8.0\n")
    ran = command("wearcast assess one.csv --below 6 --as-of 7.5 --fail-on-alarm")
    assert "may already have reached its limit" in ran.out
    assert ran.code == 3


def test_several_files_are_one_table(command, saved, walls):
    header, *lines = walls().splitlines()
    Path("a.csv").write_text("\n".join([header, *lines[::2]]))
    Path("b.csv").write_text("\n".join([header, *lines[1::2]]))
    whole, parts = (
        json.loads(command(f"wearcast assess {files} --below 5 --method drift --json").out)
        for files in ("walls.csv", "a.csv b.csv")
    )
    assert parts["assets"] == whole["assets"]


def test_the_manual_matches_the_commands():
    tables = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "command_tables.py"))
    assert tables["PAGE"].read_text("utf-8") == tables["page"](), "Run docs/command_tables.py"
