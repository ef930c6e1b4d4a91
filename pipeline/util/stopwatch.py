"""Time that this process has spent awake."""

import time

_LONGEST_PAUSE = 2.0


class Stopwatch:
    """Counts seconds awake. Call `seconds` at least once a second.

    A longer gap, as after Ctrl-Z, counts for little, so a process that was itself suspended does
    not time out the processes that it waits for.
    """

    def __init__(self) -> None:
        self._seconds, self._last_read = 0.0, time.monotonic()

    def seconds(self) -> float:
        now = time.monotonic()
        self._seconds += min(now - self._last_read, _LONGEST_PAUSE)
        self._last_read = now
        return self._seconds
