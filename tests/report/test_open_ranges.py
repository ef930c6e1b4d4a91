"""What an unseen value could move without limit says so, once."""

import pytest

import pipeline
from pipeline.stats.rules import OPEN_RANGE_NOTE
from tests.games.support import config_of

METRICS = (
    "metrics: {spread: {standard_deviation: total}, median: {quantile: total, at: 0.5}, "
    "paid: {mean: total, values: {2: 9, else: -1}}}"
)


def run(dice, trials=1000):
    keys = f"game: {{roll: {dice}}}, seed: [1, 2], {METRICS}"
    return pipeline.run(config_of(keys, trials), workers=1).encoding["source"]


@pytest.mark.parametrize("options", [(), ("--format=csv",), ("--pool",)])
def test_one_note_names_the_metrics_that_need_it(command, options):
    printed = command("query", run("2d6!"), *options)
    said = " ".join((printed.out + printed.err).split())
    assert said.count(OPEN_RANGE_NOTE) == 1
    assert f"total, spread: {OPEN_RANGE_NOTE}" in said


@pytest.mark.parametrize(("dice", "trials"), [("2d6", 1000), ("2d6!", 0)])
def test_a_closed_range_or_an_exact_value_needs_none(command, dice, trials):
    printed = command("query", run(dice, trials))
    assert "total" in printed.out
    assert "range is open" not in printed.out + printed.err
