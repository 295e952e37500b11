"""Where trials run: in this process, in joblib's workers, or on a Dask cluster."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any

from joblib import Parallel, delayed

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
    try:
        import dask
        import distributed
    except ImportError as error:
        raise ValueError(
            'A cluster needs Dask. Install the extra: `pip install ".[dask]"` in graphssl\'s folder.'
        ) from error

    with ExitStack() as cleanup:
        if not isinstance(client, distributed.Client):
            client = cleanup.enter_context(distributed.Client(client, set_as_default=False))
        shared: dict[int, Any] = {}

        def share(value: Any) -> Any:
            # Send the value as a task's result. Scattered data is lost with its worker, but the scheduler reruns a
            # task.
            if value is not None and id(value) not in shared:
                with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
                    shared[id(value)] = client.submit(_itself, value, pure=False), value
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


def _itself(value: Any) -> Any:
    return value
