"""A round that kills, freezes and resumes the processes of a run."""

import contextlib
import os
import random
import socket
import time
from collections import Counter
from pathlib import Path

import psutil

from chaos_rounds.services import (
    LOOPBACK,
    PIPELINE,
    DaskCommands,
    RoundError,
    Services,
    children_of,
    signal,
)
from chaos_rounds.sweep import Sweep

SECONDS_TO_A_STALL = 75
"""Without progress, once the faults have ended. A run whose driver is lost may take 60."""


class ProcessRound(Services):
    """A run on this machine, or by `run` or `submit` on a scheduler with three workers."""

    def __init__(
        self, folder: Path, sweep: Sweep, mode: str, on_s3: bool, chance: random.Random
    ) -> None:
        super().__init__(folder)
        self.sweep, self.chance = sweep, chance
        self.frozen: dict[psutil.Process, float] = {}
        if on_s3:
            sweep.store = "s3://results/store"
            (folder / "minio/results").mkdir(parents=True)
            address = f"{LOOPBACK}:{free_port()}"
            os.environ["AWS_ENDPOINT_URL"] = f"http://{address}"
            self.add("MinIO", "minio", "server", folder / "minio", "--address", address)
        where: tuple[object, ...] = ("--workers", 2)
        if mode != "local":
            dask = DaskCommands(folder, LOOPBACK, free_port())
            where = "--cluster", dask.file
            self.add("scheduler", *dask.scheduler())
            for _ in range(3):
                self.add("worker", *dask.worker(LOOPBACK))
        command = "submit" if mode == "submit" else "run"
        arguments = (command, sweep.config, "--store", sweep.store, *where)
        self.launcher = self.add("launcher", *PIPELINE, *arguments)
        self.is_submitted = False

    def play(self, faults: int, done: Counter[str]) -> float:
        """Do that many faults, noting them in `done`. Return the longest pause after them."""
        self.sweep.brake(0.02)
        self.supervise(7)
        goal = done.total() + faults
        while done.total() < goal:
            self.supervise(self.chance.uniform(0.1, 1.3))
            done.update(filter(None, [self.do_a_fault()]))
        self.supervise(3)
        if self.chance.random() < 0.5 and self.freeze_a_worker_for_good():
            done["froze a worker for good"] += 1
        self.sweep.release_the_brake()
        return self.finish()

    def supervise(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            for process in [
                each for each, until in self.frozen.items() if until < time.monotonic()
            ]:
                signal(process.resume)
                del self.frozen[process]
            for kind, services in self.services.items():
                for service in services:
                    if kind == "scheduler" and not service.is_up():
                        self.is_submitted = False  # A scheduler forgets its tasks.
                    if service is not self.launcher or not self._has_launched():
                        service.keep_up()
            time.sleep(0.05)

    def _has_launched(self) -> bool:
        process = self.launcher.process
        if process and process.poll() == 0:
            self.launcher.process, self.is_submitted = None, True
        return self.is_submitted

    def do_a_fault(self) -> str | None:
        """Its name, or None if there was nothing to do it to."""
        targets: dict[str, list[psutil.Process]] = {
            kind: [each.process for each in own if each.process and each.is_up()]
            for kind, own in self.services.items()
        }
        parents = targets["launcher"] + targets.get("worker", [])
        for child in (each for parent in parents for each in children_of(parent)):
            with contextlib.suppress(psutil.Error):
                kind = "child" if "child_main" in " ".join(child.cmdline()) else "worker"
                targets.setdefault(kind, []).append(child)
        kinds = sorted(kind for kind, own in targets.items() if own)
        weights = [3 if kind in ("worker", "child") else 1 for kind in kinds]
        if not kinds:
            return None
        [kind] = self.chance.choices(kinds, weights)
        process = self.chance.choice(targets[kind])
        if self.chance.random() < (0.4 if kind in ("worker", "child") else 0.25):
            return f"killed a {kind}" if signal(process.kill) else None
        self.frozen[process] = time.monotonic() + self.chance.choice((0.3, 1, 1, 3, 3, 16))
        return f"froze a {kind}" if signal(process.suspend) else None

    def freeze_a_worker_for_good(self) -> bool:
        workers = [each.process for each in self.services.get("worker", ()) if each.is_up()]
        if not workers or not (process := self.chance.choice(workers)):
            return False
        self.frozen[process] = float("inf")
        return signal(process.suspend)

    def progress(self) -> tuple[bool, object]:
        """Whether the run is finished, and something that changes as it goes on."""
        runs = self.sweep.runs()
        # Submitting again is what a person does about a run that says it has stopped.
        if runs and runs[-1].state in ("failed", "dead"):
            self.is_submitted = False
        is_finished = any(run.state == "finished" for run in runs)
        return is_finished, max((run.progress.trials for run in runs), default=0)

    def finish(self) -> float:
        """Wait for the run's end, and give its longest time without progress."""
        longest, mark, since = 0.0, None, time.monotonic()
        while True:
            self.supervise(0.5)
            if any(until < float("inf") for until in self.frozen.values()):
                since = time.monotonic()
                continue
            is_finished, now = self.progress()
            longest = max(longest, time.monotonic() - since)
            if longest > SECONDS_TO_A_STALL:
                raise RoundError("stalled")
            if is_finished:
                return longest
            if now != mark:
                mark, since = now, time.monotonic()


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as server:
        return int(server.getsockname()[1])
