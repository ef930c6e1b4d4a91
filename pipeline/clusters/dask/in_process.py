"""A dask scheduler and worker in this process, which talk through memory."""

import contextlib
from collections.abc import Iterator

from distributed import Client
from distributed.comm.inproc import global_manager

from pipeline.clusters.dask.clients import in_background, own_scheduler, scheduler_address
from pipeline.clusters.dask.private_servers import PrivateWorker
from pipeline.clusters.dask.worker import CHILD_PROCESSES
from pipeline.engine.child_processes import ChildProcesses

_SECONDS_TO_CLOSE = 2


@contextlib.contextmanager
def in_process_cluster(threads: int, processes: ChildProcesses) -> Iterator[Client]:
    """Give a client whose one worker hands its tasks to these players."""
    # This only labels addresses. Left unset, dask looks for a network, and warns without one.
    global_manager._ip = global_manager._ip or "127.0.0.1"
    with own_scheduler(protocol="inproc") as client:

        def new_worker() -> PrivateWorker:
            worker = PrivateWorker(scheduler_address(client), nthreads=threads, memory_limit=0)
            worker.extensions[CHILD_PROCESSES] = processes
            return worker

        worker = in_background(client, new_worker).result()
        try:
            yield client
        finally:
            with contextlib.suppress(TimeoutError):
                in_background(client, worker.close).result(_SECONDS_TO_CLOSE)
