import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wearcast.tables.schema.codes import split_signals


@given(st.lists(st.tuples(st.integers(-1, 2), st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_signals_agree_with_a_plain_sort(rows):
    codes, times, values = np.array(rows).T
    signals = split_signals(codes, 3, 1.0 * times, 1.0 * values, np.arange(len(rows)), "")
    for code, signal in enumerate(signals):
        expected = sorted((t, v, at) for at, (own, t, v) in enumerate(rows) if own == code)
        assert list(zip(signal.time, signal.value, signal.rows, strict=True)) == expected
