"""Job scripts, written by dask-jobqueue, for workers and for a submitted run's driver."""

import importlib
import re
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from dask.utils import parse_bytes

from pipeline.clusters.batch.private_folder import PrivateFolder
from pipeline.clusters.batch.queues import DRIVER, WORKER
from pipeline.clusters.spec import BatchSpec
from pipeline.util.errors import InputError
from pipeline.util.extras import require_extra

_DRIVER_MEMORY = "2GB"
_SECONDS_TO_RETIRE = 60

_SIZE_OPTIONS = {
    "slurm": (
        r"--(exclusive|cpus-per-\w+|mincpus|ntasks[\w-]*|nodes|mem[\w-]*|gres|gpus[\w-]*)"
        r"(=\S*|\s+[^-\s]\S*)?|-[cnNG]\s*\d\S*"
    ),
    "sge": r"-pe\s+\S+\s+\S+",
    "pbs": r"-n(?!\S)",
    "lsf": r"-x(?!\S)|-[nM]\s*\d\S*|-R\s*[\"']?(span|rusage|affinity)\[[^\]]*\][\"']?(?!\S)",
}
_SIZE_RESOURCE = re.compile(
    r"(select|nodes|n[cg]pus|procs|place|excl(usive)?|[pv]*mem|mem_free|m_mem_free|[hs]_vmem)(=|$)"
)
_SIZE_ARGUMENTS = ("job_cpu", "job_mem", "ncpus", "mem", "resource_spec")


def worker_script(spec: BatchSpec, folder: PrivateFolder, name: str, scheduler: str) -> str:
    """Return the script of a job with a worker for each core.

    The workers retire shortly before the wall time would kill them.
    """
    lifetime = spec.wall_seconds - min(_SECONDS_TO_RETIRE, spec.wall_seconds // 4)
    options = ["--nworkers", str(spec.cores), "--lifetime", f"{lifetime}s"]
    if not spec.options.get("nanny", True):
        options.append("--no-nanny")
    if spec.tls:
        options += ["--protocol", "tls"]
        options += [f"--tls-{part}={folder.keys}" for part in ("ca-file", "cert", "key")]
    job = _job(
        spec,
        folder,
        scheduler=scheduler,
        name=name,
        job_name=WORKER,
        cores=spec.cores,
        processes=spec.cores,
        memory=spec.memory,
        interface=spec.interface,
        worker_command="pipeline.clusters.batch.worker",
        worker_extra_args=[
            *map(shlex.quote, options),
            *spec.options.get("worker_extra_args", ()),
        ],
    )
    return str(job.job_script())


def driver_script(spec: BatchSpec, folder: PrivateFolder, module: str, ticket: str) -> str:
    """Return the script of a one-core job that runs `module`.

    `ticket` is one line. It goes to standard input, where other users cannot see it.
    """
    job = _job(
        _for_one_core(spec),
        folder,
        name=DRIVER,
        job_name=DRIVER,
        cores=1,
        processes=1,
        memory=_DRIVER_MEMORY,
    )
    command = f"exec {_python(spec)} -m {module} <<'TICKET'"
    lines = [job.shebang, job.job_header, *_prologue(spec, folder), command, ticket, "TICKET\n"]
    return "\n".join(lines)


def _for_one_core(spec: BatchSpec) -> BatchSpec:
    """Return the settings without what the workers ask for in cores, memory or whole nodes."""

    def smaller(resources: str) -> str:
        return ",".join(each for each in resources.split(",") if not _SIZE_RESOURCE.match(each))

    def smaller_list(match: re.Match[str]) -> str:
        return f"-l {kept}" if (kept := smaller(match[1])) else ""

    lines = [
        re.sub(rf"(?<!\S)(?:{_SIZE_OPTIONS[spec.system]})", "", each)
        for each in spec.job_extra_directives
    ]
    if spec.system in ("sge", "pbs"):
        lines = [re.sub(r"(?<!\S)-l\s+(\S+)", smaller_list, each) for each in lines]
    options = {name: value for name, value in spec.options.items() if name not in _SIZE_ARGUMENTS}
    resources = str(spec.options.get("resource_spec", ""))
    if kept := smaller(resources):
        lines.append(f"-l {kept}")
    if (
        any("nodes=" in each for each in (resources, *spec.job_extra_directives))
        and spec.system == "pbs"
    ):
        options["resource_spec"] = "nodes=1:ppn=1,mem=2gb"  # Torque has no select.
    return replace(
        spec, job_extra_directives=list(filter(None, map(str.strip, lines))), options=options
    )


def _directives(spec: BatchSpec, memory: str, cores: int) -> list[str]:
    """Return the user's extra directives, after those that this system needs."""
    # These two would otherwise run the script in the queue's shell.
    own = ["-S /bin/bash"] if spec.system in ("sge", "pbs") else []
    asked = " ".join([str(spec.options.get("resource_spec", "")), *spec.job_extra_directives])
    if spec.system == "sge" and "mem" not in asked:
        # Grid Engine counts memory by the slot, and h_vmem would count what is only reserved.
        own.append(f"-l mem_free={-(-parse_bytes(memory) // (cores << 20))}M")
    kept = [each for each in own if not any(skip in each for skip in spec.job_directives_skip)]
    return [*kept, *spec.job_extra_directives]


def _job(spec: BatchSpec, folder: PrivateFolder, **settings: Any) -> Any:
    """Return dask-jobqueue's job object for this system, which writes the script."""
    require_extra("jobqueue", "A batch system")
    module = importlib.import_module(f"dask_jobqueue.{spec.system}")
    # Jobs are submitted from the log folder, since directives cannot quote every path.
    settings |= {
        "log_directory": ".",
        "python": _python(spec),
        "queue": spec.queue,
        "account" if spec.system in ("slurm", "pbs") else "project": spec.account,
        "walltime": _walltime(spec),
        "job_script_prologue": _prologue(spec, folder),
        "job_extra_directives": _directives(spec, settings["memory"], settings["cores"]),
        "job_directives_skip": spec.job_directives_skip,
    }
    if spec.system == "lsf":
        settings["use_stdin"] = True
    try:
        return getattr(module, f"{spec.system.upper()}Job")(**(spec.options | settings))
    except (TypeError, ValueError) as error:
        raise InputError(f"dask-jobqueue refuses the cluster file's options: {error}") from error


def _python(spec: BatchSpec) -> str:
    """Return the command that starts Python. With `-P` it never imports a user's `random.py`."""
    command = spec.python or sys.executable
    return shlex.join([*([command] if isinstance(command, str) else command), "-P"])


def _prologue(spec: BatchSpec, folder: PrivateFolder) -> list[str]:
    # A node that lacks the working folder goes on in the log directory.
    return_to_work = f"cd .. && cd {shlex.quote(str(Path.cwd()))}"
    return [*folder.opening_lines(), return_to_work, *spec.job_script_prologue]


def _walltime(spec: BatchSpec) -> str:
    minutes, seconds = divmod(spec.wall_seconds, 60)
    clock = f"{minutes // 60:02}:{minutes % 60:02}"
    return clock if spec.system == "lsf" else f"{clock}:{seconds:02}"
