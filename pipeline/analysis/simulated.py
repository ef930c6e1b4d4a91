"""What a stored run's cells simulated, swept or not: game, shuffle, deck, seed and parameters.

It is read from the stored config, and no plug-in's code is run. What that cannot tell is None.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pydantic_core import to_jsonable_python

from pipeline import released
from pipeline.analysis.stored_sweeps import Coded, StoredSweep, coded
from pipeline.components.base import Component
from pipeline.components.game import default_deck_of
from pipeline.components.shuffle import Shuffle, simplified_steps
from pipeline.config.components import ComponentReader, name_and_parameters
from pipeline.config.decks import is_by_size, read_deck
from pipeline.config.reading.nodes import Items, Map, Node, is_blank, one_line, plain
from pipeline.config.reading.problems import LocatedError, Place, Problems
from pipeline.config.reading.python_reader import read_python
from pipeline.config.reading.yaml_reader import read_yaml
from pipeline.games import GAMES
from pipeline.plugins.registry import REPEAT, Registry
from pipeline.util.dataset_names import PLUGIN_SIGNATURES

MAIN_FIELDS = ("game", "shuffle", "deck_size", "deck", "seed")

Fields = dict[str, Any]


class _Part(NamedTuple):
    """A game or a step: all its known parameters, and how a config would spell it."""

    name: str
    parameters: Mapping[str, Any]
    spelling: Any


def simulated_fields(
    tree: xr.DataTree, experiment: str, cells: NDArray[np.intp]
) -> dict[str, Coded]:
    """By field, its value in each of these cells, none of which is excluded."""
    sweep, game = StoredSweep(tree, experiment), tree[experiment].attrs["game"]
    reader = _Reader(tree.attrs.get(PLUGIN_SIGNATURES))
    readers: dict[tuple[str, ...], Callable[[dict[str, Node]], Fields]] = {
        ("game",): lambda own: reader.game_fields(own["game"]),
        ("shuffle", "deck", "deck_size"): lambda own: reader.card_fields(game, own),
        ("seed",): lambda own: {"seed": plain(own["seed"])},
    }
    columns = {}
    for keys, read in readers.items():
        settings, codes = sweep.distinct(keys, cells)
        found = list(map(read, settings))
        for name in dict.fromkeys(name for each in found for name in each):
            values, by_setting = coded(each.get(name) for each in found)
            columns[name] = Coded(values, by_setting[codes])
    return {name: columns[name] for name in MAIN_FIELDS} | columns


def simplest_shuffle(text: str) -> str:
    """A shuffle of built-in steps as its field spells it; any other text as it is."""
    try:
        problems = Problems()
        node = read_yaml(text, Place(""), problems)
        problems.check()
        return _steps_text(_Reader({"shuffle": {}}).steps(node, None))
    except LocatedError:
        return text


def uses_plugins(tree: xr.DataTree, experiment: str) -> bool:
    reader, attributes = _Reader(tree.attrs.get(PLUGIN_SIGNATURES)), tree[experiment].attrs
    named = [("game", attributes["game"]), *(("shuffle", each) for each in attributes["shuffles"])]
    return any(reader.signature(*each) is not None for each in named)


class _Reader:
    def __init__(self, signatures: Mapping[str, Mapping[str, Any]] | None) -> None:
        self._signatures = signatures
        self._built_ins = ComponentReader(Registry(use_installed=False), Problems())

    def signature(self, kind: str, name: str) -> Mapping[str, Any] | None:
        """None for a built-in. Release 1.0 recorded nothing, and had no other built-ins."""
        if self._signatures is not None:
            return self._signatures[kind].get(name)
        return None if name in (released.GAMES if kind == "game" else released.SHUFFLES) else {}

    def game_fields(self, node: Node) -> Fields:
        name, parameters, _ = _as_part(self._read("game", node))
        return {"game": name, **{f"game.{key}": _value(each) for key, each in parameters.items()}}

    def card_fields(self, game: str, settings: Mapping[str, Node]) -> Fields:
        size = plain(settings["deck_size"]) if "deck_size" in settings else None
        signature, written, deck = self.signature("game", game), settings.get("deck"), None
        default = default_deck_of(GAMES[game]) if signature is None else signature.get("deck")
        if written is None or is_by_size(written):
            written = read_python(default, Problems()) if default else None
        if written:
            cards = read_deck(written)
            if size in (None, cards.size):
                size, deck = cards.size, one_line(written) if cards.own_faces else None
        fields: Fields = {"shuffle": None, "deck_size": size, "deck": deck}
        if "shuffle" in settings:
            steps = self.steps(settings["shuffle"], size)
            fields |= {"shuffle": _steps_text(steps), **_step_fields(steps)}
        return fields

    def steps(self, node: Node, deck_size: int | None) -> list[_Part]:
        steps: list[_Part] = []
        written = (each for each in self._written_steps(node) if not _is_idle(each))
        for is_built_in, run in itertools.groupby(written, lambda each: isinstance(each, Shuffle)):
            own: Any = tuple(run)
            steps += map(_as_part, simplified_steps(own, deck_size) if is_built_in else own)
        return steps

    def _written_steps(self, node: Node) -> Iterator[Component | _Part]:
        if isinstance(node, Items):
            for item in node.items:
                yield from self._written_steps(item)
            return
        name, given = name_and_parameters(node, "shuffle")
        if name.text == REPEAT and isinstance(given, Map):
            repeat = {key.text: value for key, value in given.entries}
            yield from list(self._written_steps(repeat["steps"])) * plain(repeat["times"])
        else:
            yield self._read("shuffle", node)

    def _read(self, kind: str, node: Node) -> Component | _Part:
        name, given = name_and_parameters(node, kind)
        signature = self.signature(kind, name.text)
        if signature is None:
            try:
                reader = self._built_ins
                return reader.game(node) if kind == "game" else reader.steps(node)[0]
            except LocatedError:  # Such as `match` with a dealer who shuffles by a plug-in.
                if kind != "game":
                    raise
                signature = _signature_of(GAMES[name.text])
        defaults, first = signature.get("defaults", {}), signature.get("first")
        if given is None or is_blank(given):
            return _Part(name.text, defaults, name.text)
        if isinstance(given, Map):
            return _spelt(name.text, {**defaults, **plain(given)}, defaults, first)
        if first is None:
            return _Part(name.text, {}, {name.text: plain(given)})
        return _spelt(name.text, {**defaults, first: plain(given)}, defaults, first)


def _signature_of(kind: type[Component]) -> dict[str, Any]:
    defaults = {name: field.default for name, field in kind.model_fields.items()}
    return {"first": kind.first_parameter(), "defaults": defaults}


def _is_idle(step: Component | _Part) -> bool:
    return isinstance(step, _Part) and step.parameters.get("times") == 0


def _as_part(component: Component | _Part) -> _Part:
    if isinstance(component, _Part):
        return component
    kind, signature = type(component), _signature_of(type(component))
    is_ambiguous = issubclass(kind, Shuffle) and kind.bare_number_is_ambiguous
    first = None if is_ambiguous else signature["first"]
    return _spelt(kind.name, dict(component), signature["defaults"], first)


def _spelt(
    name: str, parameters: Mapping[str, Any], defaults: Mapping[str, Any], first: str | None
) -> _Part:
    changed = {k: own for k, own in parameters.items() if k not in defaults or own != defaults[k]}
    given = changed[str(first)] if list(changed) == [first] else changed
    return _Part(name, parameters, {name: given} if changed else name)


def _step_fields(steps: list[_Part]) -> Fields:
    """Of a step that occurs several times, `times` adds up, and other parameters must agree."""
    alike = defaultdict(list)
    for step in steps:
        alike[step.name].append(step.parameters)
    fields = {}
    for name, each in alike.items():
        for parameter in dict.fromkeys(key for own in each for key in own):
            values = [_value(own.get(parameter)) for own in each]
            if parameter == "times" and None not in values:
                values = [sum(values)]
            fields[f"shuffle.{name}.{parameter}"] = values[0] if len(set(values)) == 1 else None
    return fields


def _steps_text(steps: list[_Part]) -> str:
    spellings = [step.spelling for step in steps]
    return str(_value(spellings if len(spellings) > 1 else (spellings or ["none"])[0]))


def _value(value: Any) -> Any:
    """A number, a flag or a word as it is, and anything larger as the text of a config."""
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, tuple) and all(isinstance(each, Shuffle) for each in value):
        return _steps_text(list(map(_as_part, simplified_steps(value, None))))
    return one_line(read_python(to_jsonable_python(value, fallback=repr), Problems()))
