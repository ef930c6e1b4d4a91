"""Keeps a run's jobs of workers in a batch queue."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.clusters.batch.queues import QUEUES, RefusedError, log_tail
from pipeline.clusters.spec import BatchSpec
from pipeline.store.status import Progress
from pipeline.util.errors import ClusterError

if TYPE_CHECKING:
    from pipeline.clusters.dask.worker_monitor import WorkerMonitor

_log = logging.getLogger(__name__)

_FIRST_PAUSE_SECONDS = 2.0
_LONGEST_PAUSE_SECONDS = 45.0
_MOST_FAILED_JOBS = 10
_SUBMISSIONS_AT_ONCE = 10


class _BackOff:
    """Says when to ask the batch system again: ever less often, since it is shared."""

    def __init__(self, growth: float) -> None:
        self._growth, self._pause, self._next = growth, _FIRST_PAUSE_SECONDS, 0.0

    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    def is_slow(self) -> bool:
        return self._pause > 2 * _FIRST_PAUSE_SECONDS

    def wait_longer(self) -> None:
        self._next = time.monotonic() + self._pause
        self._pause = min(self._pause * self._growth, _LONGEST_PAUSE_SECONDS)


class WorkerJobs:
    """Submits jobs of workers, watches them in the queue, and replaces those that end."""

    def __init__(self, spec: BatchSpec, scripts: Iterator[str], *, was_accepted: bool) -> None:
        """Take the jobs' scripts. If a job of the run `was_accepted`, refusals are only passing."""
        self._spec, self._scripts = spec, scripts
        self._was_accepted = was_accepted
        self._queue, self._logs = QUEUES[spec.system], Path(spec.log_directory)
        self._arrivals_at_submission: dict[str, int] = {}
        self._states: dict[str, str] = {}
        self._changing = threading.Lock()
        self._cancelled = False
        self._failed_jobs = self._workers = 0
        self._polls, self._submissions = _BackOff(1.25), _BackOff(2)
        self._polls.wait_longer()
        self._troubles: dict[str, str] = {}
        """The current problem of each kind, in words."""

    def submit_one(self, arrivals: int) -> None:
        """Submit a job. `arrivals` is the number of workers that have connected so far."""
        with self._changing:
            if self._cancelled:
                return
            try:
                job = self._queue.submit(next(self._scripts), self._logs)
            except RefusedError as error:
                if not self._was_accepted:
                    raise
                self._submissions.wait_longer()
                self._trouble(
                    "refusal", f"{str(error).rstrip('.')}. It is tried again, ever less often."
                )
                return
            self._arrivals_at_submission[job], self._states[job] = arrivals, "submitted"
            self._was_accepted = True
            self._troubles.pop("refusal", None)

    def cancel(self) -> None:
        with self._changing:
            self._cancelled = True
            self._queue.cancel(list(self._states))

    def describe(self, progress: Progress) -> None:
        progress.jobs = dict(self._states)
        if not self._workers:
            progress.waiting += list(self._troubles.values())

    def keep_up(self, monitor: WorkerMonitor) -> None:
        """Replace the jobs that have ended. This is called after each count of the workers."""
        if len(monitor.unfit) == monitor.size:
            monitor.refuse_unfit()
        if len(monitor.fit) != self._workers and self._polls.is_slow():
            self._polls = _BackOff(1.25)
        self._workers = len(monitor.fit)
        is_short = self._workers < self._spec.jobs * self._spec.cores
        if (is_short or set(self._states.values()) != {"running"}) and self._polls.is_due():
            self._poll_queue(monitor.arrivals)
            self._polls.wait_longer()
        # A few at a time, so that the queue is looked at meanwhile.
        for _ in range(min(self._spec.jobs - len(self._states), _SUBMISSIONS_AT_ONCE)):
            if self._submissions.is_due():
                self.submit_one(monitor.arrivals)

    def _poll_queue(self, arrivals: int) -> None:
        """Update the jobs' states, and forget the jobs that have ended or are in error."""
        listed = self._queue.jobs(asked := list(self._states))
        if listed is None:
            self._trouble("listing", f"{self._queue.list_command[0]} fails, or gives no answer.")
            return
        self._troubles.pop("listing", None)
        for job in asked:
            if job in listed and listed[job].state != "in error":
                self._states[job] = str(listed[job])
                continue
            cause = log_tail(self._logs, job)
            if job in listed:
                cause = f"It was {listed[job]}. {self._queue.explanation(job)}"
                self._queue.cancel([job])
            del self._states[job]
            if self._arrivals_at_submission.pop(job) == arrivals:
                self._note_failure(job, cause, has_ever_worked=arrivals > 0)
            else:
                self._failed_jobs, self._submissions = 0, _BackOff(2)
                self._troubles.pop("failure", None)

    def _note_failure(self, job: str, cause: str, *, has_ever_worked: bool) -> None:
        """Count a job that ended before any worker connected, and raise if there are too many.

        One bad node can swallow several jobs, so it takes more than a few to give up.
        """
        problem = f"Job {job} ended before any of its workers reached the scheduler. {cause}"
        self._failed_jobs += 1
        if not has_ever_worked and self._failed_jobs > min(self._spec.jobs, _MOST_FAILED_JOBS):
            raise ClusterError(problem)
        if has_ever_worked:
            self._submissions.wait_longer()
            self._trouble("failure", problem)

    def _trouble(self, kind: str, text: str) -> None:
        """Record a problem for `status`, and warn if it is the first of its kind."""
        if kind not in self._troubles:
            _log.warning(text)
        self._troubles[kind] = text
