"""Seeded properties: everything is accounted for, and the layout does not matter."""

import numpy as np
import pandas as pd
import pytest

from wearcast.core.source import FILE_STRIDE
from wearcast.tables.schema.gathering import gather

POINTS = ["Bottom", "Top"]


def register(rng):
    names = [f"L-{n}" for n in range(rng.integers(2, 5))]
    dates = pd.date_range("2005-03-14", periods=rng.integers(2, 6), freq="1000D")
    index = pd.MultiIndex.from_product([names, dates, POINTS], names=["CML", "Date", "Position"])
    frame = pd.DataFrame({"Thickness (mm)": rng.uniform(7, 9, len(index)).round(2)}, index)
    frame = frame.reset_index()
    return frame.assign(
        **{"t_min (mm)": frame["CML"].map(dict(zip(names, range(3, 7), strict=False)))}
    )


def untidy(rng):
    frame = register(rng)
    count, own = len(frame), pd.factorize(frame["CML"])[0]
    extras = {
        "Inspector": rng.choice(["Ann", "Bo"], count),
        "Temperature": 20.0 * own,
        "Flow": rng.random(count),
        "Mystery": 1.5 * own,
        "Work order no": rng.permutation(count),
        "Installed": "1999-01-01",
        "Next due": "2031-01-01",
        "Nominal": 9.5,
        "Remaining life": 3.0 + own,
        "Spare": np.nan,
        "Circuit": "C-1",
    }
    frame = frame.assign(**{name: cells for name, cells in extras.items() if rng.random() < 0.6})
    for column in ("CML", "Date", "Thickness (mm)"):
        frame[column] = frame[column].mask(rng.random(count) < 0.08)
    return frame.sample(frac=1, random_state=rng).sample(frac=1, axis=1, random_state=rng)


@pytest.mark.parametrize("files", [1, 2])
@pytest.mark.parametrize("seed", range(12))
def test_every_row_and_column_is_used_or_named(write, seed, files):
    frame = untidy(np.random.default_rng(seed))
    parts = (
        [frame]
        if files == 1
        else [frame.iloc[: 2 * len(frame) // 3], frame.iloc[len(frame) // 3 :]]
    )
    found = gather([write(part.to_csv(index=False), f"{n}.csv") for n, part in enumerate(parts)])
    accounts, notes = found.accounts, " ".join(note.message for note in found.notes)
    assert sorted([*accounts.used, *accounts.unused]) == sorted(frame.columns)
    assert all(f'"{column}"' in notes for column in frame.columns)
    assert all(reason in notes for reason in accounts.unused.values())

    read = [row for asset in found.assets for row in asset.signal.rows]
    skipped = [row for rows in accounts.skipped.values() for row in rows]
    offsets = [0] if files == 1 else [FILE_STRIDE, 2 * FILE_STRIDE]
    rows = [
        at + 2 + offset
        for part, offset in zip(parts, offsets, strict=True)
        for at in range(len(part))
    ]
    assert sorted(read + skipped) == rows
    whole = frame.dropna(subset=["CML", "Date", "Thickness (mm)"])
    assert sorted(v for a in found.assets for v in a.signal.value) == sorted(
        whole["Thickness (mm)"]
    )
    assert ("Skipped" in notes) == (len(whole) < len(frame))


@pytest.mark.parametrize("seed", range(4))
def test_a_register_is_the_same_long_or_wide_as_csv_or_xlsx(tmp_path, contents, seed):
    long = register(np.random.default_rng(seed))
    cells = long.set_index(["CML", "t_min (mm)", "Date", "Position"])["Thickness (mm)"]
    both = cells.unstack(["Date", "Position"])
    both.columns = [f"{date:%Y-%m-%d} {point}" for date, point in both.columns]
    wide = [cells.unstack("Position"), cells.unstack("Date"), both]
    expected = contents(long)
    assert len(expected) == 2 * long["CML"].nunique()
    for frame in (long, *(one.reset_index() for one in wide)):
        frame.to_csv(tmp_path / "a.csv", index=False)
        frame.to_excel(tmp_path / "a.xlsx", index=False, engine="xlsxwriter")
        assert contents(tmp_path / "a.csv") == contents(tmp_path / "a.xlsx") == expected


def test_a_job_keeps_its_own_columns():
    frame = register(np.random.default_rng(0)).assign(Pressure=lambda own: 10.0 * own["t_min (mm)"])
    found = gather(frame, reserved={"Pressure": "design pressure"})
    assert found.accounts.used["Pressure"] == "design pressure" and not found.assets[0].covariates


def test_an_undated_reading_past_the_limit_is_pointed_out():
    found = gather({"time": [0, 1, None], "wall": [9, 8, 2]}, below=3)
    assert [note.row for note in found.notes if "past the limit" in note.message] == [4]
