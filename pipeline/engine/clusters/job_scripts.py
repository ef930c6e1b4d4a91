"""Job scripts, written by dask-jobqueue, for workers and for a submitted run's driver."""

import importlib
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pipeline.engine.clusters.connecting import LOOPBACK
from pipeline.engine.clusters.spec import BatchSpec
from pipeline.errors import InputError
from pipeline.extras import require_extra

_DRIVER_MEMORY = "2GB"
_SECONDS_TO_RETIRE = 60


def worker_script(spec: BatchSpec, name: str, scheduler: str, arguments: Sequence[str] = ()) -> str:
    """A worker for each core. They retire shortly before the wall time would kill them."""
    lifetime = spec.wall_seconds - min(_SECONDS_TO_RETIRE, spec.wall_seconds // 4)
    options = [
        "--lifetime",
        f"{lifetime}s",
        "--no-dashboard",
        "--dashboard-address",
        f"{LOOPBACK}:0",
    ]
    job = _job(
        spec,
        scheduler=scheduler,
        name=name,
        job_name="pipeline-worker",
        cores=spec.cores,
        processes=spec.cores,
        memory=spec.memory,
        interface=spec.interface,
        worker_extra_args=[
            *(shlex.quote(word) for word in (*options, *arguments)),
            *spec.options.get("worker_extra_args", ()),
        ],
    )
    return str(job.job_script())


def driver_script(spec: BatchSpec, order: str) -> str:
    """`order` is one line. It goes on standard input, where other users cannot see it."""
    name = "pipeline-driver"
    job = _job(spec, name=name, job_name=name, cores=1, processes=1, memory=_DRIVER_MEMORY)
    command = f"exec {_python(spec)} -P -m pipeline.engine.batch_driver <<'ORDER'"
    return "\n".join([job.shebang, job.job_header, *_prologue(spec), command, order, "ORDER\n"])


def _job(spec: BatchSpec, **settings: Any) -> Any:
    require_extra("jobqueue", "A batch system")
    module = importlib.import_module(f"dask_jobqueue.{spec.system}")
    # Jobs are submitted from the log folder, since directives cannot quote every path.
    settings |= {
        "log_directory": ".",
        "python": _python(spec),
        "queue": spec.queue,
        "account" if spec.system in ("slurm", "pbs") else "project": spec.account,
        "walltime": _walltime(spec),
        "job_script_prologue": _prologue(spec),
        "job_extra_directives": spec.job_extra_directives,
        "job_directives_skip": spec.job_directives_skip,
    }
    if spec.system == "lsf":
        settings["use_stdin"] = True
    try:
        return getattr(module, f"{spec.system.upper()}Job")(**(spec.options | settings))
    except (TypeError, ValueError) as error:
        raise InputError(f"dask-jobqueue refuses the cluster file's options: {error}") from error


def _python(spec: BatchSpec) -> str:
    return shlex.quote(spec.python or sys.executable)


def _prologue(spec: BatchSpec) -> list[str]:
    return [f"cd {shlex.quote(str(Path.cwd()))}", *spec.job_script_prologue]


def _walltime(spec: BatchSpec) -> str:
    minutes, seconds = divmod(spec.wall_seconds, 60)
    clock = f"{minutes // 60:02}:{minutes % 60:02}"
    return clock if spec.system == "lsf" else f"{clock}:{seconds:02}"
