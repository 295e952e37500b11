"""Where trials run: in this process, in joblib's workers, or on a Dask cluster."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any

from joblib import Parallel, delayed

from graphssl._utils.dask_client import connected, import_distributed, send
from graphssl.comparison.content import Content
from graphssl.comparison.trials import Built, Failure, Finished, Trial, run_trial

Job = tuple[Trial, Built | Failure | None]


def on_joblib(jobs: Iterable[Job], content: Content, n_jobs: int | None) -> Iterator[Finished]:
    # Ask for results as they finish, unless the joblib backend cannot do that.
    try:
        parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    except ValueError:
        parallel = Parallel(n_jobs)
    yield from parallel(delayed(run_trial)(trial, content, built) for trial, built in jobs)


def on_dask(jobs: Iterable[Job], content: Content, client: Any) -> Iterator[Finished]:
    """Run trials through a `distributed.Client`, or through a scheduler at an address."""
    distributed = import_distributed()
    with ExitStack() as cleanup:
        client = cleanup.enter_context(connected(client))
        shared: dict[int, Any] = {}

        def share(value: Any) -> Any:
            if value is not None and id(value) not in shared:
                shared[id(value)] = send(client, value), value
            return None if value is None else shared[id(value)][0]

        running = {
            client.submit(run_trial, trial, share(content), share(built), pure=False): trial for trial, built in jobs
        }
        cleanup.callback(client.cancel, list(running))
        for future in distributed.as_completed(running, loop=client.loop):
            try:
                yield future.result()
            except distributed.KilledWorker:
                reason = "Each worker that tried it died, perhaps for lack of memory."
                yield dict.fromkeys(running[future].solvers, Failure(reason))
