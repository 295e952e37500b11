"""The page's estimate of the time that some work has left."""

from types import SimpleNamespace

from graphssl import progress
from graphssl.web import live


def test_the_time_left_follows_the_pace_so_far(monkeypatch):
    clock, page = SimpleNamespace(monotonic=lambda: 100), live.Live("table", "table.csv")
    monkeypatch.setattr(live, "time", clock)
    with page.reporting(), progress.bar("Encoding texts", 40) as bar:
        bar.update(10)
        assert page.state()["work"][0]["seconds_left"] is None
        clock.monotonic = lambda: 130
        assert page.state()["work"] == [{"what": "Encoding texts", "done": 10, "total": 40, "seconds_left": 90}]
