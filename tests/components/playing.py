"""Helpers for tests that shuffle and play directly."""

import numpy as np
from scipy.stats import chi2

from pipeline.components.decks import Decks
from pipeline.components.randomness import Random, Streams
from pipeline.kernels.blocks import BLOCK
from pipeline.simulation.dealer import shuffle_decks


def source(blocks=1, key=1):
    return Random(Streams(key, range(blocks)))


def shuffled(steps, deck_size, blocks=1, decks=None):
    decks = decks or Decks.new(deck_size, blocks * BLOCK)
    return shuffle_decks(decks, tuple(steps), Streams(1, range(blocks)))


def histograms(simulation, trials):
    tally = simulation.tally(0, trials).dense
    return {name: tally[place] for name, place in simulation.setting.rules.layout.slices.items()}


def fits(counts, law):
    """Whether a chi-squared test at the level 1e-6 accepts the counts. Rare values are pooled."""
    counts, law = np.asarray(counts), np.asarray(law, float)
    expected = law * counts.sum()
    if counts[law == 0].any():
        return False
    rare = expected < 10
    terms = (counts[~rare] - expected[~rare]) ** 2 / expected[~rare]
    pooled = (counts[rare].sum() - expected[rare].sum()) ** 2 / max(expected[rare].sum(), 10)
    return terms.sum() + pooled < chi2.isf(1e-6, len(terms))


def has_mean(values, mean):
    return abs(values.mean() - mean) < 5 * values.std() / len(values) ** 0.5
