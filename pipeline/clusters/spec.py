"""Reads what `--cluster` names: a scheduler's address, or a file that describes a cluster."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.config.reading import values
from pipeline.config.reading.nodes import Items, Map, Node, plain, shown
from pipeline.config.reading.problems import Problems, gathering, mistake
from pipeline.config.reading.yaml_reader import read_yaml_file
from pipeline.util.errors import InputError
from pipeline.util.names import find_name
from pipeline.util.option_names import option

SYSTEMS = ("slurm", "pbs", "sge", "lsf")

_ADDRESS = re.compile(r"(?:(?:tcp|tls)://)?(?:[\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}")
_CLOCK = re.compile(r"(?:(\d{1,3})-)?(\d{1,4}):([0-5]\d):([0-5]\d)")
_MEMORY = re.compile(r"\d+(\.\d+)? ?[MGT]i?B?", re.IGNORECASE)
_TEXTS = ("queue", "account", "interface", "host", "python")
_LINES = ("job_script_prologue", "job_extra_directives", "job_directives_skip")
_NEEDED = ("system", "jobs", "cores", "memory", "walltime")
_BATCH_KEYS = (*_NEEDED, *_TEXTS, *_LINES, "log_directory", "tls", "dashboard_port", "options")
_OTHER_NAMES = {
    "partition": "queue",
    "project": "account",
    "time": "walltime",
    "mem": "memory",
    "cpus": "cores",
    "ncpus": "cores",
    "nodes": "jobs",
    "scheduler": "system",
}
_MOST_JOBS = 10_000


@dataclass(frozen=True)
class TlsFiles:
    ca_file: Path
    cert: Path
    key: Path | None = None


@dataclass(frozen=True)
class SchedulerSpec:
    address: str
    tls: TlsFiles | None = None


@dataclass(frozen=True)
class BatchSpec:
    """A batch system's settings. They are plain data, to travel to a submitted run's driver."""

    system: str
    jobs: int
    cores: int
    memory: str
    wall_seconds: int
    log_directory: str
    tls: bool = True
    dashboard_port: int | None = None
    queue: str | None = None
    account: str | None = None
    interface: str | None = None
    host: str | None = None
    python: str | list[str] | None = None
    job_script_prologue: list[str] = field(default_factory=list)
    job_extra_directives: list[str] = field(default_factory=list)
    job_directives_skip: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)


ClusterSpec = SchedulerSpec | BatchSpec


def read_cluster(cluster: str | os.PathLike[str]) -> ClusterSpec:
    if not isinstance(cluster, str | os.PathLike):
        raise InputError(f"`cluster` is a scheduler's address or a file's path, not {cluster!r}.")
    text = os.fspath(cluster)
    if _ADDRESS.fullmatch(text):
        return SchedulerSpec(text)
    if "://" in text or not Path(text).is_file():
        raise InputError(
            f"{option('cluster', text)} is neither a cluster file nor an address "
            "such as tcp://host:8786 or tls://host:8786."
        )
    with gathering() as problems:
        path = Path(text)
        mapping = values.read_map(read_yaml_file(path, problems), "the file", "system: slurm")
        if any(find_name(key.text, ["address"]) for key, _ in mapping.entries):
            spec: ClusterSpec = _scheduler(mapping, path.absolute().parent, problems)
        else:
            spec = _batch(mapping, problems)
    return spec


def _scheduler(mapping: Map, folder: Path, problems: Problems) -> SchedulerSpec:
    keys = values.read_record(mapping, "key", ("address", "tls"), problems)
    address = values.read_text(keys["address"], "address")
    if not _ADDRESS.fullmatch(address):
        problems.add(keys["address"].place, f"{address!r} is not like tcp://host:8786.")
    if "tls" not in keys:
        return SchedulerSpec(address)
    if not address.startswith("tls://"):
        problems.add(keys["address"].place, "with TLS files, the address starts with tls://.")
    tls = values.read_map(keys["tls"], "tls", "{ca_file: ca.pem, cert: me.pem, key: me.key}")
    files = {}
    for name, node in values.read_record(tls, "key", ("ca_file", "cert", "key"), problems).items():
        files[name] = folder / Path(values.read_text(node, name)).expanduser()
        if not files[name].is_file():
            problems.add(node.place, f"{name}: there is no file {files[name]}.")
    if not files.keys() >= {"ca_file", "cert"}:
        raise mistake(tls.place, "tls needs ca_file and cert, and key unless cert holds it.")
    return SchedulerSpec(address, TlsFiles(**files))


def _our_name_for(key: str, _: Node) -> str | None:
    return f"Here that is called {_OTHER_NAMES[key]!r}." if key in _OTHER_NAMES else None


def _batch(mapping: Map, problems: Problems) -> BatchSpec:
    keys = values.read_record(mapping, "key", _BATCH_KEYS, problems, _our_name_for)
    if missing := [name for name in _NEEDED if name not in keys]:
        problems.add(
            mapping.place,
            f"a batch system needs {', '.join(missing)}. For a running scheduler, give address.",
        )
    fields: dict[str, Any] = {}
    for name, node in keys.items():
        with problems:
            fields[name] = _batch_value(name, node)
    if "host" in fields and "interface" in fields:
        problems.add(keys["host"].place, "give host or interface, not both.")
    problems.check()
    logs = Path(fields.pop("log_directory", "pipeline-jobs")).expanduser().absolute()
    return BatchSpec(wall_seconds=fields.pop("walltime"), log_directory=str(logs), **fields)


def _batch_value(name: str, node: Node) -> object:
    if name == "system":
        return values.read_choice(node, name, SYSTEMS)
    if name in ("jobs", "cores"):
        return values.read_count_within(node, name, 1, _MOST_JOBS)
    if name == "dashboard_port":
        return values.read_count_within(node, name, 1, 65535)
    if name == "tls":
        return values.read_flag(node, name)
    if name == "options":
        return plain(values.read_map(node, name, "{shebang: '#!/bin/bash -l'}"))
    if name in _LINES or (name == "python" and isinstance(node, Items)):
        return [values.read_text(line, name) for line in values.listed(node)]
    text = values.read_text(node, name)
    if (
        name == "python"
        and " " in text
        and ("/" not in text.split()[0] or re.search(r" -| \S+\.sif", text))
    ):
        words = ", ".join(text.split())
        raise mistake(node.place, f"python is one path. Write a command as a list: [{words}].")
    if name == "memory" and not _MEMORY.fullmatch(text):
        raise mistake(
            node.place, f"memory is an amount with its unit, like 8GB, not {shown(node)}."
        )
    return _wall_seconds(node, text) if name == "walltime" else text


def _wall_seconds(node: Node, text: str) -> int:
    # Batch systems disagree on what 10:00 means, so it is not taken.
    if not (clock := _CLOCK.fullmatch(text)):
        raise mistake(node.place, f"walltime is HH:MM:SS or DAYS-HH:MM:SS, not {shown(node)}.")
    days, hours, minutes, seconds = (int(part or 0) for part in clock.groups())
    total = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    if total < 60:
        raise mistake(node.place, f"walltime must be at least a minute, not {shown(node)}.")
    return total
