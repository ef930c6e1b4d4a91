"""Annotations mean nothing to a compiled game, in any version of Python."""

import sys

import pytest

from tests.plugins.samples import score_of, simulation_of

GAME = """\
from __future__ import annotations
from typing import TYPE_CHECKING
import numpy as np
from numpy.typing import NDArray
from pipeline import Game, Mean, Observable, compiled
if TYPE_CHECKING:
    from pipeline import Trial
    from nowhere import Cards, Score
{helper}
    counts: NDArray[np.int64] = np.arange(size)
    unused: Cards
    return counts
class Toy(Game):
    name = "toy"
    def observables(self, deck_size): return {{"score": Observable(0, 9)}}
    def metrics(self, deck_size): return {{"score": Mean("score")}}
    @compiled
    def play_one(self, trial: Trial) -> dict[str, Score]:
        def last(cards: Cards) -> Score:
            return cards[-1]
        return {{"score": last(numbers(8))}}
"""
HAS_NO_TYPE_PARAMETERS = pytest.mark.skipif(sys.version_info < (3, 12), reason="new in 3.12")


@pytest.mark.parametrize(
    "helper",
    [
        "def numbers(size: int) -> NDArray[np.int64]:",
        "def numbers(size: Score) -> Cards:",
        pytest.param("def numbers[T: Score](size: T) -> NDArray[T]:", marks=HAS_NO_TYPE_PARAMETERS),
    ],
)
def test_an_annotated_helper_compiles(load_with, helper):
    assert score_of(simulation_of(load_with({"toy.py": GAME.format(helper=helper)}))) == 7
