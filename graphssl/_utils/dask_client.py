"""Reaching a Dask cluster, which is an optional dependency."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def import_distributed() -> Any:
    try:
        import distributed
    except ImportError as error:
        raise ValueError(
            'A cluster needs Dask. Install the extra: `pip install ".[dask]"` in graphssl\'s folder.'
        ) from error
    return distributed


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client for a cluster or a scheduler's address. A `distributed.Client` is used as it is, and stays open."""
    distributed = import_distributed()
    if isinstance(scheduler, distributed.Client):
        yield scheduler
    else:
        with distributed.Client(scheduler, set_as_default=False) as client:
            yield client


def send(client: Any, value: Any) -> Any:
    """A future of a value that many tasks need. Scattered data is lost with its worker, but a task is run again."""
    import dask

    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
        return client.submit(_itself, value, pure=False)


def _itself(value: Any) -> Any:
    return value
