"""What the page shows, kept up to date in the background. This module is quick to import."""

import contextvars
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from graphssl import progress

if TYPE_CHECKING:
    from graphssl.web.desk import Desk

T = TypeVar("T")

# How often to look for labels from other processes, and for a change of the table's file.
_POLL_SECONDS = 1.0
# The pace of work is judged only after this long.
_SECONDS_TO_JUDGE = 2
_MOST_NOTICES = 20


class Live:
    """The state of a server, whose `revision` rises with each piece of news.

    Args:
        table: What the browser files its unsaved labels under.
        file: The name of the table's file.

    Attributes:
        desk: What answers the page's requests, once the table is open.
        failure: Why the table could not be opened, if it could not.
        notices: The latest warnings.
        work: The long loops that are running.
        on_news: Called after each piece of news, in any thread.
    """

    def __init__(self, table: str, file: str) -> None:
        self.table, self.file, self.revision, self.is_closed = table, file, 1, False
        self.desk: Desk | None = None
        self.failure: str | None = None
        self.notices: list[str] = []
        self.work: list[_Work] = []
        self.on_news: set[Callable[[], Any]] = set()
        self._changed = threading.Condition()

    def announce(self, is_news: bool = True) -> None:
        """Wake the stages, and if there is news the page's requests too."""
        with self._changed:
            self.revision += is_news
            self._changed.notify_all()
        for listener in list(self.on_news) if is_news else ():
            listener()

    def wait(self, is_done: Callable[[], Any], seconds: float) -> None:
        """Wait until some news makes a condition true, or until the time is up."""
        with self._changed:
            self._changed.wait_for(lambda: self.is_closed or is_done(), seconds)

    def notify(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices = [*self.notices, notice][-_MOST_NOTICES:]
            self.announce()

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show the library's progress bars on the page, for the work in a `with` block."""
        with progress._reported(lambda what, total: _Work(self, what, total)):
            yield

    def close(self) -> None:
        self.is_closed = True
        self.announce()

    def state(self) -> dict[str, Any]:
        phase = "ready" if self.desk else "failed" if self.failure else "opening"
        work = [each.state() for each in self.work]
        own = {"revision": self.revision, "phase": phase, "failure": self.failure, "notices": self.notices}
        return own | {"table": self.table, "file": self.file, "work": work} | (self.desk.state() if self.desk else {})


class Stage(Generic[T]):
    """A value that a thread computes again whenever its `source` gives another object. None there means: not yet.

    Sources that come and go during one computation are skipped, so a slow stage never falls further behind.

    Attributes:
        input: What the source gave last.
        value: The last result, or None.
        failure: Why the last computation failed, if it did.
        revision: How often those two have changed.
    """

    def __init__(self, live: Live, source: Callable[[], Any], compute: Callable[[Any], T]) -> None:
        self._live, self._source, self._compute = live, source, compute
        self._lock = threading.Lock()
        self.input: Any = None
        self.value: T | None = None
        self.failure: str | None = None
        self.revision = 0

    def start(self) -> None:
        threading.Thread(target=contextvars.copy_context().run, args=[self._follow], daemon=True).start()

    @property
    def is_behind(self) -> bool:
        return self._source() not in (None, self.input)

    def step(self) -> None:
        """Catch up with the source, in this thread."""
        with self._lock:
            if (source := self._source()) in (None, self.input):
                return
            value, failure = self.value, None
            try:
                with self._live.reporting():
                    value = self._compute(source)
            except Exception as error:
                # A fault of the disk may pass, so it is tried again.
                failure, source = describe_failure(error), None if isinstance(error, OSError) else source
            is_news = value is not self.value or failure != self.failure
            self.value, self.failure, self.input, self.revision = value, failure, source, self.revision + is_news
        self._live.announce(is_news)

    def _follow(self) -> None:
        while not self._live.is_closed:
            self.step()
            self._live.wait(lambda: self.is_behind and not self.failure, _POLL_SECONDS)


def describe_failure(error: Exception) -> str:
    """The message for the page. Anything but bad input or a lack of resources is a bug, which is also logged."""
    if isinstance(error, ValueError | OSError | MemoryError):
        return str(error) or "Out of memory."
    logging.getLogger(__name__).error("graphssl has met a fault of its own.", exc_info=error)
    return f"graphssl has met a fault of its own ({error!r}). The terminal has the details."


class _Work:
    """Stands in for a progress bar. The page reads it when it next asks."""

    def __init__(self, live: Live, what: str, total: int | None) -> None:
        self._live, self.what, self.done, self.total = live, what, 0, total
        self._started = time.monotonic()

    def state(self) -> dict[str, Any]:
        spent = time.monotonic() - self._started
        left = spent * (self.total / self.done - 1) if self.total and self.done and spent >= _SECONDS_TO_JUDGE else None
        return {"what": self.what, "done": self.done, "total": self.total, "seconds_left": left}

    def __enter__(self) -> "_Work":
        self._live.work.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._live.work.remove(self)

    def update(self, n: int = 1) -> None:
        self.done += int(n)
