"""A scheduler in this process, with workers that a batch system runs.

dask-jobqueue writes the job scripts. Its cluster classes are not used: they only log a refused
job, and do not replace a lost job that held several workers.
"""

import contextlib
import itertools
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from distributed import Security

from pipeline.engine.clusters.batch_queue import QUEUES, last_words
from pipeline.engine.clusters.connecting import own_scheduler, scheduler_address
from pipeline.engine.clusters.dask_pool import dask_pool
from pipeline.engine.clusters.job_scripts import worker_script
from pipeline.engine.clusters.roster import Roster
from pipeline.engine.clusters.spec import BatchSpec
from pipeline.engine.observer import Observer
from pipeline.engine.pool import Pool
from pipeline.errors import ClusterError
from pipeline.extras import require_extra
from pipeline.plugins.sources import PluginSource

_FIRST_PAUSE_SECONDS = 2.0
_LONGEST_PAUSE_SECONDS = 60.0
_BARREN_JOBS_TO_GIVE_UP = 2


@contextlib.contextmanager
def batch_pool(
    spec: BatchSpec, plugins: Sequence[PluginSource], observer: Observer
) -> Iterator[Pool]:
    require_extra("jobqueue", "A batch system")
    # Compute nodes must reach this scheduler, so keys made for this one run keep others out.
    security = Security.temporary() if spec.tls else None
    with contextlib.ExitStack() as stack:
        arguments = stack.enter_context(_tls_arguments(security, Path(spec.log_directory)))
        client = stack.enter_context(
            own_scheduler(security=security, host=spec.host, interface=spec.interface)
        )
        jobs = _Jobs(spec, scheduler_address(client), arguments)
        stack.callback(jobs.cancel)
        jobs.submit_one(arrivals=0)
        observer.note(f"Asking {spec.system} for {spec.jobs} jobs of {spec.cores} cores.")
        advice = f"They are in the {spec.system} queue; their output goes to {spec.log_directory}."
        yield stack.enter_context(dask_pool(client, plugins, observer, jobs.keep_up, advice))


@contextlib.contextmanager
def _tls_arguments(security: Security | None, shared: Path) -> Iterator[list[str]]:
    """A worker's options for TLS, with its files in a folder that only this user can read."""
    if security is None:
        yield []
        return
    try:
        shared.mkdir(parents=True, exist_ok=True)
        private = tempfile.TemporaryDirectory(prefix="tls-", dir=shared)
    except OSError as error:
        raise ClusterError(f"Cannot write to the log directory {shared}: {error}") from error
    with private as folder:
        arguments = ["--protocol", "tls"]
        settings = security.get_tls_config_for_role("worker")
        for name in ("ca_file", "cert", "key"):
            path = Path(folder, f"{name}.pem")
            path.write_text(settings[name])
            arguments += [f"--tls-{name.replace('_', '-')}", str(path)]
        yield arguments


class _Jobs:
    """Keeps `spec.jobs` worker jobs in the queue."""

    def __init__(self, spec: BatchSpec, scheduler: str, arguments: Sequence[str]) -> None:
        self._spec = spec
        self._scripts = (
            worker_script(spec, f"pipeline-worker-{number}", scheduler, arguments)
            for number in itertools.count()
        )
        self._queue = QUEUES[spec.system]
        self._logs = Path(spec.log_directory)
        self._arrivals_at_submission: dict[str, int] = {}
        self._changing = threading.Lock()
        self._cancelled = False
        self._barren = 0
        self._workers = 0
        self._pause = _FIRST_PAUSE_SECONDS
        self._last_look = time.monotonic()

    def submit_one(self, arrivals: int) -> None:
        with self._changing:
            if not self._cancelled:
                job = self._queue.submit(next(self._scripts), self._logs)
                self._arrivals_at_submission[job] = arrivals

    def cancel(self) -> None:
        with self._changing:
            self._cancelled = True
            self._queue.cancel(self._arrivals_at_submission)

    def keep_up(self, roster: Roster) -> None:
        if not roster.fit:
            roster.refuse_unfit()
        if len(roster.fit) < self._workers:
            self._pause = _FIRST_PAUSE_SECONDS
        self._workers = len(roster.fit)
        # The batch system is shared: ask only while workers are missing, and ever less often.
        is_short = self._workers < self._spec.jobs * self._spec.cores
        if is_short and time.monotonic() > self._last_look + self._pause:
            self._forget_ended(roster.arrivals)
            self._pause = min(self._pause * 1.25, _LONGEST_PAUSE_SECONDS)
            self._last_look = time.monotonic()
        # A few at a time, so that the workers already there are put to work meanwhile.
        for _ in range(min(self._spec.jobs - len(self._arrivals_at_submission), 10)):
            self.submit_one(roster.arrivals)

    def _forget_ended(self, arrivals: int) -> None:
        queued = self._queue.jobs()
        for job in [] if queued is None else self._arrivals_at_submission.keys() - queued:
            with self._changing:
                is_barren = self._arrivals_at_submission.pop(job) == arrivals
            self._barren = self._barren + 1 if is_barren else 0
            if self._barren >= _BARREN_JOBS_TO_GIVE_UP and not self._workers:
                raise ClusterError(
                    f"Job {job} ended before any of its workers reached the scheduler. "
                    + last_words(self._logs, job)
                )
