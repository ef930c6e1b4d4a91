"""The child processes of one worker."""

import contextlib
import queue
from collections.abc import Iterator
from typing import Self

from pipeline.engine.child_process import ChildProcess
from pipeline.engine.memory_shares import memory_share


class ChildProcesses:
    """A player for each of a worker's threads. Unless they `play_all`, they play only plug-ins."""

    def __init__(self, count: int, job_limit: int | None = None, *, play_all: bool = False) -> None:
        share = memory_share(count, job_limit)
        self._every = [ChildProcess(share) for _ in range(count)]
        self._idle = queue.LifoQueue[ChildProcess]()
        for process in self._every:
            self._idle.put(process)
        self.play_all = play_all

    def __enter__(self) -> Self:
        """Start all of their children now, and not one by one as tasks come."""
        for process in self._every:
            process.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        for process in self._every:
            process.close()

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[ChildProcess]:
        """The player that was last used, whose child is the most likely to be running."""
        process = self._idle.get()
        try:
            yield process
        finally:
            self._idle.put(process)
