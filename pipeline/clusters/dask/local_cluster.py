"""A dask cluster inside the launcher, which opens no port for other users to connect to.

Its one worker has a thread for each core, and each thread drives a child process. Those are plain
subprocesses, not `multiprocessing` ones, so a script needs no main guard.
"""

import contextlib
from collections.abc import Iterator

from pipeline.config.model import Config
from pipeline.engine.child_processes import ChildProcesses
from pipeline.engine.pool import Pool


@contextlib.contextmanager
def local_cluster(config: Config, cores: int) -> Iterator[Pool]:
    with ChildProcesses(cores, play_all=True) as processes:
        _compile_kernels(config)
        # Imported only now, so that the children start up in the meantime.
        from pipeline.clusters.dask.in_process import in_process_cluster
        from pipeline.clusters.dask.pool import dask_pool

        with (
            in_process_cluster(cores, processes) as client,
            dask_pool(client, config.plugins, sizes_itself=True) as pool,
        ):
            yield pool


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
