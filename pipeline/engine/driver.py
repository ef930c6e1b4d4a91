"""The loop that keeps a pool busy until the ledger wants nothing more."""

import time
from collections import Counter, deque

from pipeline.engine.backlog import Backlog
from pipeline.engine.ledger import Gap, Ledger, Stream
from pipeline.engine.observer import Observer
from pipeline.engine.pool import Outcome, Pool
from pipeline.errors import SimulationError
from pipeline.store.status import Progress

_TASKS_PER_SLOT = 2
_TICK_SECONDS = 0.2
_RATE_WINDOW_SECONDS = 60
_KILLS_TO_FAIL = 2
_MOST_FAILURES_NAMED = 10


class Keeper:
    """Looks after what the driver produces. This one keeps nothing."""

    def keep(self, key: str, record: bytes) -> None: ...

    def update(self, progress: Progress, failures: list[str]) -> None:
        """Hear how things stand. May raise, to stop the run."""

    def is_keeping_up(self) -> bool:
        """While it is not, no new work is handed out, since that work could be lost."""
        return True


class Driver:
    def __init__(self, ledger: Ledger, pool: Pool, keeper: Keeper, observer: Observer) -> None:
        self._ledger = ledger
        self._pool = pool
        self._keeper = keeper
        self._observer = observer
        self._backlog = Backlog()
        self._in_flight = 0
        self._seconds_in_flight = 0.0
        self._kills: Counter[Stream] = Counter()
        self._failed: set[Stream] = set()
        self._failures: list[str] = []
        self._history = deque([(time.monotonic(), ledger.trials_done)])
        self._slots = 0

    def run(self, gaps: list[Gap]) -> None:
        """Fill the gaps, and those that follow. If cells fail, finish the others, then raise."""
        self._backlog.add(gaps)
        gaps.clear()
        next_report = 0.0
        try:
            while self._backlog or self._in_flight:
                self._hand_out()
                if time.monotonic() >= next_report:
                    self._report()
                    next_report = time.monotonic() + _TICK_SECONDS
                self._take_in(self._pool.collect(_TICK_SECONDS))
        finally:
            self._report()
        if self._failed:
            cells = self._ledger.cells - self._ledger.cells_done
            raise SimulationError(
                f"{cells:,} of {self._ledger.cells:,} cells failed; the work of the others is "
                f"kept. The first was {self._failures[0]}"
            )

    def _hand_out(self) -> None:
        self._slots = self._pool.slots(self._backlog.seconds_left())
        # With no workers a task or two still go out: they make an adaptive cluster grow.
        slots = max(self._slots, 1)
        tasks = []
        while (
            self._backlog
            and self._in_flight < _TASKS_PER_SLOT * slots
            and self._keeper.is_keeping_up()
        ):
            tasks.append(self._backlog.next_task(slots))
            self._in_flight += 1
            self._seconds_in_flight += tasks[-1].expected_seconds
        if tasks:
            self._pool.submit(tasks)

    def _take_in(self, outcomes: list[Outcome]) -> None:
        failed_before = len(self._failed)
        arrivals: list[tuple[Stream, bytes, int]] = []
        for outcome in outcomes:
            self._in_flight -= 1
            self._seconds_in_flight -= outcome.task.expected_seconds
            arrivals += self._unpack(outcome)
        self._backlog.add(self._ledger.add(arrivals))
        if len(self._failed) > failed_before:
            self._backlog.drop(self._failed)

    def _unpack(self, outcome: Outcome) -> list[tuple[Stream, bytes, int]]:
        """Keep what was played, and put the rest back."""
        arrivals = []
        for number, piece in enumerate(outcome.task.pieces):
            stream, reached = self._ledger.streams[piece.key], piece.start
            if number < len(outcome.played):
                played = outcome.played[number]
                reached = played.reached
                if played.record:
                    self._keeper.keep(piece.key, played.record)
                    self._backlog.observe(stream, reached - piece.start, played.seconds)
                    self._kills.pop(stream, None)
                    arrivals.append((stream, played.record, reached - piece.start))
                if played.failure:
                    self._fail(stream, played.failure)
            elif outcome.killed:
                self._blame(stream, alone=len(outcome.task.pieces) == 1)
            if reached < piece.stop and stream not in self._failed:
                self._backlog.add([(stream, reached, piece.stop)])
        return arrivals

    def _blame(self, stream: Stream, *, alone: bool) -> None:
        self._backlog.suspects.add(stream)
        self._kills[stream] += alone
        if self._kills[stream] >= _KILLS_TO_FAIL:
            self._fail(stream, "every worker that tried it died, as by a crash or lack of memory")

    def _fail(self, stream: Stream, cause: str) -> None:
        if stream in self._failed:
            return
        self._failed.add(stream)
        if len(self._failures) < _MOST_FAILURES_NAMED:
            self._failures.append(f"{self._ledger.describe(stream)}: {cause}")
            self._observer.warn(f"A cell failed. {self._failures[-1]}")

    def _report(self) -> None:
        ledger, now = self._ledger, time.monotonic()
        self._history.append((now, ledger.trials_done))
        while len(self._history) > 2 and now - self._history[0][0] > _RATE_WINDOW_SECONDS:
            self._history.popleft()
        then, trials_then = self._history[0]
        progress = ledger.progress()
        progress.workers = self._slots
        if now > then and self._slots and self._backlog.knows_its_pace():
            work = self._backlog.seconds_left() + max(self._seconds_in_flight, 0)
            progress.trials_per_second = (ledger.trials_done - trials_then) / (now - then)
            progress.seconds_left = work / self._slots
        self._observer.progress(progress)
        self._keeper.update(progress, self._failures)
