"""A dask cluster inside the launcher, which opens no port for other users to connect to.

Its one worker has a thread for each core, and each thread drives a child process. Those are plain
subprocesses, not `multiprocessing` ones, so a script needs no main guard.
"""

import contextlib
from collections.abc import Iterator

from pipeline.config.model import Config
from pipeline.engine.child_process import ChildProcesses
from pipeline.engine.pool import Pool

_SECONDS_TO_CLOSE = 2


@contextlib.contextmanager
def local_cluster(config: Config, cores: int) -> Iterator[Pool]:
    with ChildProcesses(cores, play_all=True) as processes:
        _compile_kernels(config)
        with _in_process_pool(config, cores, processes) as pool:
            yield pool


@contextlib.contextmanager
def _in_process_pool(config: Config, threads: int, processes: ChildProcesses) -> Iterator[Pool]:
    """Start a scheduler, and one worker that hands its tasks to the child processes."""
    # Imported only now, so that the children start up in the meantime.
    from distributed.comm.inproc import global_manager

    from pipeline.clusters.dask.clients import in_background, own_scheduler, scheduler_address
    from pipeline.clusters.dask.pool import dask_pool
    from pipeline.clusters.dask.private_servers import PrivateWorker
    from pipeline.clusters.dask.worker import CHILD_PROCESSES

    # This only labels addresses. Left unset, dask looks for a network, and warns without one.
    global_manager._ip = global_manager._ip or "127.0.0.1"
    with own_scheduler(protocol="inproc") as client:

        def new_worker() -> PrivateWorker:
            worker = PrivateWorker(scheduler_address(client), nthreads=threads, memory_limit=0)
            worker.extensions[CHILD_PROCESSES] = processes
            return worker

        worker = in_background(client, new_worker).result()
        try:
            with dask_pool(client, config.plugins, sizes_itself=True) as pool:
                yield pool
        finally:
            with contextlib.suppress(TimeoutError):
                in_background(client, worker.close).result(_SECONDS_TO_CLOSE)


def _compile_kernels(config: Config) -> None:
    """Play a trial of each kind of cell, so that workers find their kernels in the cache."""
    kinds = {
        tuple(map(type, cell.simulation.setting.components)): cell.simulation
        for experiment in config.experiments
        for cell in experiment.cells
    }
    for simulation in kinds.values():
        if not simulation.plugins:
            simulation.tally(0, 1)
