"""Keeps track of a cluster's workers, and of which of them can be trusted with tasks."""

import pkgutil
import threading
import time
from collections.abc import Callable

from distributed import Client

from pipeline.engine.clusters.connecting import scheduler_address
from pipeline.engine.clusters.identity import IDENTITY
from pipeline.engine.observer import Observer
from pipeline.errors import ClusterError, PipelineError
from pipeline.version import __version__

_SECONDS_BETWEEN_COUNTS = 0.5
_SECONDS_OF_SILENCE = 90

Upkeep = Callable[["Roster"], None]
"""Called after each count of the workers, to replace lost ones. It may raise `ClusterError`."""


class Roster:
    """Counts workers from a thread of its own, so that a frozen scheduler freezes nothing else."""

    def __init__(self, client: Client, observer: Observer, upkeep: Upkeep | None = None) -> None:
        self._client = client
        self.address = scheduler_address(client)
        self._observer = observer
        self._upkeep = upkeep
        self._closing = threading.Event()
        self._last_answer = time.monotonic()
        self._error: PipelineError | None = None
        self.fit: dict[str, int] = {}
        """The threads of each worker that has this package and its revisions."""
        self.unfit: dict[str, str] = {}
        """What is wrong with each of the others."""
        self.arrivals = 0
        """How many workers have ever been seen."""

    def count(self) -> None:
        try:
            self._count()
        except (OSError, RuntimeError) as error:
            raise self._lost() from error

    def refuse_unfit(self) -> None:
        if self.unfit:
            others = f" {len(self.unfit) - 1} more are unfit too." if len(self.unfit) > 1 else ""
            raise ClusterError(next(iter(self.unfit.values())) + others)

    def keep_counting(self) -> None:
        """From now on, unfit workers that join are named and passed over."""
        threading.Thread(target=self._keep_counting, name="roster", daemon=True).start()

    def close(self) -> None:
        self._closing.set()

    def check(self) -> None:
        """Raise if the cluster is of no more use."""
        silent = time.monotonic() - self._last_answer > _SECONDS_OF_SILENCE
        if silent or self._client.status != "running":
            raise self._lost()
        if self._error:
            raise self._error

    def _lost(self) -> ClusterError:
        return ClusterError(
            f"The scheduler at {self.address} is gone. Finished work is kept: "
            "when it is back, the same command resumes."
        )

    def _keep_counting(self) -> None:
        while not self._closing.wait(_SECONDS_BETWEEN_COUNTS):
            known = set(self.unfit)
            try:
                self._count()
                self._last_answer = time.monotonic()
                if self._upkeep:
                    self._upkeep(self)
            except PipelineError as error:
                self._error = error
            except Exception:  # However the scheduler fails, `check` notices its silence.
                continue
            for address in self.unfit.keys() - known:
                self._observer.warn(f"{self.unfit[address]} It gets no work.")

    def _count(self) -> None:
        threads: dict[str, int] = self._client.nthreads()
        fit = {address: count for address, count in threads.items() if address in self.fit}
        unfit = {address: why for address, why in self.unfit.items() if address in threads}
        if new := [address for address in threads if address not in fit and address not in unfit]:
            name = "pipeline.engine.clusters.identity:IDENTITY"
            answers = self._client.run(pkgutil.resolve_name, name, workers=new, on_error="return")
            for address, answer in answers.items():
                if isinstance(answer, OSError):
                    continue  # It is leaving, or will answer next time.
                self.arrivals += 1
                if answer == IDENTITY:
                    fit[address] = threads[address]
                else:
                    unfit[address] = _complaint(address, answer)
        self.fit, self.unfit = fit, unfit


def _complaint(address: str, answer: object) -> str:
    advice = f"Install pipeline {__version__} in the workers' environment."
    if not isinstance(answer, dict):
        return f"The worker {address} cannot import the pipeline package ({answer}). {advice}"
    differences = [
        f"{name} {answer.get(name, 'missing')}, not {own}"
        for name, own in IDENTITY.items()
        if answer.get(name) != own
    ]
    return f"The worker {address} has {'; '.join(differences) or 'other components'}. {advice}"
