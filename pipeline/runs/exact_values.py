"""Asks a game what it knows exactly about a cell, and checks the answer."""

import math
import operator
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pipeline.components.game import with_deck
from pipeline.config.model import Cell, Experiment
from pipeline.exact.distributions import ApproximateDistribution
from pipeline.stats.agreement import ROUNDING
from pipeline.stats.estimates import Floats
from pipeline.stats.metrics import Metric
from pipeline.stats.observables import Observable
from pipeline.store.manifest import Exact
from pipeline.util.errors import ConfigError, SimulationError

_EXACT_TO = 1e-8
"""A value that may be off by more than this share of itself is not given as exact."""
_NOTHING_KNOWN = Exact({}, {})


def exact_in(experiment: Experiment, cell: Cell) -> Exact:
    """Return what is known exactly of a cell. If the game fails, the error names the cell."""
    try:
        return exact_of(cell)
    except Exception as error:  # A plug-in's code may raise anything.
        where = experiment.describe(cell)
        raise SimulationError(f"The exact values of {where} failed: {error!r}") from error


def decided_exactly(experiment: Experiment, cell: Cell, exact: Exact | None = None) -> Cell:
    """Return a search's cell. If it has no trials, it gets the exact value that decides it."""
    trials = cell.trials
    if trials.maximum or not (trials.threshold and trials.metric):
        return cell
    exact, metric = exact or exact_in(experiment, cell), cell.rules.metrics[trials.metric]
    value = exact.values.get(trials.metric, math.nan)
    if math.isnan(value) and metric.histogram in exact.laws:
        observable, chances = exact.law_of(
            metric.histogram, cell.rules.observables[metric.observable]
        )
        value = float(metric.value_under(observable, chances[None])[0])
    if math.isnan(value):
        raise ConfigError(
            f"a search with no trials goes by exact values, and {trials.metric} has none in "
            f"{experiment.describe(cell)}. Give it trials, such as `trials: 1e7`."
        )
    return replace(cell, trials=replace(trials, threshold=trials.threshold._replace(exact=value)))


def exact_of(cell: Cell) -> Exact:
    """Return a cell's exact distributions and values, without any that are too inexact."""
    setting = cell.simulation.setting
    game, cards = setting.game, (setting.deck, setting.shuffle)
    given = with_deck(game.exact_laws, *cards)
    values = {name: float(value) for name, value in with_deck(game.exact_values, *cards).items()}
    if not (given or values):
        return _NOTHING_KNOWN
    rules = cell.rules
    ranges = rules.layout.histograms
    if unknown := (given.keys() - ranges) | (values.keys() - rules.metrics):
        raise ValueError(f"the game declares no {', '.join(sorted(unknown))}")
    distributions = {
        name: _checked_distribution(name, ranges[name], chances) for name, chances in given.items()
    }
    for name, approximate in given.items():
        if isinstance(approximate, ApproximateDistribution):
            observable, chances = distributions[name]
            distributions[name] = (
                observable,
                np.where(approximate.errors <= _EXACT_TO * chances, chances, np.nan),
            )
            own = {key: metric for key, metric in rules.metrics.items() if metric.histogram == name}
            values = _settled_values(own, observable, approximate) | values
    for name, metric in rules.metrics.items():
        if not math.isnan(value := metric.value_from(distributions)):
            values.setdefault(name, value)
    stored: dict[str, Any] = {
        name: np.append(observable.values, chances) if observable.is_open else chances
        for name, (observable, chances) in distributions.items()
    }
    return Exact(stored, values)


def _checked_distribution(
    name: str, observable: Observable, given: Any
) -> tuple[Observable, Floats]:
    """Check a distribution, given as a list or by value, and return a chance for each value."""
    if isinstance(given, Mapping):
        values = np.array(sorted(map(operator.index, given)), np.int64)
        if not observable.least <= values[0] <= values[-1] <= observable.most:
            raise ValueError(f"the law of {name} has a value outside its range")
        observable = observable.over(values) if observable.is_open else observable
        given = [given.get(value, 0) for value in observable.values.tolist()]
    elif observable.is_open:
        raise ValueError(f"the law of {name}, an open range, must map each value to its chance")
    chances = np.asarray(given, np.float64)
    # A tail that is cut off an open range would make every value that follows from it wrong.
    slack = ROUNDING if observable.is_open else 1e-6
    if (
        chances.size != observable.bins
        or not abs(chances.sum() / (observable.cards or 1) - 1) < slack
    ):
        raise ValueError(f"the law of {name} must be {observable.width} chances that sum to 1")
    return observable, chances


def _settled_values(
    metrics: Mapping[str, Metric], observable: Observable, approximate: ApproximateDistribution
) -> dict[str, float]:
    """Return the values of the metrics that the distribution's errors are too small to move."""
    both = np.stack([approximate.chances, approximate.chances + approximate.errors])
    found = {key: metric.value_under(observable, both).tolist() for key, metric in metrics.items()}
    return {key: ends[0] for key, ends in found.items() if math.isclose(*ends, rel_tol=_EXACT_TO)}
