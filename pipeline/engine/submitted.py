"""The far side of `submit`: driving a run from a dask worker or a batch job."""

import asyncio
import contextlib
import json
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from distributed import Client, Reschedule, Worker, fire_and_forget, get_client, get_worker, secede
from distributed.core import Status as WorkerStatus

from pipeline.config.model import Config
from pipeline.engine.clusters.dask_pool import call_by_name, dask_pool
from pipeline.engine.observer import Observer
from pipeline.engine.pool import Pool, PoolFactory
from pipeline.engine.recorder import HandOverError
from pipeline.engine.restoring import restore_config
from pipeline.engine.runs import carry_out
from pipeline.errors import ClusterError, PipelineError, StoreError
from pipeline.store.files import TEMPORARY_SUFFIX
from pipeline.store.format import DamagedError, checksum
from pipeline.store.journal import Journal
from pipeline.store.status import Status, Submission
from pipeline.store.store import RunPaths, Store, paths_of

_MOST_FRUITLESS_STARTS = 8
_DRIVER_PRIORITY = 1000


@dataclass(frozen=True)
class Order:
    """Which run to drive. The checksum is of its job file, whose plug-ins will be executed."""

    store: str
    name: str
    id: str
    checksum: str


def pending_run(order: Order) -> tuple[Store, Status, Submission] | None:
    """The run, unless it has been finished, cancelled or removed since it was submitted."""
    store, paths = Store(order.store), RunPaths(order.name, order.id)
    status = store.status(paths)
    if status is None or status.submission is None or status.state in ("finished", "damaged"):
        return None
    return None if store.files.exists(paths.file("cancel")) else (store, status, status.submission)


def drive(
    order: Order,
    pending: tuple[Store, Status, Submission],
    choose_pool: Callable[[Config], PoolFactory],
    observer: Observer,
) -> None:
    """Carry the run on. However that ends, its status says so."""
    store, status, submission = pending
    has_advanced = status.progress.trials > submission.trials_at_start
    submission.fruitless_starts = 0 if has_advanced else submission.fruitless_starts + 1
    submission.trials_at_start = status.progress.trials
    try:
        if submission.fruitless_starts >= _MOST_FRUITLESS_STARTS:
            raise ClusterError("Its driver died again and again without getting any further.")
        job = store.files.read(paths_of(status).file("job"))
        if job is None or checksum(job) != order.checksum:
            raise DamagedError("Its job file is missing or was changed. Submit it again.")
        status.state, status.failures = "queued", []
        store.write_status(status)
        config = restore_config(json.loads(job), trust_plugins=True)
    except PipelineError as error:
        status.state, status.failures = "failed", [str(error)]
        store.write_status(status)
        raise
    journal = Journal(store.files, observer.warn)
    carry_out(config, store, status, journal, choose_pool(config), observer)


async def check_store(order: Order) -> None:
    """Run on each worker: it must see the launcher's own store, and be able to write to it."""

    def check() -> None:
        files, job = Store(order.store).files, RunPaths(order.name, order.id).file("job")
        if not files.exists(job):
            raise StoreError(f"it does not see {files.locate(job)}, which was just written")
        probe = f"{job}.{secrets.token_hex(4)}{TEMPORARY_SUFFIX}"
        files.write(probe, b"")
        files.delete([probe])

    await asyncio.to_thread(check)


def start_driver_task(client: Client, order: Order) -> str:
    """Leave a task on the scheduler that drives the run. Returns its key."""
    key = f"drive-{secrets.token_hex(16)}"
    task = call_by_name(key, f"{__name__}:drive_on_worker", key, json.dumps(vars(order)))
    [future] = client.get({key: task}, [key], sync=False, priority=_DRIVER_PRIORITY)
    fire_and_forget(future)
    return key


def drive_on_worker(key: str, order_json: str) -> None:
    """The driver's task. If its worker dies, the scheduler runs it again on another."""
    order = Order(**json.loads(order_json))
    if (pending := pending_run(order)) is None:
        return
    client, worker, submission = get_client(), get_worker(), pending[2]
    if submission.driver == key:
        # dask gives up on a task after a few deaths, and a long run may see many: start afresh.
        start_driver_task(client, order)
        return
    secede()
    submission.driver = key
    try:
        drive(order, pending, lambda config: lambda: _pool(client, worker, config), Observer())
    except HandOverError:
        raise Reschedule from None
    except PipelineError:
        return


@contextlib.contextmanager
def _pool(client: Client, worker: Worker, config: Config) -> Iterator[Pool]:
    try:
        with dask_pool(client, config.plugins, Observer(), refuse_unfit=False) as pool:
            yield pool
    except ClusterError:
        if worker.status in (WorkerStatus.running, WorkerStatus.paused):
            raise
        raise HandOverError from None
