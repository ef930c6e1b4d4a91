"""The loop that keeps a pool busy until the ledger wants nothing more."""

import itertools
import logging
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence

from pipeline.config.model import Cell, Experiment
from pipeline.engine.backlog import PATIENCE, Backlog
from pipeline.engine.delays import RunningTasks, StuckCell, stuck_at
from pipeline.engine.ledger import CellProgress, Gap, Ledger
from pipeline.engine.pool import Outcome, Pool
from pipeline.engine.tasks import Task, TrialRange
from pipeline.simulation.faults import fault
from pipeline.store.entries import PackedRecord, cover, split_record, unpack_record
from pipeline.store.status import Progress, ProgressCallback
from pipeline.util.errors import SimulationError
from pipeline.util.stopwatch import Stopwatch

_log = logging.getLogger(__name__)

_TASKS_PER_SLOT = 2
_MOST_TASKS_PER_SLOT = 12
_TICK_SECONDS = 0.2
_RATE_WINDOW_SECONDS = 60
_KILLS_TO_FAIL = 2
_CRASHES_TO_FAIL = 3
_MOST_FAILURES_NAMED = 10


class WorkSink:
    """Receives finished work and progress from the driver. This base class discards them."""

    def keep(self, key: str, record: PackedRecord) -> None: ...

    def update(self, progress: Progress, failures: list[str]) -> None:
        """Hear how things stand. May raise, to stop the run."""

    def is_keeping_up(self) -> bool:
        """Whether finished work is being saved. While it is not, no more is handed out."""
        return True


class Driver:
    def __init__(
        self,
        experiments: Sequence[Experiment],
        ledger: Ledger[Cell],
        pool: Pool,
        sink: WorkSink,
        on_progress: ProgressCallback | None,
    ) -> None:
        self._experiments = experiments
        self._ledger = ledger
        self._pool = pool
        self._sink = sink
        self._on_progress = on_progress
        self._backlog = Backlog()
        self._flights = RunningTasks()
        self._clock = Stopwatch()
        self._overlapping: set[CellProgress[Cell]] = set()
        """Streams some of whose trials were handed out twice."""
        self._stuck: dict[CellProgress[Cell], StuckCell] = {}
        self._crashes: Counter[tuple[CellProgress[Cell], int]] = Counter()
        self._kills: Counter[CellProgress[Cell]] = Counter()
        self._failed: set[CellProgress[Cell]] = set()
        self._failures: list[str] = []
        self._said: set[str] = set()
        self._history = deque([(time.monotonic(), ledger.trials_done)])
        self._slots = 0

    def run(self, gaps: list[Gap[Cell]]) -> None:
        """Fill the gaps, and those that follow. If cells fail, finish the others, then raise."""
        self._backlog.add(gaps)
        gaps.clear()
        next_report = 0.0
        try:
            self._take_in([])  # What is stored may already show that a cell cannot finish.
            while self._has_work():
                self._hand_out()
                if time.monotonic() >= next_report:
                    self._copy_overdue()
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

    def _has_work(self) -> bool:
        streams = self._ledger.streams
        return len(streams) > len(self._failed) or not self._failed.issuperset(streams.values())

    def _hand_out(self) -> None:
        self._slots = self._pool.slots(self._backlog.seconds_left())
        # With no workers a task or two still go out: they make an adaptive cluster grow.
        slots, now, tasks = max(self._slots, 1), self._clock.seconds(), []
        while self._sink.is_keeping_up() and (task := self._next_task(slots)):
            if task.pieces:
                self._flights.add(task, now)
                tasks.append(task)
        if tasks:
            self._pool.submit(tasks)

    def _next_task(self, slots: int) -> Task | None:
        # Stuck cells get at most half of the slots, until there is nothing else to do.
        waiting = [cell for cell in self._stuck.values() if cell.retry is None]
        retries = len(self._stuck) - len(waiting)
        is_alone = not self._backlog and len(self._flights) == retries
        if waiting and retries < (slots if is_alone else slots // 2):
            return min(waiting, key=lambda cell: cell.patience).next_try()
        in_hand = min(self._pool.seconds_in_hand * slots, self._backlog.seconds_left() / 4)
        has_room = len(self._flights) < _TASKS_PER_SLOT * slots or (
            self._flights.seconds < in_hand and len(self._flights) < _MOST_TASKS_PER_SLOT * slots
        )
        return self._backlog.next_task(slots) if self._backlog and has_room else None

    def _copy_overdue(self) -> None:
        """Blocks are deterministic, so whichever of the two comes back first will do."""
        for task in list(self._flights.sent):
            if not any(map(self._is_needed, task.pieces)):
                self._flights.remove(task)
                self._pool.withdraw(task)
        if self._slots < 2:
            return
        retries = {cell.retry for cell in self._stuck.values()}
        overdue = self._flights.overdue(
            self._clock.seconds(),
            idle_slots=not self._backlog and len(self._flights) < self._slots,
            queue_seconds=self._pool.seconds_in_hand,
            spared=retries,
        )
        for piece in (piece for task in overdue for piece in task.pieces):
            if self._is_needed(piece):
                self._overlapping.add(stream := self._ledger.streams[piece.key])
                self._put_back([(stream, piece.start, piece.stop)])

    def _is_needed(self, piece: TrialRange) -> bool:
        stream = self._ledger.streams.get(piece.key)
        if stream is None or stream in self._failed:
            return False
        if stream not in self._overlapping:
            return True
        gaps = cover(unpack_record(stream.record), stream.goal)[1]
        return any(start < piece.stop and piece.start < stop for start, stop in gaps)

    def _put_back(self, gaps: Iterable[Gap[Cell]]) -> None:
        for gap in gaps:
            if stuck := self._stuck.get(gap[0]):
                stuck.held.append(gap)
            elif gap[0] not in self._failed:
                self._backlog.add([gap])

    def _take_in(self, outcomes: list[Outcome]) -> None:
        failed_before = len(self._failed)
        arrivals: list[tuple[CellProgress[Cell], PackedRecord, int]] = []
        for outcome in outcomes:
            if outcome.task in self._flights.sent:
                arrivals += self._unpack(outcome)
                self._flights.remove(outcome.task)
        self._put_back(
            self._ledger.add(
                (stream, record, None if stream in self._overlapping else trials)
                for stream, record, trials in arrivals
            )
        )
        while self._ledger.crowded:
            stream, key, problem = self._ledger.crowded.pop()
            self._fail(stream, str(fault(stream.cell.simulation.setting.game, problem)), key=key)
        for stream, stuck in list(self._stuck.items()):
            block = TrialRange(stream.key, stream.cell.played, stuck.start, stuck.stop, stream.goal)
            if not self._is_needed(block):
                self._put_back(self._stuck.pop(stream).held)
        if len(self._failed) > failed_before:
            self._backlog.take(self._failed)

    def _unpack(self, outcome: Outcome) -> list[tuple[CellProgress[Cell], PackedRecord, int]]:
        """Pass on what was played, and put the rest back."""
        arrivals, task = [], outcome.task
        for number, piece in enumerate(task.pieces):
            stream = self._ledger.streams.get(piece.key)
            if stream is None or stream in self._failed:
                continue
            played = outcome.played[number] if number < len(outcome.played) else None
            reached = played.reached if played else piece.start
            if played and played.record:
                for key, record in split_record(piece.key, played.record).items():
                    self._sink.keep(key, record)
                self._backlog.observe(stream, reached - piece.start, played.seconds)
                self._kills.pop(stream, None)
                arrivals.append((stream, played.record, reached - piece.start))
            if played and played.failure:
                self._fail(stream, played.failure, played.failed_trial, played.failed_key)
            elif played and played.crash:
                self._note_crash(stream, reached, played.crash)
            elif outcome.killed:
                self._blame(stream, alone=len(task.pieces) == 1)
            stuck = self._stuck.get(stream)
            if stuck and stuck.retry is task:
                stuck.retry = None
            elif reached == piece.stop:
                continue
            elif played and played.is_stuck and not stuck:
                self._set_aside(stuck_at(stream, reached, piece.stop, task.patience))
            elif task not in self._flights.copied:
                self._put_back([(stream, reached, piece.stop)])
        return arrivals

    def _set_aside(self, stuck: StuckCell) -> None:
        stuck.held += self._backlog.take({stuck.stream})
        self._overlapping.add(stuck.stream)
        self._stuck[stuck.stream] = stuck

    def _note_crash(self, stream: CellProgress[Cell], trial: int, ending: str) -> None:
        """A process can be ended from outside, so it takes several crashes in one block."""
        self._crashes[stream, trial] += 1
        if self._crashes[stream, trial] >= _CRASHES_TO_FAIL:
            self._fail(stream, f"each process that played it from trial {trial:,} {ending}.")

    def _waiting(self) -> Iterator[str]:
        """The cells that hold the run up."""
        for stream, stuck in self._stuck.items():
            yield (
                f"{self._describe(stream)} is stuck or very slow: its block from trial "
                f"{stuck.start:,} did not end. That is tried again for ever longer, and the cell's "
                "other trials wait for it."
            )
        now = self._clock.seconds()
        for task, sent in itertools.islice(self._flights.sent.items(), 1):
            first = self._ledger.streams.get(task.pieces[0].key)
            allowed = 1.5 * PATIENCE + self._pool.seconds_in_hand + 3 * task.most_seconds
            if first and self._slots and not self._stuck and now - sent > allowed:
                yield f"A task that begins with {self._describe(first)} is taking very long."

    def _describe(self, stream: CellProgress[Cell]) -> str:
        return self._experiments[stream.experiment].describe(stream.cell)

    def _blame(self, stream: CellProgress[Cell], *, alone: bool) -> None:
        self._backlog.suspects.add(stream)
        self._kills[stream] += alone
        if self._kills[stream] >= _KILLS_TO_FAIL:
            self._fail(stream, "every worker that tried it died, as by a crash or lack of memory")

    def _fail(
        self,
        stream: CellProgress[Cell],
        cause: str,
        trial: int | None = None,
        key: str | None = None,
    ) -> None:
        if stream in self._failed:
            return
        self._failed.add(stream)
        number, cell = stream.cell_with(key)
        experiment = self._experiments[number]
        advice = experiment.replay_advice(cell, trial)
        self._failures.append(f"{experiment.describe(cell)}: {cause}{advice}")
        if len(self._failures) <= _MOST_FAILURES_NAMED:
            _log.warning(f"A cell failed. {self._failures[-1]}")
        elif len(self._failures) == _MOST_FAILURES_NAMED + 1:
            _log.warning("More cells failed. `pipeline status` lists them all.")

    def _report(self) -> None:
        ledger, now = self._ledger, time.monotonic()
        self._history.append((now, ledger.trials_done))
        while len(self._history) > 2 and now - self._history[0][0] > _RATE_WINDOW_SECONDS:
            self._history.popleft()
        then, trials_then = self._history[0]
        progress = ledger.progress()
        progress.workers = self._slots
        if now > then and self._slots and self._backlog.knows_its_pace():
            work = self._backlog.seconds_left() + max(self._flights.seconds, 0)
            progress.trials_per_second = (ledger.trials_done - trials_then) / (now - then)
            progress.seconds_left = work / self._slots
        progress.waiting = list(itertools.islice(self._waiting(), _MOST_FAILURES_NAMED))
        for text in progress.waiting:
            if text not in self._said and len(self._said) < _MOST_FAILURES_NAMED:
                self._said.add(text)
                _log.warning(text)
        self._pool.describe(progress)
        if progress.waiting:
            progress.seconds_left = None
        if self._on_progress:
            self._on_progress(progress)
        self._sink.update(progress, self._failures)
