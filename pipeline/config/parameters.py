"""Builds a game or a shuffle from its parameters, or says what is wrong with them."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from pipeline.components.base import Component
from pipeline.config.fields import FieldReader
from pipeline.config.reading.nodes import Map, Node, Scalar, is_blank, plain, shown
from pipeline.config.reading.problems import LocatedError, Place, Problem, Problems, mistake
from pipeline.config.shapes import Shape, field_shapes
from pipeline.simulation.faults import describe_failure
from pipeline.util.names import plain_name

C = TypeVar("C", bound=Component)
Values = Mapping[str, object]


def build_component(kind: type[C], given: Node | None, place: Place, fields: FieldReader) -> C:
    """Return an instance from what follows its name: nothing, one value, or named parameters."""
    shapes = field_shapes(kind)
    problems = Problems()
    nodes = _parameter_nodes(kind, given, fields, problems)
    # What is misspelt or unreadable has a message of its own, and is not also called missing.
    reported = set(shapes if problems else nodes)
    names = {name: node for name, node in nodes.items() if _is_name(node, shapes[name])}
    values: dict[str, object] = {name: plain(node) for name, node in names.items()}
    for name, node in nodes.items():
        if name not in names:
            with problems:
                values[name] = fields.value(node, shapes[name], name)
    with problems:
        try:
            component = kind.model_validate(values)
        except ValidationError as error:
            raise _refusal(kind, error, nodes, values, place, reported) from None
        except Exception as error:
            raise mistake(place, f"{kind.name} raised {describe_failure(error)}") from error
    problems.check()
    for name, node in names.items():
        fields.spellings.add(node, _simplest_spelling(component, name, values))
    return component


def _parameter_nodes(
    kind: type[Component], given: Node | None, fields: FieldReader, problems: Problems
) -> dict[str, Node]:
    if given is None or is_blank(given):
        return {}
    if isinstance(given, Map):
        return fields.record(given, f"{kind.name} parameter", field_shapes(kind), problems)
    if (first := kind.first_parameter()) is None:
        raise mistake(given.place, f"{kind.name} takes no parameters. Remove {shown(given)}.")
    return {first: given}


def _is_name(node: Node, shape: Shape) -> bool:
    """Return whether `node` is text that only the parameter's validator reads, as a die's name."""
    is_text = isinstance(node, Scalar) and isinstance(node.value, str)
    return is_text and shape.is_open and not (shape.atoms or shape.choices or shape.takes_steps)


def _simplest_spelling(component: Component, name: str, values: Values) -> str:
    """Return `rowett.red` for `Rowett.Red`, if the component is the same with either."""
    spelling = str(values[name])
    with suppress(Exception):
        simpler = plain_name(spelling)
        if simpler != spelling and component.model_validate({**values, name: simpler}) == component:
            return simpler
    return spelling


def _refusal(
    kind: type[Component],
    error: ValidationError,
    nodes: Mapping[str, Node],
    values: Values,
    place: Place,
    reported: Collection[str],
) -> LocatedError:
    """Return pydantic's errors in our words, one for each parameter. A union gives several."""
    found: dict[object, Problem] = {}
    for detail in sorted(error.errors(), key=lambda detail: detail["type"] != "value_error"):
        name = str(detail["loc"][0]) if detail["loc"] else ""
        is_missing = detail["type"] == "missing" and name not in values
        if name in found or (is_missing and name in reported):
            continue
        if is_missing:
            fix = f"{{{kind.name}: {{{name}: ...}}}}"
            found[name] = Problem(place, f"{kind.name} needs {name}. Write {fix}.")
        elif name not in values:
            found[name] = Problem(place, f"{kind.name}: {_reason(detail)}")
        else:
            message = f"{kind.name} cannot have {name}: {shown(nodes[name])}; {_reason(detail)}"
            found[name] = Problem(nodes[name].place, message)
    return LocatedError(*found.values())


def _reason(detail: ErrorDetails) -> str:
    bounds = detail.get("ctx", {})
    if detail["type"] == "less_than_equal" and isinstance(bounds["le"], int | float):
        return f"that is past the limit of {bounds['le']:,}."
    reason = detail["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, ")
    reason = reason.replace("a valid tuple", "a list").replace("Tuple", "The list")
    reason = reason.replace("Input should", "it must").replace(" after validation", "")
    reason = reason[:1].lower() + reason[1:]
    return reason if reason.endswith((".", "?")) else f"{reason}."
