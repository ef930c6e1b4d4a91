"""The work that is not yet handed out, and how it is cut into tasks. Pure, like the ledger."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass

from pipeline.engine.ledger import Gap, Stream
from pipeline.engine.tasks import Piece, Task
from pipeline.kernels.blocks import BLOCK

_GUESSED_SECONDS_PER_CARD = 1e-9
_MOST_PIECES = 2000
_OVERRUN = 1.3


def task_seconds(slots: int, seconds_left: float) -> float:
    """How long a task should take, given the CPU seconds of work not yet handed out.

    Tasks grow with the cluster, so that the scheduler sees about 25 a second, and shrink
    towards the end, so that all workers finish together.
    """
    longest = min(max(slots * 0.04, 1.5), 40)
    shortest = min(max(slots * 0.004, 0.1), longest)
    return min(max(seconds_left / (2 * slots), shortest), longest)


def cards_dealt(stream: Stream, trials: int) -> int:
    """A rough measure of work that carries over from one cell of an experiment to another."""
    return (trials + BLOCK) * max(stream.simulation.deck_size, 8)


@dataclass
class _Pace:
    """A running mean of an experiment's seconds per card, weighted to recent work."""

    seconds: float = 0
    cards: float = 0
    observations: int = 0

    def observe(self, seconds: float, cards: int) -> None:
        self.observations += 1
        # The first timing is mostly that of loading kernels, so the second replaces it.
        remembered = 0.5 ** (seconds / 10) if self.observations > 2 else 0
        self.seconds = self.seconds * remembered + seconds
        self.cards = self.cards * remembered + cards


class Backlog:
    def __init__(self) -> None:
        self._gaps: deque[Gap] = deque()
        self._cards_left: Counter[int] = Counter()
        self._paces: dict[int, _Pace] = {}
        self.suspects: set[Stream] = set()
        """Streams that may have killed a worker. Each gets tasks to itself, to find out."""

    def __bool__(self) -> bool:
        return bool(self._gaps)

    def add(self, gaps: Iterable[Gap]) -> None:
        for gap in gaps:
            stream, start, stop = gap
            self._cards_left[stream.experiment] += cards_dealt(stream, stop - start)
            self._gaps.append(gap)

    def drop(self, streams: set[Stream]) -> None:
        self.add([gap for _ in range(len(self._gaps)) if (gap := self._pop())[0] not in streams])

    def observe(self, stream: Stream, trials: int, seconds: float) -> None:
        cards = cards_dealt(stream, trials)
        self._paces.setdefault(stream.experiment, _Pace()).observe(seconds, cards)
        stream.pace = seconds / cards

    def knows_its_pace(self) -> bool:
        return any(pace.observations > 1 for pace in self._paces.values())

    def seconds_left(self) -> float:
        """The CPU time that the backlog should take."""
        return sum(cards * self._pace(each) for each, cards in self._cards_left.items())

    def next_task(self, slots: int) -> Task:
        """Cut a task from the front. A long gap goes to the back, so all cells advance together."""
        # Until something has been timed, the shortest task is the quickest way to learn.
        budget = task_seconds(slots, self.seconds_left()) if self._paces else task_seconds(1, 0)
        pieces: list[Piece] = []
        room = budget
        while self._gaps and room > budget / 8 and len(pieces) < _MOST_PIECES:
            if pieces and self._gaps[0][0] in self.suspects:
                break
            stream, start, stop = self._pop()
            pace = stream.pace or self._pace(stream.experiment)
            blocks = max(1, int(room / (pace * cards_dealt(stream, 0))))
            # A round stop makes for few journal entries.
            unit = BLOCK << max(0, blocks.bit_length() - 4)
            cut = min(stop, (start + blocks * BLOCK) // unit * unit)
            if cut < stop:
                self.add([(stream, cut, stop)])
            pieces.append(Piece(stream.simulation.key, stream.simulation, start, cut, stream.goal))
            room -= pace * cards_dealt(stream, cut - start)
            if cut < stop or stream in self.suspects:
                break
        return Task(pieces, budget - room, budget * _OVERRUN)

    def _pop(self) -> Gap:
        stream, start, stop = gap = self._gaps.popleft()
        self._cards_left[stream.experiment] -= cards_dealt(stream, stop - start)
        return gap

    def _pace(self, experiment: int) -> float:
        pace = self._paces.get(experiment)
        return pace.seconds / pace.cards if pace and pace.seconds else _GUESSED_SECONDS_PER_CARD
