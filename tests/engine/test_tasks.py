"""However a worker goes about a task, each piece gets the counts that it has alone."""

import math

import pytest

from pipeline.components.cards import usual_deck
from pipeline.engine import tasks
from pipeline.engine.tasks import Task, TrialRange, play
from pipeline.games import GAMES
from pipeline.kernels.blocks import BLOCK
from pipeline.shuffles import SHUFFLES
from pipeline.simulation.setting import Setting
from pipeline.simulation.simulation import Simulation
from pipeline.store.entries import add_tallies, unpack_record
from pipeline.store.packed_tallies import unpack_tally

RIFFLES = (SHUFFLES["riffle"](times=3),)
SETTINGS = [
    Setting(GAMES["high_low"](), RIFFLES, usual_deck(52)),
    Setting(GAMES["mixing"](positions=True), RIFFLES, usual_deck(12)),
    Setting(GAMES["dice"](player="efron.a", opponent="efron.b"), (), usual_deck(0)),
]
SPANS = [(0, 1000), (0, 1), (0, 5 * BLOCK + 7), (3 * BLOCK, 5 * BLOCK), (0, BLOCK)]


def pieces_of(setting, spans):
    simulations = [Simulation(setting, seed) for seed in range(len(spans))]
    return [
        TrialRange(s.key, s, *span, span[1]) for s, span in zip(simulations, spans, strict=True)
    ]


@pytest.fixture
def stacks(monkeypatch):
    """The sizes of the stacks that were played, by a clock too slow to stop them growing."""
    sizes, real = [], tasks.tally_stacked

    def tally_stacked(setting, spans):
        sizes.append(len(spans))
        return real(setting, spans)

    monkeypatch.setattr(tasks, "tally_stacked", tally_stacked)
    monkeypatch.setattr(tasks, "_SECONDS_BETWEEN_DEADLINE_CHECKS", math.inf)
    return sizes


def test_stacked_pieces_have_the_entries_that_they_have_alone(stacks):
    ranges = [trial_range for setting in SETTINGS for trial_range in pieces_of(setting, SPANS * 6)]
    together = play(Task(ranges, 0, math.inf))
    assert max(stacks) > 10
    alone = [play(Task([trial_range], 0, math.inf))[0] for trial_range in ranges]
    assert [each[:2] for each in together] == [each[:2] for each in alone]
    assert [each.reached for each in together] == [trial_range.stop for trial_range in ranges]


def test_a_stack_that_fails_is_played_piece_by_piece(monkeypatch, stacks):
    monkeypatch.setattr(tasks, "tally_stacked", lambda *_: 1 / 0)
    played = play(Task(pieces_of(SETTINGS[0], SPANS * 3), 0, math.inf))
    assert [(each.reached, each.failure) for each in played] == [(b, None) for _, b in SPANS * 3]


def test_a_bulky_tally_is_kept_in_few_entries():
    setting = Setting(GAMES["mixing"](positions=True), RIFFLES, usual_deck(400))
    [trial_range] = pieces_of(setting, [(0, 10_000)])
    entries = unpack_record(play(Task([trial_range], 0, math.inf))[0].record)
    assert [entry[:2] for entry in entries] == [(0, 8192), (8192, 9216), (9216, 10_000)]
    assert unpack_tally(add_tallies(entries)) == trial_range.simulation.tally(0, 10_000)


def test_a_slow_shuffle_still_reports_after_each_block():
    slow = Setting(
        GAMES["mixing"](positions=True), (SHUFFLES["overhand"](times=1000),), usual_deck(400)
    )
    assert (slow.is_bulky, slow.least_blocks) == (True, 1)
