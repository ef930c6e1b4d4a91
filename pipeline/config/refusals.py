"""Turns pydantic's errors about a game's or a shuffle's parameters into our own messages."""

from collections.abc import Collection, Mapping

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from pipeline.components.base import Component
from pipeline.config.reading.nodes import Node, shown
from pipeline.config.reading.problems import LocatedError, Place, Problem
from pipeline.config.reading.values import not_one_value

Values = Mapping[str, object]


def refusal(
    kind: type[Component],
    error: ValidationError,
    nodes: Mapping[str, Node],
    values: Values,
    place: Place,
    excused: Collection[str],
) -> LocatedError:
    """One problem for each parameter, although a union fails once for each of its members."""
    found: dict[object, Problem] = {}
    for detail in sorted(error.errors(), key=lambda detail: detail["type"] != "value_error"):
        name = str(detail["loc"][0]) if detail["loc"] else ""
        is_missing = detail["type"] == "missing" and name not in values
        if name in found or (is_missing and name in excused):
            continue
        if is_missing:
            fix = f"{{{kind.name}: {{{name}: ...}}}}"
            found[name] = Problem(place, f"{kind.name} needs {name}. Write {fix}.")
        elif name not in values:
            found[name] = Problem(place, f"{kind.name}: {_reason(detail)}")
        elif _each_would_do(kind, name, values):
            found[name] = not_one_value(nodes[name], name).args[0]
        else:
            message = f"{kind.name} cannot have {name}: {shown(nodes[name])}; {_reason(detail)}"
            found[name] = Problem(nodes[name].place, message)
    return LocatedError(*found.values())


def _each_would_do(kind: type[Component], name: str, values: Values) -> bool:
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
