import numpy as np
import pytest

from wearcast.jobs.fouling.cleaning import cheapest_run
from wearcast.jobs.fouling.datasheet.equipment import Prices

RUN = np.linspace(0, 3000, 30_001)


def test_a_steadily_rising_loss_has_the_closed_form_optimum():
    plan = cheapest_run(RUN, 1.5 * RUN, 40, Prices(cleaning=20_000, outage_days=4))
    assert plan.best == pytest.approx(np.sqrt(4**2 + 2 * 20_000 / 1.5) - 4, abs=0.1)
    assert plan.daily_loss == pytest.approx(60)


def test_at_the_optimum_the_loss_equals_the_mean_cost_and_the_window_is_two_percent():
    plan = cheapest_run(RUN, -600 * np.expm1(-RUN / 150), 0, Prices(25_000, 3))
    curve = plan.curve.set_index("run_days")
    least = curve.loc[plan.best, "mean_cost"]
    assert curve.loc[plan.best, "daily_loss"] == pytest.approx(least, rel=1e-3)
    ends = curve.loc[[plan.earliest, plan.latest], "mean_cost"].tolist()
    assert ends == pytest.approx([1.02 * least] * 2, rel=1e-3)


def test_cleaning_does_not_pay_under_a_low_plateau():
    plan = cheapest_run(RUN, -100 * np.expm1(-RUN / 30), 0, Prices(25_000, 3))
    assert not plan.pays
    assert plan.earliest == plan.latest == np.inf
