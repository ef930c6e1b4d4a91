"""The dask task that drives a submitted run, from one of the cluster's own workers."""

import contextlib
import secrets
from collections.abc import Callable, Iterator
from typing import Any

from distributed import Client, Reschedule, fire_and_forget, get_client, get_worker, secede
from distributed import Status as WorkerStatus

from pipeline.clusters.dask.pool import call_by_name, dask_pool
from pipeline.clusters.dask.worker_monitor import Upkeep, WorkerMonitor
from pipeline.config.model import Config
from pipeline.engine.pool import HandOverError, Pool, PoolFactory
from pipeline.util.errors import ClusterError

_PRIORITY = 1000

TaskFunction = Callable[..., None]
"""A function of a module. It is called with its task's key, and then with its arguments."""


def start_driver_task(
    drive: TaskFunction, ticket: str, client: Client | None = None, worker: str | None = None
) -> None:
    """Leave a task on the scheduler that calls `drive`.

    On a worker, `client` and `worker` default to that worker's. Elsewhere, name a worker that has
    just answered, since dask might choose a frozen one.
    """
    _leave_task(client or get_client(), drive, ticket, worker=worker or get_worker().address)


def _leave_task(
    client: Client, function: TaskFunction, *arguments: str, worker: str | None = None
) -> None:
    key = f"drive-{secrets.token_hex(16)}"
    graph = {key: call_by_name(key, f"{function.__module__}:{function.__name__}", key, *arguments)}
    where = {"workers": [worker], "allow_other_workers": True} if worker else {}
    fire_and_forget(client.get(graph, [key], sync=False, priority=_PRIORITY, **where))


@contextlib.contextmanager
def driving_from_this_worker(
    stand_by: TaskFunction, ticket: str, key: str
) -> Iterator[PoolFactory]:
    """Free this task's thread for games, and yield a way to start a pool of the whole cluster.

    dask takes minutes to give a frozen worker up, so `stand_by` runs as a task on another one.
    """
    client, worker = get_client(), get_worker()
    standing_by: str | None = None

    def keep_a_stand_by(monitor: WorkerMonitor) -> None:
        nonlocal standing_by
        if standing_by not in monitor.fit and (others := monitor.fit.keys() - {worker.address}):
            standing_by = secrets.choice(sorted(others))
            _leave_task(client, stand_by, ticket, key, worker=standing_by)

    release_worker()
    try:
        yield lambda config: _pool(client, config, keep_a_stand_by)
    except HandOverError:
        raise Reschedule from None


def release_worker() -> None:
    """Let this task's worker play games while the task waits, and untie the task from it.

    If the named worker died while there was no other, dask would never run the task on one that
    joins later, though it is allowed to.
    """
    worker, client = get_worker(), get_client()
    key = worker.get_current_task()
    if worker.state.tasks[key].state != "long-running":
        scheduler: Any = client.scheduler
        client.sync(scheduler.set_restrictions, worker={key: None})
        secede()


def is_worker_open() -> bool:
    return get_worker().status in (WorkerStatus.running, WorkerStatus.paused)


@contextlib.contextmanager
def _pool(client: Client, config: Config, upkeep: Upkeep) -> Iterator[Pool]:
    """Start a pool of the whole cluster. If this worker is closing, hand the run over."""
    try:
        with dask_pool(client, config.plugins, upkeep, refuse_unfit=False) as pool:
            yield pool
    except ClusterError:
        if is_worker_open():
            raise
        raise HandOverError from None
