import pandas as pd
import pytest

from wearcast import assess_thickness


@pytest.fixture(autouse=True)
def today(monkeypatch):
    monkeypatch.setenv("WEARCAST_TODAY", "2026-10-01")


@pytest.fixture
def assessed(tmp_path):
    """Assess a register that is given as the text of a file."""

    def run(text, method="drift", **options):
        path = tmp_path / "register.csv"
        path.write_text(text if isinstance(text, str) else pd.DataFrame(text).to_csv(index=False))
        return assess_thickness(path, method=method, **options)

    return run
