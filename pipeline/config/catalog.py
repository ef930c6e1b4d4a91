"""Describes the games and shuffles that a config can name, and the example configs."""

import inspect
from types import UnionType
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from pipeline.components.base import Component
from pipeline.components.cards import usual_deck
from pipeline.components.game import Game, with_deck
from pipeline.components.shuffle import Shuffle
from pipeline.config.sections import DEFAULTS
from pipeline.config.shapes import Shape, field_shapes
from pipeline.config.starter_files import example_description, examples
from pipeline.plugins.registry import BUILT_IN, Registry

CatalogEntry = dict[str, Any]

_ATOMS = {bool: "true or false", int: "whole number", float: "number", str: "text"}
_WRITTEN: dict[object, str] = {str: "text", int: "whole number", list: "list", dict: "mapping"}
_BOUNDS = {"ge": "from", "gt": "above", "le": "to", "lt": "below"}


def catalog_entries(registry: Registry) -> list[CatalogEntry]:
    """Return the catalog as plain data: games, then shuffles, then examples."""
    components = [
        _entry(kind, base.__name__.lower(), registry.origin(kind))
        for base in (Game, Shuffle)
        for _, kind in sorted(registry.everything(base).items())
    ]
    configs = [
        {
            "kind": "example",
            "name": name,
            "description": example_description(path),
            "parameters": [],
            "metrics": [],
            "origin": BUILT_IN,
        }
        for name, path in examples().items()
    ]
    return components + configs


def summary(kind: type[Component]) -> str:
    """Return the first paragraph of the class's own docstring."""
    return " ".join(inspect.cleandoc(kind.__doc__ or "").partition("\n\n")[0].split())


def default_value(kind: type[BaseModel], name: str) -> Any:
    """Return a parameter's default as JSON data, or None if it has none."""
    info = kind.model_fields[name]
    if info.is_required():
        return None
    return to_jsonable_python(info.get_default(call_default_factory=True), fallback=repr)


def _entry(kind: type[Component], what: str, origin: str) -> CatalogEntry:
    parameters = [
        {
            "name": name,
            "type": (_written_types(kind.model_fields[name].metadata) or _type_text(shape))
            + _bounds_text(kind.model_fields[name].metadata),
            "required": kind.model_fields[name].is_required(),
            "default": default_value(kind, name),
            "description": kind.model_fields[name].description or "",
        }
        for name, shape in field_shapes(kind).items()
    ]
    return {
        "kind": what,
        "name": kind.name,
        "description": summary(kind),
        "parameters": parameters,
        "metrics": _metric_names(kind) if issubclass(kind, Game) else [],
        "origin": origin,
    }


def _metric_names(kind: type[Game]) -> list[str]:
    try:
        return list(with_deck(kind.model_construct().metrics, usual_deck(DEFAULTS["deck_size"])))
    except Exception:  # They may depend on a parameter that has no default.
        return []


def _written_types(metadata: list[Any]) -> str:
    """Return in words what a parameter's validator declares as its input, if anything."""
    written = [getattr(each, "json_schema_input_type", None) for each in metadata]
    kinds = [
        kind
        for each in written
        for kind in (get_args(each) if isinstance(each, UnionType) else [each])
    ]
    return " or ".join(
        dict.fromkeys(filter(None, (_WRITTEN.get(get_origin(kind) or kind) for kind in kinds)))
    )


def _type_text(shape: Shape) -> str:
    options = [*shape.choices, *(text for atom, text in _ATOMS.items() if atom in shape.atoms)]
    if shape.takes_steps:
        options.append("a shuffle")
    if shape.items:
        options += ["name", "list"] if shape.is_open else ["list"]
    return " or ".join(options) or "any"


def _bounds_text(metadata: list[Any]) -> str:
    return "".join(
        f" {word} {bound:,}"
        for key, word in _BOUNDS.items()
        for constraint in metadata
        if isinstance(bound := getattr(constraint, key, None), int | float)
    )
