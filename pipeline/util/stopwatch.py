"""Time that this process has spent awake."""

import time

_LONGEST_PAUSE = 2.0


class Stopwatch:
    """Look at it at least once a second. A longer gap, as after Ctrl-Z, counts for little.

    So a process that was itself suspended does not blame others for their silence.
    """

    def __init__(self) -> None:
        self._seconds, self._last_look = 0.0, time.monotonic()

    def seconds(self) -> float:
        now = time.monotonic()
        self._seconds += min(now - self._last_look, _LONGEST_PAUSE)
        self._last_look = now
        return self._seconds
