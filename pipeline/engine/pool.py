"""What the driver needs from whoever plays its tasks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from pipeline.config.model import Config
from pipeline.engine.tasks import RangeResult, Task
from pipeline.store.status import Progress
from pipeline.util.errors import PipelineError


@dataclass(frozen=True)
class Outcome:
    """A task's results. Unplayed trials are tried again. `killed` means that its worker died."""

    task: Task
    results: Sequence[RangeResult] = ()
    killed: bool = False


class Pool(ABC):
    """Plays tasks somewhere, and gives their outcomes back in any order."""

    seconds_queued_ahead = 0.0
    """How much work each slot should be sent ahead, if that is more than two tasks."""

    @abstractmethod
    def slots(self, seconds_left: float) -> int:
        """Return how many tasks can run at once just now, given the CPU seconds of work left."""

    @abstractmethod
    def submit(self, tasks: Sequence[Task]) -> None: ...

    @abstractmethod
    def collect(self, timeout: float) -> list[Outcome]:
        """Return the outcomes that are ready, after up to `timeout` seconds for the first."""

    def withdraw(self, task: Task) -> None:  # noqa: B027
        """Give up a task whose outcome is no longer needed. It may still be returned."""

    def describe(self, progress: Progress) -> None:  # noqa: B027
        """Add to `progress` what the pool is waiting for, and its batch jobs."""


PoolFactory = Callable[[Config], AbstractContextManager[Pool]]
"""Starts a pool for a config. It is called only when there is something to simulate."""


class HandOverError(PipelineError):
    """The worker that drives this submitted run is closing, so another has to go on with it."""
