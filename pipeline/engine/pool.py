"""What the driver needs from whoever plays its tasks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from pipeline.engine.tasks import Played, Task


@dataclass(frozen=True)
class Outcome:
    """What came of a task. What was not played is tried again; `killed` blames its pieces."""

    task: Task
    played: Sequence[Played] = ()
    killed: bool = False


class Pool(ABC):
    @abstractmethod
    def slots(self, seconds_left: float) -> int:
        """How many tasks can run at once just now, given the CPU seconds of work in hand."""

    @abstractmethod
    def submit(self, tasks: Sequence[Task]) -> None: ...

    @abstractmethod
    def collect(self, timeout: float) -> list[Outcome]:
        """The outcomes that are ready, after waiting up to `timeout` seconds for the first."""


PoolFactory = Callable[[], AbstractContextManager[Pool]]
"""A pool is started only when there is something to simulate."""
