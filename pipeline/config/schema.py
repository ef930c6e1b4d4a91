"""A JSON Schema of configs, for editors. It knows the plain spelling of each name."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, PydanticUserError, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from pipeline.components.base import Component
from pipeline.components.game import Game
from pipeline.components.shuffle import Shuffle
from pipeline.config.catalog import default_value, summary
from pipeline.config.sections import SWEPT_BY_NAME, ConfigSection, RepeatSection
from pipeline.config.shapes import field_shapes
from pipeline.plugins.registry import REPEAT, Registry

Schema = dict[str, Any]

_VARIABLE: Schema = {"type": "string", "pattern": r"^\$."}
_TYPED_NUMBER: Schema = {"type": "string", "pattern": r"^[-+.]?[0-9]"}


class _AsTyped(GenerateJsonSchema):
    """Describes values as they may be typed: any number may be text such as `10M`."""

    def int_schema(self, schema: core_schema.IntSchema) -> Schema:
        return _any_of(super().int_schema(schema), _TYPED_NUMBER, _VARIABLE)

    def float_schema(self, schema: core_schema.FloatSchema) -> Schema:
        return _any_of(super().float_schema(schema), _TYPED_NUMBER, _VARIABLE)

    def nullable_schema(self, schema: core_schema.NullableSchema) -> Schema:
        """Leave out null: a field is None if its key is absent, and an empty value is wrong."""
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> Schema:
        if schema.get("default") is None:
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def config_schema(registry: Registry) -> Schema:
    """Return the schema of the sections, with the games and shuffles in `registry`."""
    games, shuffles = registry.everything(Game), registry.everything(Shuffle)
    schema = ConfigSection.model_json_schema(
        ref_template="#/definitions/{model}", schema_generator=_AsTyped
    )
    sections = schema.pop("$defs")
    for section in sections.values():
        section["properties"] = {
            key: _in_a_section(key, field) for key, field in section["properties"].items()
        }
    schema["properties"]["$schema"] = {"type": "string"}
    step = _component(shuffles, {REPEAT: _any_of(_parameters(RepeatSection), _VARIABLE)})
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **schema,
        "title": "Pipeline config",
        "patternProperties": {"^x-": {"description": "Ignored; a place for YAML anchors."}},
        # Without plug-ins, a name that is not in the catalog is a mistake.
        "if": {"not": {"required": ["plugins"]}},
        "then": {
            "properties": {
                "defaults": _ref("known_names"),
                "experiments": {"additionalProperties": _ref("known_names")},
            }
        },
        "definitions": {
            **sections,
            "game": _component(games, {}),
            "shuffle": _any_of(step, {"type": "array", "items": _ref("shuffle")}),
            "known_names": {"properties": {"game": _known(games), "shuffle": _ref("known_steps")}},
            "known_steps": _any_of(
                _known([*shuffles, REPEAT]), {"type": "array", "items": _ref("known_steps")}
            ),
        },
    }


def _in_a_section(key: str, field: Schema) -> Schema:
    """Return a field's schema with the forms that its type does not show, such as a variable."""
    description, default = field.pop("description", ""), field.pop("default", None)
    forms = [_ref(key) if key in ("game", "shuffle") else field, _VARIABLE]
    if key in SWEPT_BY_NAME:
        forms.append({"type": "array", "minItems": 1, "items": field})
    return _about(_any_of(*forms), description, default)


def _component(kinds: Mapping[str, type[Component]], others: Mapping[str, Schema]) -> Schema:
    names = [{"const": name, "description": summary(kind)} for name, kind in kinds.items()]
    given = {name: _about(_given(kind), summary(kind)) for name, kind in kinds.items()}
    one_key = {"type": "object", "minProperties": 1, "maxProperties": 1}
    return _any_of(*names, {"type": "string"}, {**one_key, "properties": {**given, **others}})


def _given(kind: type[Component]) -> Schema:
    """Return the schema of what may follow a game's or a step's name."""
    named = _parameters(kind)
    forms = [named, _VARIABLE, *([] if named["required"] else [{"type": "null"}])]
    for first in list(named["properties"].values())[:1]:
        is_ambiguous = issubclass(kind, Shuffle) and kind.bare_number_is_ambiguous
        forms.append({**first, "not": {"type": ["object", "number"] if is_ambiguous else "object"}})
    return _any_of(*forms)


def _parameters(kind: type[BaseModel]) -> Schema:
    return {
        "type": "object",
        "properties": {name: _parameter(kind, name) for name in field_shapes(kind)},
        "required": [name for name, info in kind.model_fields.items() if info.is_required()],
        "additionalProperties": False,
    }


def _parameter(kind: type[BaseModel], name: str) -> Schema:
    info, shape = kind.model_fields[name], field_shapes(kind)[name]
    forms = [_VARIABLE, *([_TYPED_NUMBER] if shape.atoms & {int, float} else [])]
    if shape.takes_steps:
        forms += [*({"const": choice} for choice in shape.choices), _ref("shuffle")]
    else:
        forms.append(_type_schema(Annotated[info.annotation, info]))
    if shape.items:
        forms.append({"type": "array", "contains": _any_of(_VARIABLE, _TYPED_NUMBER)})
    return _about(_any_of(*forms), info.description or "", default_value(kind, name))


def _type_schema(annotation: Any) -> Schema:
    """Return a type's schema. Anything goes for a type with none, or none that stands alone."""
    try:
        schema = TypeAdapter(annotation).json_schema()
    except PydanticUserError:
        return {}
    return {} if "$defs" in schema else schema


def _known(names: Iterable[str]) -> Schema:
    """Return a schema for one of these names, alone or as the key of a mapping."""
    name = _any_of({"enum": list(names)}, _VARIABLE)
    return _any_of(name, {"type": "object", "propertyNames": name})


def _about(schema: Schema, description: str, default: object = None) -> Schema:
    return {
        "description": description,
        **schema,
        **({} if default is None else {"default": default}),
    }


def _any_of(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}
