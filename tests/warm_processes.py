"""Processes that start without importing the library again, which takes seconds each time."""

import multiprocessing
from multiprocessing import forkserver

MODULES = [
    "graphssl.comparison.trials",
    "graphssl.io.store",
    "graphssl.workbench.cluster.labelling",
    "graphssl.cli",
    "ladybug",
    "distributed",
    "dask.array",
]


def start_fork_server():
    """Once it runs, every process of the "forkserver" method has these modules."""
    multiprocessing.set_forkserver_preload(MODULES)
    forkserver.ensure_running()
