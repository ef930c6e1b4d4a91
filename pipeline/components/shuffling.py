"""Applies shuffle steps to decks, holding plug-ins to their contract."""

import operator
import reprlib

import numpy as np

from pipeline.components.decks import Decks
from pipeline.components.faults import blaming, check_repeatable, fault
from pipeline.components.randomness import Random
from pipeline.components.shuffle import FusedShuffle, Shuffle, Steps


def shuffle_decks(decks: Decks, steps: Steps, random: Random, *, vetting: bool = False) -> Decks:
    """With `vetting`, plug-ins are also run twice over, to see that they repeat themselves."""
    for step in steps:
        if not step.is_built_in():
            with blaming(step):
                step.check(decks.deck_size)
            if vetting:
                _vet(step, decks, random)
            for _ in range(step.times):
                decks = _run_plugin(step, decks, random)
        else:
            decks = _run_built_in(step, decks, random)
    return decks


def shuffle_deck(deck: list[int], step: Shuffle, random: Random) -> list[int]:
    """One deck after a plug-in's step, done `times` times."""
    for _ in range(step.times):
        if _takes_batches(step):
            copies = Decks(cards=np.broadcast_to(np.c_[deck], (len(deck), random.size)))
            deck = _run_plugin(step, copies, random).cards[:, 0].tolist()
        else:
            deck = _run_plugin_on_one(step, deck, random)
    return deck


def _run_built_in(step: Shuffle, decks: Decks, random: Random) -> Decks:
    step.check(decks.deck_size)
    if isinstance(step, FusedShuffle):
        return step.repeat(decks, random, step.times)
    for _ in range(step.times):
        decks = step.shuffle(decks, random)
    return decks


def _takes_batches(step: Shuffle) -> bool:
    if type(step).shuffle is not Shuffle.shuffle:
        return True
    if type(step).shuffle_one is Shuffle.shuffle_one:
        raise fault(step, "must define shuffle(decks, random) or shuffle_one(deck, random)")
    return False


def _vet(step: Shuffle, decks: Decks, random: Random) -> None:
    varied = bool((decks.cards != decks.cards[:, :1]).any())
    check_repeatable(
        step, lambda source: [_run_plugin(step, decks, source).cards], random, varied=varied
    )


def _run_plugin(step: Shuffle, decks: Decks, random: Random) -> Decks:
    if not _takes_batches(step):
        shuffled = [_run_plugin_on_one(step, deck, random) for deck in decks.cards.T.tolist()]
        return Decks(cards=np.array(shuffled).T)
    with blaming(step):
        result = step.shuffle(decks, random)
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


def _run_plugin_on_one(step: Shuffle, deck: list[int], random: Random) -> list[int]:
    cards = range(len(deck))
    with blaming(step):
        result = step.shuffle_one(deck, random._python)
    try:
        shuffled = list(map(operator.index, result))
    except TypeError:
        raise fault(step, f"returned {reprlib.repr(result)}, not a list of cards") from None
    if lost := set(cards).difference(shuffled):
        raise fault(step, f"lost cards: card {min(lost)} is missing from the deck it returned")
    if len(shuffled) != len(cards):
        raise fault(step, f"was given {len(cards)} cards, but returned {len(shuffled)}")
    return shuffled
