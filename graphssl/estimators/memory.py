"""Refusing, before the work starts, a job that cannot fit in memory."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from graphssl.tasks import TaskName

# Asking the system takes a few milliseconds, and a job this small fits wherever the libraries do.
_NEGLIGIBLE = 50_000_000
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


class Footprint(NamedTuple):
    """The bytes that a fit with probabilities takes for each row, beyond the features. They are measured peaks.

    Attributes:
        of_graphs: For the views, the searches, the graphs and a solve.
        of_class: For each class.
        of_tag: For each tag, or for a number.
    """

    of_graphs: int
    of_class: int
    of_tag: int

    def total(self, n_rows: int, n_outputs: int, task: TaskName) -> int:
        return n_rows * (self.of_graphs + n_outputs * (self.of_class if task == "classes" else self.of_tag))


AUTOMATIC = Footprint(2400, 55, 85)


def of_one_graph(n_neighbors: int) -> Footprint:
    return Footprint(400 + 75 * n_neighbors, 14, 25)


def require_memory(needed: int, job: str, way_out: str) -> None:
    """Raise a `ValueError` if so many more bytes are more than this process can ever get."""
    if needed > _NEGLIGIBLE and needed > (free := min(_allowances())):
        raise ValueError(
            f"{job} needs about {needed / 1e9:.1f} GB of further memory, but this process can get only "
            f"{max(free, 0) / 1e9:.1f} GB more. {way_out}"
        )


def _allowances() -> Iterator[int]:
    """What is left under each limit. Other programs do not count, since they may end or be swapped out."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    # Pages of a memory-mapped file can be dropped and read again.
    resident = used.rss - getattr(used, "shared", 0)
    for limit in (psutil.virtual_memory().total + _swap(), *_container_limits()):
        yield limit - resident
    if hasattr(process, "rlimit"):
        for kind, taken in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken


def _swap() -> int:
    """The size of the swap, or 0 if the system does not tell, as Windows does not without its performance counters."""
    import psutil

    with suppress(OSError, RuntimeError, psutil.Error), warnings.catch_warnings(action="ignore"):
        return psutil.swap_memory().total
    return 0


def _container_limits() -> Iterator[int]:
    """The limits of this process's Linux control group and of those above it, in either version of cgroups."""
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers in ("", "memory"):
                for folder in (own := Path(group.lstrip("/")), *own.parents):
                    name = "memory.limit_in_bytes" if controllers else "memory.max"
                    with suppress(OSError, ValueError):
                        yield int((_CGROUPS / controllers / folder / name).read_text())
