"""A round that cuts links and drops packets between a launcher, a scheduler and three workers."""

import random
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from chaos_rounds.network import Network
from chaos_rounds.services import PIPELINE, DaskCommands, RoundError, Services
from chaos_rounds.sweep import Sweep

MOST_SECONDS_FOR_A_LOST_WORKER = 30
SECONDS_TO_A_STALL = 120
WORKERS = ("worker1", "worker2", "worker3")


class NetworkRound(Services):
    """Each has a host of its own. They talk over TLS, and only the launcher sees the project."""

    def __init__(self, folder: Path, sweep: Sweep, chance: random.Random) -> None:
        super().__init__(folder)
        self.sweep, self.chance = sweep, chance
        self.network = network = self.enter_context(Network(["launcher", "scheduler", *WORKERS]))
        self.mend_at: dict[str, float] = {}
        self.cuts: dict[str, Callable[[str], None]] = {
            "cut the link of": network.cut,
            "dropped all packets of": partial(network.drop, percent=100),
            "dropped all packets to": partial(network.drop, percent=100, outward=False),
            "dropped all packets from": partial(network.drop, percent=100, inward=False),
        }
        self.losses: dict[str, Callable[[str], None]] = {
            f"dropped {percent}% of the packets of": partial(network.drop, percent=percent)
            for percent in (5, 20, 50)
        }

        dask = DaskCommands(folder, network.addresses["scheduler"], 8786)
        workers = {host: dask.worker(network.addresses[host]) for host in WORKERS}
        for host, program in {"scheduler": dask.scheduler(), **workers}.items():
            network.hide(host, sweep.project)
            self.add(host, *network.inside(host), *program)
        command = ("run", sweep.config, "--store", sweep.store, "--cluster", dask.file)
        self.add("launcher", *network.inside("launcher"), *PIPELINE, *command)

    def play(self, faults: int, done: Counter[str]) -> float:
        """Do that many faults, noting them in `done`. Return what the last one cost.

        That one cuts a worker off for good. The brake is released at the same moment, so the time
        until the last cell is done is the cost of losing the worker, with a few seconds of play.
        Closing and publishing are then held to the same limit.
        """
        self.sweep.brake(1)
        self.wait_for_all_workers()
        for file in (self.sweep.project / "top_card.py", Path(self.sweep.store)):
            if [host for host in self.services if self.network.sees(host, file)] != ["launcher"]:
                raise RoundError(f"let others than the launcher see {file}")
        for _ in range(faults - 1):
            done[self.do_a_fault()] += 1
            self.supervise(self.chance.uniform(1, 5))
        self.wait_until(lambda: not self.mend_at)
        self.wait_for_all_workers()

        self.supervise(self.chance.uniform(0, 2))
        how = self.chance.choice(list(self.cuts))
        self.cuts[how](self.chance.choice(WORKERS))
        done[f"{how} a worker for good"] += 1
        self.sweep.release_the_brake()
        cost = max(self.wait_until(self.sweep.is_played), self.wait_until(self.sweep.is_finished))
        if cost > MOST_SECONDS_FOR_A_LOST_WORKER:
            raise RoundError(f"was held up for {cost:.0f} s after it {how} a worker")
        print(f"The switch dropped {self.network.packets_dropped():,} packets.")
        return cost

    def do_a_fault(self) -> str:
        """Disturb a host for a while, and return the fault's name."""
        host = self.chance.choice(("launcher", "scheduler", *WORKERS, *WORKERS))
        name, disturb = self.chance.choice([*self.cuts.items(), *self.losses.items()])
        # Past 12 s the launcher passes a worker over, and past 30 s dask drops the connection.
        self.mend_at[host] = time.monotonic() + self.chance.choice((1, 3, 3, 8, 16, 35))
        disturb(host)
        return f"{name} a {host.rstrip('123')}"

    def wait_for_all_workers(self) -> None:
        """Wait until the run makes progress, and counts on every worker."""
        trials_before = max((run.progress.trials for run in self.sweep.runs()), default=0)

        def is_whole() -> bool:
            if self.sweep.is_finished():
                raise RoundError("finished before its last fault")
            live = [run.progress for run in self.sweep.runs() if run.is_live]
            return any(
                each.workers == len(WORKERS) and each.trials > trials_before for each in live
            )

        self.wait_until(is_whole)

    def wait_until(self, condition: Callable[[], bool]) -> float:
        """Return how many seconds that took."""
        start = time.monotonic()
        while not condition():
            if time.monotonic() - start > SECONDS_TO_A_STALL:
                raise RoundError("stalled")
            self.supervise(0.2)
        return time.monotonic() - start

    def supervise(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            for host in [host for host, at in self.mend_at.items() if at < time.monotonic()]:
                self.network.mend(host)
                del self.mend_at[host]
            for [service] in self.services.values():
                service.keep_up()
            time.sleep(0.05)
