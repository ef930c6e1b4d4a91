"""A scheduler in this process, with workers that a batch system runs.

dask-jobqueue writes the job scripts. Its cluster classes are not used: they only log a refused
job, and do not replace a lost job that held several workers.
"""

import contextlib
import itertools
import logging
import socket
from collections.abc import Iterator, Sequence

from distributed import Client, Security

from pipeline.clusters.batch.job_scripts import worker_script
from pipeline.clusters.batch.private_folder import PrivateFolder, temporary_folder
from pipeline.clusters.batch.queues import WORKER
from pipeline.clusters.batch.worker_jobs import WorkerJobs
from pipeline.clusters.dask.clients import LOOPBACK, own_scheduler, scheduler_address
from pipeline.clusters.dask.pool import dask_pool
from pipeline.clusters.spec import BatchSpec
from pipeline.engine.pool import Pool
from pipeline.plugins.sources import PluginSource
from pipeline.util.extras import require_extra

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def batch_pool(
    spec: BatchSpec,
    plugins: Sequence[PluginSource],
    submitted: PrivateFolder | None = None,
) -> Iterator[Pool]:
    """Start a scheduler and its jobs of workers. A `submitted` run has its folder already."""
    with contextlib.ExitStack() as stack:
        folder = submitted or stack.enter_context(temporary_folder(spec))
        client = stack.enter_context(_scheduler(spec, folder))
        if spec.dashboard_port:
            port = client.scheduler_info()["services"]["dashboard"]
            _log.info(f"The dashboard is at http://{LOOPBACK}:{port} on {socket.gethostname()}.")
        scripts = (
            worker_script(spec, folder, f"{WORKER}-{number}", scheduler_address(client))
            for number in itertools.count()
        )
        jobs = WorkerJobs(spec, scripts, was_accepted=submitted is not None)
        stack.callback(jobs.cancel)
        jobs.submit_one(arrivals=0)
        _log.info(f"Asking {spec.system} for {spec.jobs} jobs of {spec.cores} cores.")
        advice = f"They are in the {spec.system} queue; their output goes to {spec.log_directory}."
        yield stack.enter_context(
            dask_pool(
                client,
                plugins,
                jobs.keep_up,
                advice,
                sizes_itself=True,
                describe=jobs.describe,
            )
        )


def _scheduler(spec: BatchSpec, folder: PrivateFolder) -> contextlib.AbstractContextManager[Client]:
    """Return a scheduler for the compute nodes to reach. This run's TLS keys keep others out."""
    if spec.dashboard_port:
        require_extra("dashboard", "A dashboard")
    keys = str(folder.keys)
    security = Security(
        tls_ca_file=keys,
        tls_scheduler_cert=keys,
        tls_client_cert=keys,
        tls_scheduler_key=keys,
        tls_client_key=keys,
        require_encryption=True,
    )
    return own_scheduler(
        security=security if spec.tls else None,
        host=spec.host,
        interface=spec.interface,
        dashboard=bool(spec.dashboard_port),
        dashboard_address=f"{LOOPBACK}:{spec.dashboard_port or 0}",
    )
