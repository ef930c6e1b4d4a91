"""What a dask worker runs. Users' code always plays in a child process of it."""

import math
import pickle

from distributed import Worker, get_worker

from pipeline.engine.child_process import ChildProcesses, packed
from pipeline.engine.tasks import Task, play
from pipeline.util.process import insist_on_keeping_freed_memory

CHILD_PROCESSES = "pipeline-child-processes"
"""The name of a worker's `ChildProcesses` among its extensions."""

_sources: dict[frozenset[str], bytes] = {frozenset(): packed(())}


def play_packed(
    key: str, plugins: frozenset[str] | None, sources: bytes | None, task: bytes, patience: float
) -> bytes | None:
    """Play a packed task, and return its pickled results.

    `plugins` are the hashes of the plug-ins that the task needs. If this worker has not been sent
    their `sources` yet, return None, which asks for them.
    """
    worker = get_worker()
    processes = _processes_of(worker)

    def is_withdrawn() -> bool:
        state = worker.state.tasks.get(key)
        return state is None or state.state == "cancelled" or worker.status.name.startswith("clos")

    if plugins is None:
        if not processes.play_all:
            if worker.nanny:
                insist_on_keeping_freed_memory()
            unpacked: Task = pickle.loads(task)
            unpacked.check_revisions()
            return pickle.dumps(play(unpacked, is_withdrawn))
        plugins, patience = frozenset(), math.inf  # A built-in game is never stuck, only slow.
    if sources is not None and plugins:
        _sources[plugins] = sources
    if plugins not in _sources:
        return None
    with processes.borrowed() as process:
        return pickle.dumps(process.play(_sources[plugins], task, patience, is_withdrawn))


def _processes_of(worker: Worker) -> ChildProcesses:
    if CHILD_PROCESSES not in worker.extensions:
        made = ChildProcesses(worker.state.nthreads, worker.memory_manager.memory_limit)
        worker.extensions.setdefault(CHILD_PROCESSES, made)  # Another thread may have been quicker.
    processes: ChildProcesses = worker.extensions[CHILD_PROCESSES]
    return processes
