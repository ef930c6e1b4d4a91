"""Checks what a plug-in declares, before any trial is played."""

import inspect
import math
import re
from collections.abc import Mapping

from pipeline.components.base import Component
from pipeline.components.game import Game
from pipeline.components.shuffle import Shuffle
from pipeline.names import shortened
from pipeline.plugins.sources import PluginError
from pipeline.stats.metrics import Distance, Metric, Probability, metric_to_json
from pipeline.stats.observables import Observable

_NAME = re.compile(r"[a-z][a-z0-9]*(?:_[a-z0-9]+)*")
_LONGEST_NAME = 60
_LARGEST_VALUE = 2**53


def check_class(kind: type[Component]) -> None:
    """Raise PluginError unless `kind` is a whole game or shuffle."""
    title = f"the class {kind.__name__}"
    if not isinstance(vars(kind).get("name"), str):
        raise PluginError(f'{title} needs a name for configs to use, as in `name = "my_game"`.')
    _check_name(kind.name, f"the name of {title}")
    if inspect.isabstract(kind):
        raise PluginError(f"{title} must define {' and '.join(sorted(kind.__abstractmethods__))}.")
    base, method = (Game, "play") if issubclass(kind, Game) else (Shuffle, "shuffle")
    ways = (method, f"{method}_one")
    if not issubclass(kind, base):
        raise PluginError(f"{title} must be a subclass of Game or Shuffle.")
    if all(getattr(kind, way, None) is getattr(base, way, None) for way in ways):
        raise PluginError(f"{title} must define {' or '.join(ways)}.")
    if unknown := set(kind.metric_parameters) - set(kind.model_fields):
        raise PluginError(f"{title} has no parameter {min(unknown)!r}, but metric_parameters does.")
    kind.model_rebuild()  # parameters of unusable types fail here, not at the first cell


def check_declarations(game: str, observables: object, metrics: object) -> None:
    """Raise PluginError unless these are what `Game.observables` and `Game.metrics` must give."""
    try:
        declared = _named(observables, "observables", "{'won': Observable(0, 1)}")
        for name, observable in declared.items():
            _check_observable(name, observable)
        for name, metric in _named(metrics, "metrics", "{'win': Mean('won')}").items():
            _check_metric(name, metric, declared)
    except PluginError as error:
        raise PluginError(f"in the game {game}, {error}") from None


def _named(declared: object, what: str, example: str) -> Mapping[str, Observable]:
    if not isinstance(declared, Mapping) or not declared:
        raise PluginError(
            f"{what}() must return a mapping such as {example}, not {shortened(repr(declared))}."
        )
    for name in declared:
        _check_name(name, f"each name in {what}()")
    return declared


def _check_name(name: object, what: str) -> None:
    if not (isinstance(name, str) and _NAME.fullmatch(name) and len(name) <= _LONGEST_NAME):
        raise PluginError(
            f"{what} must be up to {_LONGEST_NAME} lower-case letters and digits, with _ between "
            f"words, such as full_house; not {shortened(repr(name))}."
        )


def _check_observable(name: str, observable: object) -> None:
    if not isinstance(observable, Observable):
        raise PluginError(f"the observable {name!r} must be an Observable(low, high).")
    if not all(map(_is_integer, (observable.low, observable.high))):
        raise PluginError(
            f"the bounds of the observable {name!r} must be Python ints within 2**53 of 0, "
            f"not {observable.low!r} and {observable.high!r}."
        )
    if observable.cards is not None and not (
        _is_integer(observable.cards) and observable.cards > 0
    ):
        raise PluginError(f"the observable {name!r} cannot have cards={observable.cards!r}.")


def _check_metric(name: str, metric: object, observables: Mapping[str, Observable]) -> None:
    title = f"the metric {name!r}"
    if not isinstance(metric, Metric) or not _is_storable(metric):
        raise PluginError(
            f"{title} must be a Mean or a Probability, not {shortened(repr(metric))}."
        )
    if metric.observable not in observables:
        raise PluginError(
            f"{title} reads the observable {metric.observable!r}, which is not among those "
            f"declared: {', '.join(observables)}."
        )
    observable = observables[metric.observable]
    if observable.cards is not None:
        raise PluginError(f"{title} cannot read {metric.observable!r}, which has a value per card.")
    if isinstance(metric, Probability):
        _check_bounds(title, metric)
    if isinstance(metric, Distance) and (
        len(metric.law) != observable.width or not math.isclose(sum(metric.law), 1)
    ):
        raise PluginError(f"{title} needs a law of {observable.width} chances that add up to 1.")


def _check_bounds(title: str, metric: Probability) -> None:
    bounds = [bound for bound in (metric.at_least, metric.at_most) if bound is not None]
    if not bounds or not all(map(_is_integer, bounds)) or bounds != sorted(bounds):
        raise PluginError(
            f"{title} needs at_least, at_most or both, as Python ints in that order, "
            f"not at_least={metric.at_least!r} and at_most={metric.at_most!r}."
        )


def _is_storable(metric: Metric) -> bool:
    """A rule is stored as data, so a kind of the plug-in's own could never be read back."""
    try:
        metric_to_json(metric)
    except KeyError:
        return False
    return True


def _is_integer(value: object) -> bool:
    return type(value) is int and abs(value) <= _LARGEST_VALUE
