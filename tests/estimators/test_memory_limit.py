import psutil
import pytest

from graphssl.estimators.memory import require_memory


@pytest.mark.parametrize("error", [RuntimeError("PdhAddEnglishCounterW failed."), OSError(), psutil.AccessDenied()])
def test_the_memory_is_checked_where_the_swap_is_unknown(monkeypatch, error):
    def fail():
        raise error

    monkeypatch.setattr(psutil, "swap_memory", fail)
    require_memory(60_000_000, "A small job", "")
    with pytest.raises(ValueError, match="A huge job needs about"):
        require_memory(2 * psutil.virtual_memory().total, "A huge job", "")
