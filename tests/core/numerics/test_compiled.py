from unittest.mock import Mock

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from wearcast.core.numerics.compiled import compiled


def double(x):
    return 2 * x


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(("pattern", "content"), [("*.nbc", b""), ("*.nbi", b"\x80\x04junk")])
def test_a_damaged_cache_is_rebuilt(cache, pattern, content):
    compiled(double)(1)
    [path] = cache.rglob(pattern)
    path.write_bytes(content)
    assert compiled(double)(2) == 4
    again = compiled(double)
    assert again(3) == 6 and again.stats.cache_hits


def test_a_cache_without_room_is_done_without(cache, monkeypatch):
    monkeypatch.setattr(IndexDataCacheFile, "save", Mock(side_effect=OSError(28, "No space left")))
    assert compiled(double)(2) == 4
