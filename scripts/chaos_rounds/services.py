"""The processes of a round, which are started again as a person or a supervisor would."""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import psutil

from pipeline.clusters.batch.private_folder import new_keys

PIPELINE = (sys.executable, "-P", "-m", "pipeline")
LOOPBACK = "127.0.0.1"


class RoundError(Exception):
    """A round did not end as it must."""


class Service:
    """A process that is started again if it has ended."""

    def __init__(self, log: Path, *command: object) -> None:
        self._log, self._command = log, list(map(str, command))
        self.process: psutil.Popen | None = None

    def is_up(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def keep_up(self) -> None:
        if not self.is_up():
            with self._log.open("a") as log:
                self.process = psutil.Popen(
                    self._command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=log
                )

    def stop(self) -> None:
        if self.process and self.is_up():
            for each in (*children_of(self.process), self.process):
                signal(each.kill)
            self.process.wait()


class DaskCommands:
    """The commands of a cluster over TLS, and in `file` what `--cluster` needs to reach it."""

    def __init__(self, folder: Path, host: str, port: int) -> None:
        self._address = f"tls://{host}:{port}"
        self._keys, self.file = folder / "keys.pem", folder / "cluster.json"
        self._keys.write_text(new_keys())
        tls = dict.fromkeys(("ca_file", "cert"), self._keys.name)
        self.file.write_text(json.dumps({"address": self._address, "tls": tls}))

    def scheduler(self) -> list[str]:
        return self._dask("scheduler", "--host", self._address)

    def worker(self, host: str) -> list[str]:
        return self._dask("worker", self._address, "--nthreads=1", "--no-nanny", "--host", host)

    def _dask(self, *arguments: str) -> list[str]:
        tls = [f"--tls-{part}={self._keys}" for part in ("ca-file", "cert", "key")]
        http = ["--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
        return [sys.executable, "-P", "-m", "dask", *arguments, *tls, *http]


class Services(contextlib.ExitStack):
    """A round's services by kind, each kind with a log in `folder`. They stop with the block."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        os.environ["DASK_TEMPORARY_DIRECTORY"] = str(folder)
        self.services: dict[str, list[Service]] = {}

    def add(self, kind: str, *command: object) -> Service:
        service = Service(self.folder / f"{kind}.log", *command)
        self.services.setdefault(kind, []).append(service)
        self.callback(service.stop)
        return service


def signal(send: Callable[[], None]) -> bool:
    try:
        send()
    except psutil.NoSuchProcess:
        return False
    return True


def children_of(process: psutil.Process) -> list[psutil.Process]:
    try:
        return process.children(recursive=True)
    except psutil.Error:
        return []
