"""The program of the batch job that drives a submitted run. Its order is on standard input."""

import json
import logging
import signal
import sys
import time
from dataclasses import asdict
from pathlib import Path

from pipeline.engine.clusters.batch_queue import QUEUES
from pipeline.engine.clusters.choice import choose_pool
from pipeline.engine.clusters.job_scripts import driver_script
from pipeline.engine.clusters.spec import BatchSpec
from pipeline.engine.observer import Observer
from pipeline.engine.submitted import Order, drive, pending_run
from pipeline.errors import ClusterError, PipelineError

_SECONDS_FOR_THE_JOB_ID = 10


def submit_driver_job(order: Order, spec: BatchSpec, after: str | None = None) -> str:
    script = driver_script(spec, json.dumps([asdict(order), asdict(spec)]))
    return QUEUES[spec.system].submit(script, Path(spec.log_directory), after)


def _drive(order: Order, spec: BatchSpec) -> None:
    # `submit` learns this job's id only once the job exists, and may not have noted it yet.
    deadline = time.monotonic() + _SECONDS_FOR_THE_JOB_ID
    while (pending := pending_run(order)) and not pending[2].jobs and time.monotonic() < deadline:
        time.sleep(0.5)
    if pending is None or not pending[2].jobs:
        print(f"There is no pending run {order.name}@{order.id} in {order.store}, seen from here.")
        return
    submission, observer = pending[2], Observer()
    submission.driver = own_job = submission.jobs[-1]
    submission.jobs = [own_job]
    try:
        # Queued now, so that neither the wall time nor a lost node ends the run.
        submission.jobs.append(submit_driver_job(order, spec, after=own_job))
    except ClusterError as error:
        observer.warn(f"No job will take over if this one ends early. {error}")
    try:
        drive(order, pending, lambda config: choose_pool(config, observer, spec, None), observer)
    except Exception:
        QUEUES[spec.system].cancel(submission.jobs[1:])
        raise
    QUEUES[spec.system].cancel(submission.jobs[1:])


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("pipeline").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    order, spec = json.load(sys.stdin)
    try:
        _drive(Order(**order), BatchSpec(**spec))
    except KeyboardInterrupt:
        sys.exit("Stopped by a signal. The next job takes over.")
    except PipelineError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
