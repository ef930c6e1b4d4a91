"""Applies shuffle steps to decks, holding plug-ins to their contract."""

import operator
import reprlib

import numpy as np

from pipeline.components.decks import Decks
from pipeline.components.faults import blaming, fault
from pipeline.components.randomness import Random, Streams, Tap
from pipeline.components.shuffle import FusedShuffle, Shuffle, Steps
from pipeline.components.vetting import check_echoes, check_repeats, echo


def shuffle_decks(decks: Decks, steps: Steps, streams: Streams, *, vetting: bool = False) -> Decks:
    """With `vetting`, each plug-in is first tried out on the decks that reach it."""
    for step in steps:
        step.check(decks.deck_size)
        if step.is_built_in():
            decks = _run_built_in(step, decks, Random(streams))
        else:
            if vetting:
                _vet(step, decks, streams)
            for _ in range(step.times):
                decks = _run_plugin(step, decks, streams)
    return decks


def shuffle_deck(deck: list[int], step: Shuffle, streams: Streams) -> list[int]:
    """One deck after a plug-in's step."""
    if _takes_batches(step):
        copies = Decks(cards=np.repeat(np.c_[deck], streams.size, axis=1))
        return list(shuffle_decks(copies, (step,), streams).cards[:, 0].tolist())
    step.check(len(deck))
    for _ in range(step.times):
        deck = _run_plugin_on_one(step, deck, streams)
    return deck


def _run_built_in(step: Shuffle, decks: Decks, random: Random) -> Decks:
    if isinstance(step, FusedShuffle):
        return step.repeat(decks, random, step.times)
    for _ in range(step.times):
        decks = step.shuffle(decks, random)
    return decks


def _takes_batches(step: Shuffle) -> bool:
    return type(step).shuffle is not Shuffle.shuffle


def _vet(step: Shuffle, decks: Decks, streams: Streams) -> None:
    check_repeats(step, lambda spare: [_run_plugin(step, decks, spare).cards], streams)
    if _takes_batches(step):
        alike = Decks.unchecked("cards", echo(decks.cards))
        check_echoes(step, lambda spare: [_run_plugin(step, alike, spare, echo).cards], streams)


def _run_plugin(step: Shuffle, decks: Decks, streams: Streams, tap: Tap | None = None) -> Decks:
    if not _takes_batches(step):
        shuffled = [_run_plugin_on_one(step, deck, streams) for deck in decks.cards.T.tolist()]
        return Decks(cards=np.array(shuffled).T)
    with blaming(step):
        result = step.shuffle(decks, Random(streams, tap))
    if not isinstance(result, Decks):
        raise fault(
            step, f"returned {type(result).__name__}, not Decks(cards=...) or Decks(position=...)"
        )
    if (result.deck_size, result.size) != (decks.deck_size, decks.size):
        raise fault(
            step,
            f"was given {decks.size} decks of {decks.deck_size} cards, "
            f"but returned {result.size} of {result.deck_size}",
        )
    return result


def _run_plugin_on_one(step: Shuffle, deck: list[int], streams: Streams) -> list[int]:
    cards = range(len(deck))
    with blaming(step):
        result = step.shuffle_one(deck, streams.python)
        try:
            shuffled = list(map(operator.index, result))
        except TypeError:
            raise fault(step, f"returned {reprlib.repr(result)}, not a list of cards") from None
    if lost := set(cards).difference(shuffled):
        raise fault(step, f"lost cards: card {min(lost)} is missing from the deck it returned")
    if len(shuffled) != len(cards):
        raise fault(step, f"was given {len(cards)} cards, but returned {len(shuffled)}")
    return shuffled
