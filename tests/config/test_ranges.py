"""Configs, games, pay tables and filters share one parser of ranges."""

import pytest

from pipeline.games.nontransitive.sets import faces_in
from pipeline.util.ranges import parse_bounds, parse_range


@pytest.mark.parametrize(
    ("text", "bounds"),
    [
        ("2..4", (2, 4)),
        (" -3 .. 1k ", (-3, 1000)),
        ("1..", (1, None)),
        ("..3", (None, 3)),
        ("3", None),
        ("low..high", None),
        ("0.5..2", None),
        ("1..9 step 2", None),
    ],
)
def test_bounds_may_be_open(text, bounds):
    assert parse_bounds(text) == bounds


def test_an_interval_needs_no_step():
    span = parse_range("0.25..1.000", as_interval=True)
    assert (span.start, span.stop, span.step) == (0.25, 1, None)
    with pytest.raises(ValueError, match="needs a step"):
        parse_range("0.25..1")


def test_the_faces_of_a_die_are_a_range_as_in_a_sweep():
    assert faces_in("9..5 step -2") == [9, 7, 5]
    with pytest.raises(ValueError, match="must be whole numbers"):
        faces_in("1..2 step 0.5")
