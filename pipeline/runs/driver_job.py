"""The batch job that drives a submitted run: how it is submitted, and its program."""

import contextlib
import json
import logging
import signal
import sys
import threading
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import tenacity

from pipeline.clusters.batch.cluster import batch_pool
from pipeline.clusters.batch.job_scripts import driver_script
from pipeline.clusters.batch.private_folder import PrivateFolder
from pipeline.clusters.batch.queues import DRIVER, QUEUES, WORKER
from pipeline.clusters.spec import BatchSpec
from pipeline.config.model import Config
from pipeline.engine.pool import Pool
from pipeline.runs.polling import poll
from pipeline.runs.recorder import TakenOverError
from pipeline.runs.remote_driver import RunTicket, drive, pending_run
from pipeline.store.files import UnavailableError
from pipeline.store.status import Submission
from pipeline.util.errors import ClusterError, PipelineError

_log = logging.getLogger(__name__)

_SECONDS_FOR_THE_JOB_ID = 10
_FIRST_PAUSE_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 45


def submit_driver_job(ticket: RunTicket, spec: BatchSpec, after: str | None = None) -> str:
    """Submit a job that drives the run once the job `after` has ended, and return its id."""
    folder = PrivateFolder(spec.log_directory, ticket.id)
    script = driver_script(spec, folder, __spec__.name, json.dumps([asdict(ticket), asdict(spec)]))
    return QUEUES[spec.system].submit(script, Path(spec.log_directory), after)


def _drive_in_job(ticket: RunTicket, spec: BatchSpec) -> None:
    """Clear up after the job before, drive the run, and leave only what a next job needs."""
    # `submit` learns this job's id only once the job exists, and may not have noted it yet.
    pending = poll(
        lambda: pending_run(ticket),
        _SECONDS_FOR_THE_JOB_ID,
        until=lambda run: run is None or run.submission.jobs,
    )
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
            drive(ticket, pending, start_pool)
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

    def queue_one() -> None:
        if not is_over.is_set():
            submission.jobs.append(submit_driver_job(ticket, spec, after=submission.jobs[0]))

    def pause(seconds: float) -> None:
        is_over.wait(seconds)

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(ClusterError),
        wait=tenacity.wait_exponential(_FIRST_PAUSE_SECONDS, max=_LONGEST_PAUSE_SECONDS),
        sleep=pause,
    )
    trying = threading.Thread(target=retrying, args=[queue_one], daemon=True)
    try:
        if len(submission.jobs) == 1:
            queue_one()
    except ClusterError as refusal:
        _log.warning(f"As yet no job would take over if this one ended early. {refusal}")
        trying.start()
    try:
        yield
    finally:
        is_over.set()
        if trying.is_alive():
            trying.join()


def main() -> None:
    """Drive the run whose ticket and cluster settings are on standard input."""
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


if __name__ == "__main__":
    main()
