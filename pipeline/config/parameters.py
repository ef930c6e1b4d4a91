"""Reads a game's or a shuffle's parameters by their types, and words pydantic's refusals."""

from collections.abc import Callable, Mapping
from types import NoneType
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from pipeline.components.base import Component
from pipeline.components.shuffle import Steps
from pipeline.config.nodes import Items, Node, Scalar, Table, is_blank, shown
from pipeline.config.problems import LocatedError, Place, Problem, Problems, gathering, mistake
from pipeline.config.shapes import Shape, parameter_shapes
from pipeline.config.values import (
    find_name,
    not_one_value,
    read_choice,
    read_count,
    read_flag,
    read_number,
    read_record,
    read_scalar,
    read_text,
)
from pipeline.plugins.loading import describe_failure

C = TypeVar("C", bound=Component)
StepsReader = Callable[[Node], Steps]


def build_component(kind: type[C], given: Node | None, place: Place, steps: StepsReader) -> C:
    """An instance from what follows its name: nothing, one value, or a mapping of parameters."""
    shapes = parameter_shapes(kind)
    problems = Problems()
    nodes = _parameter_nodes(kind, given, problems)
    is_misspelt = bool(problems)
    values = {}
    for name, node in nodes.items():
        with problems:
            values[name] = _read(node, shapes[name], name, steps)
    with problems:
        try:
            component = kind.model_validate(values)
        except ValidationError as error:
            # What was unreadable or misspelt has its own message, and is not also "missing".
            details = [
                detail
                for detail in error.errors(include_url=False)
                if detail["type"] != "missing" or not (is_misspelt or detail["loc"][0] in nodes)
            ]
            raise LocatedError(*_refusals(kind, details, nodes, values, place)) from None
        except Exception as error:
            raise mistake(place, f"{kind.name} raised {describe_failure(error)}") from error
    problems.check()
    return component


def _parameter_nodes(
    kind: type[Component], given: Node | None, problems: Problems
) -> dict[str, Node]:
    shapes = parameter_shapes(kind)
    if given is None or is_blank(given):
        return {}
    if isinstance(given, Table):
        return read_record(given, f"{kind.name} parameter", shapes, problems)
    if not shapes:
        raise mistake(given.place, f"{kind.name} takes no parameters. Remove {shown(given)}.")
    return {next(iter(shapes)): given}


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
    if shape.is_open and not isinstance(node, Scalar):
        return _as_written(node)
    return _read_atom(read_scalar(node, name), shape, name)


def _read_atom(node: Scalar, shape: Shape, name: str) -> object:
    readers: dict[type, Callable[[Node, str], object]] = {
        bool: read_flag,
        float: read_number,
        int: read_count,
        str: read_text,
    }
    refusal = None
    for atom, read in readers.items():
        if atom in shape.atoms:
            try:
                return read(node, name)
            except LocatedError as error:
                refusal = error
    if refusal and not (shape.is_open and isinstance(node.value, str)):
        raise refusal
    if shape.choices and not shape.is_open:
        return read_choice(node, name, shape.choices)
    return _as_written(node)


def _as_written(node: Node) -> Any:
    if isinstance(node, Items):
        return tuple(map(_as_written, node.items))
    if isinstance(node, Table):
        return dict(
            sorted((_key_as_written(key), _as_written(value)) for key, value in node.entries)
        )
    node.read_as(node.value)
    return node.value


def _key_as_written(key: Scalar) -> str:
    key.read_as(key.text)
    return key.text


def _refusals(
    kind: type[Component],
    details: list[ErrorDetails],
    nodes: Mapping[str, Node],
    values: Mapping[str, object],
    place: Place,
) -> list[Problem]:
    """One problem for each parameter, although a union fails once for each of its members."""
    found: dict[object, Problem] = {}
    for detail in sorted(details, key=lambda detail: detail["type"] != "value_error"):
        name = str(detail["loc"][0]) if detail["loc"] else ""
        if name in found:
            continue
        if detail["type"] == "missing" and name not in nodes:
            fix = f"{{{kind.name}: {{{name}: ...}}}}"
            found[name] = Problem(place, f"{kind.name} needs {name}. Write {fix}.")
        elif name not in nodes:
            found[name] = Problem(place, f"{kind.name}: {_reason(detail)}")
        elif _each_would_do(kind, name, values):
            found[name] = not_one_value(nodes[name], name).args[0]
        else:
            message = f"{kind.name} cannot have {name}: {shown(nodes[name])}; {_reason(detail)}"
            found[name] = Problem(nodes[name].place, message)
    return list(found.values())


def _each_would_do(kind: type[Component], name: str, values: Mapping[str, object]) -> bool:
    """Whether a refused list is a list of good values, and so was meant as a sweep."""
    items = values[name]
    if not isinstance(items, tuple) or not items:
        return False
    for item in (items[0], items[-1]):
        try:
            kind.model_validate({**values, name: item})
        except ValidationError as error:
            if any(detail["loc"][:1] == (name,) for detail in error.errors()):
                return False
        except Exception:
            return False
    return True


def _reason(detail: ErrorDetails) -> str:
    bounds = detail.get("ctx", {})
    if detail["type"] == "less_than_equal" and isinstance(bounds["le"], int | float):
        return f"that is past the limit of {bounds['le']:,}."
    reason = detail["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, ")
    reason = reason.replace("a valid tuple", "a list").replace("Tuple", "The list")
    reason = reason.replace("Input should", "it must").replace(" after validation", "")
    reason = reason[:1].lower() + reason[1:]
    return reason if reason.endswith((".", "?")) else f"{reason}."
