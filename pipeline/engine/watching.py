"""Looking in on a run from elsewhere, and asking it to stop."""

import functools
import time
from pathlib import Path

from pipeline.engine.clusters.batch_queue import QUEUES, last_words
from pipeline.engine.observer import Observer
from pipeline.errors import InputError
from pipeline.store.status import Status
from pipeline.store.store import Store, paths_of

_SECONDS_TO_STOP = 20
_SECONDS_FOR_A_NEW_DRIVER = 15
_SECONDS_A_QUEUE_IS_REMEMBERED = 10


def as_its_queue_sees_it(status: Status) -> Status:
    """A batch job that waits sends no heartbeat, so only its queue can tell it from a dead one."""
    submission = status.submission
    if not (submission and submission.jobs and status.state in ("queued", "interrupted", "dead")):
        return status
    moment = int(time.monotonic() / _SECONDS_A_QUEUE_IS_REMEMBERED)
    queued = _queued_jobs(submission.cluster, submission.user, moment)
    if queued is None:
        return status
    if queued.intersection(submission.jobs):
        return status.model_copy(update={"state": "queued"})
    if status.state == "interrupted":
        return status
    job = submission.jobs[0]
    cause = f"Job {job} has ended. {last_words(Path(submission.log_directory), job)}"
    return status.model_copy(update={"state": "dead", "failures": [*status.failures, cause]})


def refreshed(store: Store, status: Status) -> Status:
    current = store.status(paths_of(status))
    # A run that found its twin finished, or was resumed, lives on under that other id.
    twins = [current] if current else store.runs([status.name], status.digest)
    if not twins:
        raise InputError(f"{status.label} has been removed from {store.url}.")
    return as_its_queue_sees_it(twins[-1])


def follow(store: Store, status: Status, observer: Observer) -> Status:
    """Report on a run until it ends, and give its last status."""
    # A submitted run whose driver is lost gets another, so a short death is not its end.
    patience = _SECONDS_FOR_A_NEW_DRIVER if status.submission else 0
    last_live, failures = time.monotonic(), 0
    while status.is_live or (_may_revive(status) and time.monotonic() - last_live < patience):
        observer.progress(status.progress)
        for failure in status.failures[failures:]:
            observer.warn(failure)
        failures = len(status.failures)
        time.sleep(1)
        status = refreshed(store, status)
        if status.is_live:
            last_live = time.monotonic()
    return status


def cancel_run(store: Store, status: Status) -> Status:
    """Ask the run to stop, wait a little for that, and give its status then."""
    if not status.is_live and not _may_revive(status):
        return status
    store.files.write(paths_of(status).file("cancel"), b"")
    deadline = time.monotonic() + _SECONDS_TO_STOP
    while (status := refreshed(store, status)).state == "running" and time.monotonic() < deadline:
        time.sleep(0.3)
    if status.state in ("queued", "dead", "interrupted"):
        status.state = "cancelled"
        store.write_status(status)
        if status.submission and status.submission.cluster in QUEUES:
            queue = QUEUES[status.submission.cluster]
            queue.cancel((queue.jobs() or set()).intersection(status.submission.jobs))
    return status


def _may_revive(status: Status) -> bool:
    return status.submission is not None and status.state in ("dead", "interrupted")


@functools.lru_cache(maxsize=16)
def _queued_jobs(system: str, user: str, moment: int) -> set[str] | None:
    return QUEUES[system].jobs(user) if system in QUEUES else None
