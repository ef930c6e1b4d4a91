"""Drives a submitted run on the cluster itself, from a dask worker or a batch job."""

import asyncio
import contextlib
import json
import logging
import signal
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from pipeline.clusters.batch.cluster import batch_pool
from pipeline.clusters.batch.job_scripts import driver_script
from pipeline.clusters.batch.private_folder import PrivateFolder
from pipeline.clusters.batch.queues import DRIVER, QUEUES, WORKER
from pipeline.clusters.batch.worker_jobs import BackOff
from pipeline.clusters.dask.driver_task import (
    driving_from_this_worker,
    is_worker_open,
    release_worker,
    start_driver_task,
)
from pipeline.clusters.spec import BatchSpec
from pipeline.config.model import Config
from pipeline.engine.pool import Pool, PoolFactory
from pipeline.runs.recorder import TakenOverError
from pipeline.runs.run import carry_out
from pipeline.runs.stored_config import restore_config
from pipeline.store.files import UnavailableError
from pipeline.store.format import DamagedError, checksum
from pipeline.store.journal import Journal
from pipeline.store.status import Status, Submission
from pipeline.store.store import RunPaths, Store, paths_of
from pipeline.util.errors import ClusterError, PipelineError, StoreError
from pipeline.util.stopwatch import Stopwatch

_log = logging.getLogger(__name__)

_MOST_STARTS_WITHOUT_PROGRESS = 8
_SECONDS_FOR_THE_JOB_ID = 10
_SECONDS_UNTIL_FROZEN = 15
_POLL_SECONDS = 1
_ENDED = ("finished", "damaged", "cancelled")


@dataclass(frozen=True)
class RunTicket:
    """Which run to drive. The checksum is of its job file, whose plug-ins will be executed."""

    store: str
    name: str
    id: str
    checksum: str


class PendingRun(NamedTuple):
    store: Store
    status: Status
    submission: Submission


def pending_run(ticket: RunTicket) -> PendingRun | None:
    """The run, unless it has been finished, cancelled or removed since it was submitted."""
    store, paths = Store(ticket.store, patient=True), RunPaths(ticket.name, ticket.id)
    status = store.status(paths)
    if status is None or status.submission is None or status.state in _ENDED:
        return None
    is_cancelled = store.files.exists(paths.file("cancel"))
    return None if is_cancelled else PendingRun(store, status, status.submission)


def _drive(ticket: RunTicket, pending: PendingRun, start_pool: PoolFactory) -> None:
    """Carry the run on. However that ends, its status says so."""
    store, status, submission = pending
    has_advanced = status.progress.trials > submission.trials_at_start
    submission.fruitless_starts = 0 if has_advanced else submission.fruitless_starts + 1
    submission.trials_at_start = status.progress.trials
    try:
        if submission.fruitless_starts >= _MOST_STARTS_WITHOUT_PROGRESS:
            raise ClusterError("Its driver died again and again without getting any further.")
        job = store.files.read(paths_of(status).file("job"))
        if job is None or checksum(job) != ticket.checksum:
            raise DamagedError("Its job file is missing or was changed. Submit it again.")
        status.state, status.failures = "queued", []
        store.write_status(status)
        config = restore_config(json.loads(job), trust_plugins=True)
    except PipelineError as error:
        status.state, status.failures = "failed", [str(error)]
        store.write_status(status)
        raise
    journal = Journal(store.files)
    carry_out(config, store, status, journal, start_pool)


async def check_store(ticket: RunTicket) -> None:
    """Run on each worker: it must see the launcher's own store, and be able to write to it."""

    def check() -> None:
        files, job = Store(ticket.store).files, RunPaths(ticket.name, ticket.id).file("job")
        if not files.exists(job):
            raise StoreError(f"it does not see {files.locate(job)}, which was just written")
        files.check_writable(job)

    await asyncio.to_thread(check)


def drive_on_worker(key: str, ticket_json: str) -> None:
    """The driver's dask task. If its worker dies, the scheduler runs it again on another."""
    ticket = RunTicket(**json.loads(ticket_json))
    if (pending := pending_run(ticket)) is None:
        return
    if pending.submission.driver == key:
        # dask gives up on a task after a few deaths, and a long run may see many: start afresh.
        start_driver_task(ticket_json)
        return
    pending.submission.driver = key
    with (
        contextlib.suppress(PipelineError),
        driving_from_this_worker(key, ticket_json) as start_pool,
    ):
        _drive(ticket, pending, start_pool)


def stand_by_on_worker(key: str, ticket_json: str, driver: str) -> None:
    """A dask task that takes the run over, should the task `driver` fall silent."""
    ticket, heartbeat, silence = RunTicket(**json.loads(ticket_json)), 0.0, Stopwatch()
    release_worker()
    while is_worker_open():
        pending = pending_run(ticket)
        if not pending or pending.submission.driver != driver or pending.status.state == "failed":
            return
        if pending.status.updated != heartbeat:
            heartbeat, silence = pending.status.updated, Stopwatch()
        elif silence.seconds() > _SECONDS_UNTIL_FROZEN:
            drive_on_worker(key, ticket_json)
            return
        time.sleep(_POLL_SECONDS)


def submit_driver_job(ticket: RunTicket, spec: BatchSpec, after: str | None = None) -> str:
    folder = PrivateFolder(spec.log_directory, ticket.id)
    script = driver_script(spec, folder, json.dumps([asdict(ticket), asdict(spec)]))
    return QUEUES[spec.system].submit(script, Path(spec.log_directory), after)


def _drive_in_job(ticket: RunTicket, spec: BatchSpec) -> None:
    # `submit` learns this job's id only once the job exists, and may not have noted it yet.
    deadline = time.monotonic() + _SECONDS_FOR_THE_JOB_ID
    while (
        (pending := pending_run(ticket))
        and not pending.submission.jobs
        and time.monotonic() < deadline
    ):
        time.sleep(0.5)
    folder = PrivateFolder(spec.log_directory, ticket.id)
    if pending is None or not pending.submission.jobs:
        folder.remove()
        print(
            f"There is no pending run {ticket.name}@{ticket.id} in {ticket.store}, seen from here."
        )
        return
    submission, queue = pending.submission, QUEUES[spec.system]
    submission.driver = own_job = queue.own_job(submission.jobs)
    # A job that the batch system starts afresh has its successor in the queue already.
    later = submission.jobs[1:] if submission.jobs[0] == own_job else []
    submission.jobs = [own_job, *queue.ours(later, DRIVER)]
    queue.cancel_named(pending.status.progress.jobs, WORKER)

    def start_pool(config: Config) -> contextlib.AbstractContextManager[Pool]:
        return batch_pool(spec, config.plugins, folder)

    def leave_nothing() -> None:
        queue.cancel(submission.jobs[1:])
        folder.remove()

    try:
        with _with_a_successor(ticket, spec, submission):
            _drive(ticket, pending, start_pool)
    except TakenOverError:
        raise
    except (UnavailableError, KeyboardInterrupt):
        # The next job may fare better, unless it has been removed from the queue.
        if (successors := submission.jobs[1:]) and queue.jobs(successors) == {}:
            folder.remove()
        raise
    except Exception:
        leave_nothing()
        raise
    leave_nothing()


@contextlib.contextmanager
def _with_a_successor(ticket: RunTicket, spec: BatchSpec, submission: Submission) -> Iterator[None]:
    """Queue the next driver now, so that neither the wall time nor a lost node ends the run."""
    is_over = threading.Event()

    def try_once() -> str | None:
        try:
            submission.jobs.append(submit_driver_job(ticket, spec, after=submission.jobs[0]))
        except ClusterError as error:
            return str(error)
        return None

    def keep_trying() -> None:
        tries = BackOff(2)
        while not is_over.wait(_POLL_SECONDS):
            if tries.is_due():
                if try_once() is None:
                    return
                tries.wait_longer()

    trying = threading.Thread(target=keep_trying, daemon=True)
    if len(submission.jobs) == 1 and (refusal := try_once()):
        _log.warning(f"As yet no job would take over if this one ended early. {refusal}")
        trying.start()
    try:
        yield
    finally:
        is_over.set()
        if trying.is_alive():
            trying.join()


def run_driver_job() -> None:
    """The program of the batch job that drives a run. Its order is on standard input."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("pipeline").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    ticket, spec = json.load(sys.stdin)
    try:
        _drive_in_job(RunTicket(**ticket), BatchSpec(**spec))
    except KeyboardInterrupt:
        sys.exit("Stopped by a signal. The next job takes over.")
    except PipelineError as error:
        sys.exit(f"error: {error}")
