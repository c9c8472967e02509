import ht
import numpy as np
import pytest

from wearcast.jobs.fouling.heat.streams import duty_per_kelvin, log_mean, mean_difference


def correction_factor(*ends, shells=1):
    return mean_difference(ends, "shell_and_tube", shells) / mean_difference(ends, "counterflow")


def test_worked_values():
    assert mean_difference((100, 60, 30, 40.2), "counterflow") == pytest.approx(43.2004, abs=5e-5)
    assert mean_difference((100, 60, 30, 40.2), "parallel") == pytest.approx(39.7525, abs=5e-5)
    assert correction_factor(130, 110, 15, 85) == pytest.approx(0.94384, abs=5e-6)
    assert mean_difference((100.1, 70.3, 20.4, 50.2), "counterflow") == pytest.approx(
        49.9, abs=1e-12
    )


@pytest.mark.parametrize("shells", [1, 2, 4])
@pytest.mark.parametrize("ends", [(130, 80, 15, 85), (100, 70, 20, 50), (200, 195, 20, 150)])
def test_correction_factor_agrees_with_ht(ends, shells):
    assert correction_factor(*ends, shells=shells) == pytest.approx(
        ht.F_LMTD_Fakheri(*ends, shells)
    )


def test_impossible_temperatures_give_nan_without_warnings():
    with np.errstate(all="raise"):
        assert np.isnan(log_mean(np.array([-1.0, 0, -3]), np.array([5.0, 5, -4]))).all()
        assert np.isnan(correction_factor(100, 30, 20, 90))  # Too deep a cross for one shell.
        assert np.isnan(correction_factor(100, 20, 20, 90, shells=2))


@pytest.mark.parametrize("rates", [(2.0, 5.0), (5.0, 2.0), (3.0, 3.0), (np.inf, 2.0)])
@pytest.mark.parametrize(
    ("arrangement", "shells"),
    [("counterflow", 1), ("parallel", 1), ("shell_and_tube", 1), ("shell_and_tube", 3)],
)
def test_effectiveness_and_mean_difference_are_two_routes_to_one_duty(arrangement, shells, rates):
    duty = 80 * duty_per_kelvin(3.0, *rates, arrangement, shells)
    ends = 100, 100 - duty / rates[0], 20, 20 + duty / rates[1]
    assert 3.0 * mean_difference(ends, arrangement, shells) == pytest.approx(duty)
