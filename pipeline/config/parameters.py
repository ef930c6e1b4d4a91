"""Reads a game's or a shuffle's parameters by their types."""

from collections.abc import Callable
from contextlib import suppress
from types import NoneType
from typing import Any, TypeVar

from pydantic import ValidationError

from pipeline.components.base import Component
from pipeline.components.shuffle import Steps
from pipeline.config.reading.nodes import Items, Map, Node, Scalar, is_blank, plain, shown
from pipeline.config.reading.problems import LocatedError, Place, Problems, gathering, mistake
from pipeline.config.reading.values import (
    read_choice,
    read_count,
    read_flag,
    read_number,
    read_odds,
    read_record,
    read_scalar,
    read_text,
)
from pipeline.config.refusals import Values, refusal
from pipeline.config.shapes import Shape, parameter_shapes
from pipeline.simulation.faults import describe_failure
from pipeline.util.names import find_name, plain_name

C = TypeVar("C", bound=Component)
StepsReader = Callable[[Node], Steps]

_ODDS_WORDS = {"payout", "pays", "odds"}
"""A number whose name has one of these may be written 3:2."""


def build_component(kind: type[C], given: Node | None, place: Place, steps: StepsReader) -> C:
    """An instance from what follows its name: nothing, one value, or a mapping of parameters."""
    shapes = parameter_shapes(kind)
    problems = Problems()
    nodes = _parameter_nodes(kind, given, problems)
    # What is misspelt or unreadable has a message of its own, and is not also called missing.
    excused = set(shapes if problems else nodes)
    names = {name: node for name, node in nodes.items() if _is_name(node, shapes[name])}
    values: dict[str, object] = {name: plain(node) for name, node in names.items()}
    for name, node in nodes.items():
        if name not in names:
            with problems:
                values[name] = _read(node, shapes[name], name, steps)
    with problems:
        try:
            component = kind.model_validate(values)
        except ValidationError as error:
            raise refusal(kind, error, nodes, values, place, excused) from None
        except Exception as error:
            raise mistake(place, f"{kind.name} raised {describe_failure(error)}") from error
    problems.check()
    for name, node in names.items():
        _note_spelling(component, name, node, values)
    return component


def _is_name(node: Node, shape: Shape) -> bool:
    """Whether it is text that only the parameter's own validator understands, as a die's name."""
    is_text = isinstance(node, Scalar) and isinstance(node.value, str)
    return is_text and shape.is_open and not (shape.atoms or shape.choices or shape.takes_steps)


def _note_spelling(component: Component, name: str, node: Node, values: Values) -> None:
    """`Rowett.Red` is `rowett.red`, if the component shows that it takes them alike."""
    spelling = str(values[name])
    with suppress(Exception):
        simpler = plain_name(spelling)
        if simpler != spelling and component.model_validate({**values, name: simpler}) == component:
            spelling = simpler
    if isinstance(node, Scalar):
        node.read_as(spelling)


def _parameter_nodes(
    kind: type[Component], given: Node | None, problems: Problems
) -> dict[str, Node]:
    shapes = parameter_shapes(kind)
    if given is None or is_blank(given):
        return {}
    if isinstance(given, Map):
        return read_record(given, f"{kind.name} parameter", shapes, problems)
    if (first := kind.first_parameter()) is None:
        raise mistake(given.place, f"{kind.name} takes no parameters. Remove {shown(given)}.")
    return {first: given}


def _read(node: Node, shape: Shape, name: str, steps: StepsReader) -> object:
    if is_blank(node) and NoneType in shape.atoms:
        return None
    if isinstance(node, Scalar) and not is_blank(node) and find_name(node.text, shape.choices):
        return read_choice(node, name, shape.choices)
    if shape.takes_steps:
        return steps(node)
    if isinstance(node, Items) and shape.items:
        with gathering() as problems:
            items = []
            for item in node.items:
                with problems:
                    items.append(_read(item, shape.items, name, steps))
        return tuple(items)
    if shape.is_in_order and isinstance(node, Map):
        return {_key_as_written(key): _as_written(value) for key, value in node.read_in_order()}
    if shape.is_open and not isinstance(node, Scalar):
        return _as_written(node)
    return _read_atom(read_scalar(node, name), shape, name)


def _read_atom(node: Scalar, shape: Shape, name: str) -> object:
    readers: dict[type, Callable[[Node, str], object]] = {
        bool: read_flag,
        float: read_odds if _ODDS_WORDS & set(name.split("_")) else read_number,
        int: read_count,
        str: read_text,
    }
    failure = None
    for atom, read in readers.items():
        if atom in shape.atoms:
            try:
                return read(node, name)
            except LocatedError as error:
                failure = error
    if failure and not (shape.is_open and isinstance(node.value, str)):
        raise failure
    if shape.choices and not shape.is_open:
        return read_choice(node, name, shape.choices)
    return _as_written(node)


def _as_written(node: Node) -> Any:
    if isinstance(node, Items):
        return tuple(map(_as_written, node.items))
    if isinstance(node, Map):
        return dict(
            sorted((_key_as_written(key), _as_written(value)) for key, value in node.entries)
        )
    node.read_as(node.value)
    return node.value


def _key_as_written(key: Scalar) -> str:
    key.read_as(key.text)
    return key.text
