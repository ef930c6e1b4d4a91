"""Holds simulated counts against known values."""

import numpy as np

from pipeline.stats.observables import tally_slices

MOST_ERRORS = 5


def histograms(simulation, trials):
    tally = simulation.tally(0, trials)
    return {name: tally[place] for name, place in tally_slices(simulation.observables).items()}


def assert_mean(counts, low, expected, its_error=0.0):
    values = np.arange(low, low + len(counts))
    mean = np.average(values, weights=counts)
    variance = np.average((values - mean) ** 2, weights=counts) / counts.sum()
    assert abs(mean - expected) <= MOST_ERRORS * np.sqrt(variance + its_error**2) + 1e-12


def assert_exact_hooks_hold(simulation, trials):
    """Gives the names of the observables and metrics that had an exact answer."""
    setting = simulation.deck_size, simulation.shuffle
    laws, values = simulation.game.exact_laws(*setting), simulation.game.exact_values(*setting)
    if laws or values:
        counts = histograms(simulation, trials)
    for name, law in laws.items():
        chances = np.ravel(law)
        assert not counts[name][chances == 0].any(), simulation
        spread = np.sqrt(trials * chances * (1 - chances))
        # Three counts of slack are for rare values, whose counts are far from normal.
        assert (abs(counts[name] - trials * chances) < MOST_ERRORS * spread + 3).all(), simulation
    for name, value in values.items():
        assert_mean(counts[name], simulation.observables[name].low, value)
    return {*laws, *values}
