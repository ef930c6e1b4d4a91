"""What a run would do, and for how long, without doing it."""

from collections import defaultdict
from dataclasses import dataclass

from pipeline.config.model import Config
from pipeline.engine.backlog import cards_dealt
from pipeline.engine.ledger import Ledger, Stream
from pipeline.engine.observer import Observer
from pipeline.engine.runs import find_twins, reusable
from pipeline.engine.tasks import Piece, Task, play
from pipeline.errors import SimulationError
from pipeline.kernels.blocks import BLOCK
from pipeline.store.entries import Entry, cover, unpack_record
from pipeline.store.journal import Journal
from pipeline.store.store import Store

_CELLS_TIMED = 24
_SECONDS_PER_TIMING = 0.02


@dataclass
class ExperimentPlan:
    """Cells that share trials count them once. With `at_most`, targets may stop cells sooner."""

    experiment: str
    cells: int
    trials_stored: int = 0
    trials_to_do: int = 0
    cpu_seconds: float = 0
    at_most: bool = False


def plan_config(config: Config, store: Store, observer: Observer) -> list[ExperimentPlan]:
    journal = Journal(store.files, observer.warn)
    twins = find_twins(config, store)
    for damage in twins.damage:
        observer.warn(damage)
    ledger = Ledger(config.experiments, config.confidence)
    ledger.load(journal.read(list(ledger.streams)))
    plans = [
        ExperimentPlan(each.name, len(each.cells), _finished_trials(config, ledger, number))
        for number, each in enumerate(config.experiments)
    ]
    is_reused = bool(ledger.streams and reusable(config, twins, journal))
    to_do: dict[int, dict[Stream, int]] = defaultdict(lambda: defaultdict(int))
    for stream in ledger.streams.values():
        stored = unpack_record(stream.record)
        planned = list(stored)
        wanted = {(wish.cell.trials.maximum, wish.experiment): wish for wish in stream.wishes}
        for (trials, number), wish in sorted(wanted.items()):
            plans[number].trials_stored += trials - _missing(stored, trials)
            if not is_reused and (missing := _missing(planned, trials)):
                planned += [Entry(*span, 0, b"") for span in cover(planned, trials)[1]]
                to_do[number][stream] += missing
                plans[number].at_most |= wish.cell.trials.has_target
    for number, streams in to_do.items():
        plans[number].trials_to_do = sum(streams.values())
        plans[number].cpu_seconds = _seconds(ledger, streams, max(2, _CELLS_TIMED // len(to_do)))
    return plans


def _finished_trials(config: Config, ledger: Ledger, number: int) -> int:
    results = (
        (cell.simulation.key, ledger.result(number, place))
        for place, cell in enumerate(config.experiments[number].cells)
    )
    return sum(trials for _, trials in {(key, each.trials) for key, each in results if each})


def _missing(entries: list[Entry], trials: int) -> int:
    return sum(stop - start for start, stop in cover(entries, trials)[1])


def _seconds(ledger: Ledger, to_do: dict[Stream, int], most_timed: int) -> float:
    """Time a few cells from all over the sweep, and scale up to all of them."""
    streams = list(to_do)
    timed = streams[:: -(-len(streams) // most_timed)]
    seconds = sum(_seconds_for(ledger, stream, to_do[stream]) for stream in timed)
    cards = {stream: cards_dealt(stream, trials) for stream, trials in to_do.items()}
    return seconds * sum(cards.values()) / sum(cards[stream] for stream in timed)


def _seconds_for(ledger: Ledger, stream: Stream, trials: int) -> float:
    simulation = stream.simulation
    for stop in (BLOCK, max(trials, BLOCK)):  # The first loads the kernels.
        piece = Piece(simulation.key, simulation, 0, stop, stop)
        [played] = play(Task([piece], _SECONDS_PER_TIMING, _SECONDS_PER_TIMING))
        if played.failure:
            raise SimulationError(f"{ledger.describe(stream)} would fail: {played.failure}")
    return played.seconds * stop / played.reached
