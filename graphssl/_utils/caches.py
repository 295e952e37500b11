"""Values that are computed on first use, and that a pickle leaves out."""

from collections.abc import Callable
from functools import cached_property
from threading import Lock
from typing import Any, TypeVar

Value = TypeVar("Value")


class rebuildable(cached_property[Value]):
    """A cached property that `DropsCaches` does not pickle. It must come out the same when it is computed again."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        # Before Python 3.12, `cached_property` has one lock for all instances, at which threads would queue.
        return instance.__dict__.setdefault(self.attrname, self.func(instance))


class DropsCaches:
    """Pickles and copies without its `rebuildable` attributes."""

    def __getstate__(self) -> dict[str, Any]:
        kind = type(self)
        return {key: value for key, value in vars(self).items() if not isinstance(getattr(kind, key, 0), rebuildable)}


class Once:
    """A value that the first caller computes, while any other threads wait for it."""

    def __init__(self) -> None:
        self._lock = Lock()

    def __call__(self, compute: Callable[[], Any]) -> Any:
        with self._lock:
            if not hasattr(self, "_value"):
                self._value = compute()
        return self._value
