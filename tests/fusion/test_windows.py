import numpy as np
import pytest

from wearcast.fusion.windows import (
    Cells,
    Integral,
    average_repeats,
    interpolate_near,
    window_bounds,
)


def test_means_match_a_fine_grid_of_nearest_readings():
    rng = np.random.default_rng(0)
    time, value = np.sort(rng.uniform(0, 100, 60)), rng.normal(size=60)
    fine = np.arange(0, 100, 0.002)
    gaps = np.abs(fine[:, None] - time)
    nearest = np.where(gaps.min(axis=1) <= 1, value[gaps.argmin(axis=1)], np.nan)
    start = rng.uniform(10, 60, 8)
    end = start + rng.uniform(8, 30, 8)
    means, lengths = Integral.of(time, value, 1.0).means(start, end)
    inside = [nearest[(fine >= a) & (fine < b)] for a, b in zip(start, end, strict=True)]
    assert means == pytest.approx([np.nanmean(part) for part in inside], abs=2e-3)
    assert lengths == pytest.approx([np.isfinite(part).sum() * 0.002 for part in inside], abs=0.02)


def test_a_burst_of_readings_counts_only_for_its_length():
    time = np.r_[np.arange(9.0), np.linspace(8.99, 9.01, 500), 10]
    value = np.where(np.abs(time - 9) < 0.5, 10.0, 0.0)
    mean, _ = Integral.of(time, value, 1.0).means(np.array([0.0]), np.array([10.0]))
    assert mean == pytest.approx([1.0], abs=0.02)


def test_a_window_in_a_gap_is_empty():
    time = np.r_[0:10, 50:60].astype(float)
    mean, length = Integral.of(time, time, 1.0).means(np.array([20.0]), np.array([30.0]))
    assert np.isnan(mean[0]) and length[0] == 0
    assert np.isnan(interpolate_near(time, time, np.array([5.5, 30.0]), 2.0)).tolist() == [
        False,
        True,
    ]


def test_small_changes_on_a_large_level_survive():
    time = 1.7e9 + np.arange(100_000.0)
    value = 1e9 + 1e-4 * (time >= time[-10])
    mean, _ = Integral.of(time, value, 1.0).means(time[[-5]], time[[-1]])
    assert mean[0] - 1e9 == pytest.approx(1e-4, rel=0.01)


@pytest.mark.parametrize(
    ("alignment", "expected"),
    [("around", (5, 20)), ("before", (0, 10)), ("after", (10, 30)), ("at", (9.5, 10.5))],
)
def test_windows_follow_uneven_times(alignment, expected):
    start, end = window_bounds(np.array([0.0, 10, 30, 40]), alignment, 1.0)
    assert (start[1], end[1]) == expected


def test_cells_add_up_to_their_windows_even_when_sampled():
    edges = np.array([0, 0.3, 5, 500])
    cells = Cells.joined([Cells.of(edges, 1.0)] * 2)
    assert cells.totals(cells.middle) == pytest.approx(np.tile(np.diff(edges**2) / 2, 2))


def test_repeated_times_are_averaged():
    time, value = average_repeats(np.array([1.0, 1, 2]), np.array([1.0, 3, 5]))
    assert (time.tolist(), value.tolist()) == ([1, 2], [2, 5])
