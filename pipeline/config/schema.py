"""A JSON Schema of configs, for editors. It knows the plain spelling of each name."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from pydantic import PydanticUserError, TypeAdapter

from pipeline.components.base import Component
from pipeline.components.game import Game
from pipeline.components.shuffle import Shuffle
from pipeline.config.catalog import default_value, summary
from pipeline.config.decks import BY_SIZE
from pipeline.config.metrics import METRIC_KINDS
from pipeline.config.shapes import parameter_shapes
from pipeline.config.templates import DEFAULTS, DEFAULTS_KEYS
from pipeline.plugins.registry import REPEAT, Registry
from pipeline.stats.estimates import DEFAULT_METHOD
from pipeline.util.limits import MAX_DECK_SIZE, MAX_SEED, MAX_STEPS, MAX_TRIALS

Schema = dict[str, Any]

_VARIABLE: Schema = {"type": "string", "pattern": r"^\$."}
_TYPED_NUMBER: Schema = {"type": "string", "pattern": r"^[-+.]?[0-9]"}
_RANGE: Schema = {"type": "string", "pattern": r"\.\."}
_NOTHING: Schema = {"type": "null"}


def config_schema(registry: Registry) -> Schema:
    games, shuffles = registry.everything(Game), registry.everything(Shuffle)
    repeat = _record({"times": _count(0, MAX_STEPS), "steps": _ref("shuffle")}, ["times", "steps"])
    step = _component(shuffles, {REPEAT: _any_of(repeat, _VARIABLE)})
    experiment = _experiment_keys()
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Pipeline config",
        **_record(_config_keys(), ["experiments"]),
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
            "game": _component(games, {}),
            "shuffle": _any_of(step, {"type": "array", "items": _ref("shuffle")}),
            "experiment": _record(experiment),
            "defaults": _record({key: experiment[key] for key in DEFAULTS_KEYS}),
            "known_names": {"properties": {"game": _known(games), "shuffle": _ref("known_steps")}},
            "known_steps": _any_of(
                _known([*shuffles, REPEAT]), {"type": "array", "items": _ref("known_steps")}
            ),
        },
    }


def _config_keys() -> dict[str, Schema]:
    level = {"type": "number", "minimum": 0.5, "exclusiveMaximum": 1}
    paths = _any_of({"type": "array", "items": {"type": "string"}}, {"type": "string"})
    experiments = {
        "type": "object",
        "minProperties": 1,
        "additionalProperties": _any_of(_ref("experiment"), _NOTHING),
    }
    return {
        "$schema": {"type": "string"},
        "name": _about({"type": ["string", "number"]}, "The run's name. Default: the file's stem."),
        "description": _about({"type": "string"}, "The question that the run answers."),
        "seed": _about(_count(0, MAX_SEED), "The same seed gives the same counts.", 0),
        "confidence": _about(_any_of(level, _TYPED_NUMBER), "The level of intervals.", 0.95),
        "interval": _about(
            {"enum": ["wilson", "exact"]},
            "For probabilities; exact is Clopper-Pearson.",
            DEFAULT_METHOD,
        ),
        "plugins": _about(paths, "Python files with games or shuffles, relative to this file."),
        "defaults": _about(_any_of(_ref("defaults")), "For experiments that do not set their own."),
        "experiments": _about(experiments, "Each is one game, swept, under a name of its own."),
    }


def _experiment_keys() -> dict[str, Schema]:
    above_zero = _any_of({"type": "number", "exclusiveMinimum": 0}, _TYPED_NUMBER, _VARIABLE)
    target = {
        "half_width": _about(above_zero, "Stop when the interval is within this of the estimate."),
        "relative": _about(above_zero, "The same, as a share of the estimate."),
        "max": _about(_count(1, MAX_TRIALS), "The most trials to run."),
        "metric": _about({"type": "string"}, "The metric to judge. Default: the game's first."),
    }
    rule = {"type": "object", "minProperties": 1}
    listed = _any_of({"type": "array"}, _RANGE, _VARIABLE)
    deck = {
        "packs": _about(_count(1, MAX_DECK_SIZE), "New packs, one on top of the other.", 1),
        "ranks": _about(listed, "The ranks that a pack keeps, such as [A, 7..10, J, Q, K]."),
        "jokers": _about(_count(0, MAX_DECK_SIZE), "Jokers at the bottom of each pack.", 0),
        "cards": _about(
            _any_of(listed, {"type": "object"}), "From the top: [AH, KS] or {land: 24}."
        ),
    }
    name, level = {"type": "string"}, _any_of({"type": "number"}, _TYPED_NUMBER, _VARIABLE)
    search = {
        "smallest": _about(name, "The dimension whose smallest passing label is wanted."),
        "largest": _about(name, "The same, for the largest."),
        "metric": target["metric"],
        "above": _about(level, "A cell passes if the metric is above this."),
        "below": _about(level, "A cell passes if the metric is below this."),
    }
    keys = {
        "game": (_any_of(_ref("game")), "name, {name: value} or {name: {parameter: value}}."),
        "shuffle": (_any_of(_ref("shuffle")), "A step, or a list of steps done in that order."),
        "deck": (
            _any_of(_record(deck), {"const": BY_SIZE}, _VARIABLE),
            "What the cards are. It sets deck_size.",
        ),
        "deck_size": (_swept(_count(2, MAX_DECK_SIZE)), "Cards in the deck. A list is swept."),
        "trials": (
            _any_of(_count(0, MAX_TRIALS), _record(target, ["max"])),
            "Trials for each cell, or a precision target. 0 gives the exact values alone.",
        ),
        "seed": (_swept(_count(0, MAX_SEED)), "This experiment's seed. A list is swept."),
        "metrics": (
            _any_of({"type": "object", "additionalProperties": _metric()}, _VARIABLE),
            "More metrics of the game's observables, by name. They need no new trials.",
        ),
        "search": (
            _any_of(_record(search), _NOTHING),
            "Find where a metric crosses a threshold. trials is then the most for any one cell.",
        ),
        "paired": (
            _any_of({"type": "string"}, {"type": "array", "items": {"type": "string"}}),
            "Dimensions that change only the game's parameters. Their cells play the same deals.",
        ),
        "sweep": (
            {"type": "object"},
            "For each $variable: a list, a range such as 1..12, or a mapping of labels to values.",
        ),
        "exclude": (
            _any_of({"type": "array", "items": rule}, rule),
            "Cells to leave out, such as [{deck_size: 24, house: casino}].",
        ),
    }
    return {key: _about(schema, about, DEFAULTS.get(key)) for key, (schema, about) in keys.items()}


def _metric() -> Schema:
    text: Schema = {"type": "string"}
    number: Schema = {"type": ["number", "string"]}
    others = {"values": {"type": ["array", "object", "string"]}, "given": text, "note": text}
    forms = (
        _record(
            {kind.kind: text, **{key: others.get(key, number) for key in (*keys, "given", "note")}},
            [kind.kind],
        )
        for kind, keys in METRIC_KINDS.items()
    )
    return _any_of(*forms, _VARIABLE)


def _component(kinds: Mapping[str, type[Component]], others: Mapping[str, Schema]) -> Schema:
    names = [{"const": name, "description": summary(kind)} for name, kind in kinds.items()]
    given = {name: _about(_given(kind), summary(kind)) for name, kind in kinds.items()}
    one_key = {"type": "object", "minProperties": 1, "maxProperties": 1}
    return _any_of(*names, {"type": "string"}, {**one_key, "properties": {**given, **others}})


def _given(kind: type[Component]) -> Schema:
    """What may follow the name."""
    parameters = {name: _parameter(kind, name) for name in parameter_shapes(kind)}
    required = [name for name, info in kind.model_fields.items() if info.is_required()]
    forms = [_record(parameters, required), _VARIABLE, *([] if required else [_NOTHING])]
    for first in list(parameters.values())[:1]:
        is_ambiguous = issubclass(kind, Shuffle) and kind.bare_number_is_ambiguous
        forms.append({**first, "not": {"type": ["object", "number"] if is_ambiguous else "object"}})
    return _any_of(*forms)


def _parameter(kind: type[Component], name: str) -> Schema:
    info, shape = kind.model_fields[name], parameter_shapes(kind)[name]
    forms = [_VARIABLE, *([_TYPED_NUMBER] if shape.atoms & {int, float} else [])]
    if shape.takes_steps:
        forms += [*({"const": choice} for choice in shape.choices), _ref("shuffle")]
    else:
        forms.append(_type_schema(Annotated[info.annotation, info]))
    if shape.items:
        forms.append({"type": "array", "contains": _any_of(_VARIABLE, _TYPED_NUMBER)})
    return _about(_any_of(*forms), info.description or "", default_value(kind, name))


def _type_schema(annotation: Any) -> Schema:
    """Anything goes for a plug-in's type that has no schema, or none that stands alone."""
    try:
        schema = TypeAdapter(annotation).json_schema()
    except PydanticUserError:
        return {}
    return {} if "$defs" in schema else schema


def _known(names: Iterable[str]) -> Schema:
    name = _any_of({"enum": list(names)}, _VARIABLE)
    return _any_of(name, {"type": "object", "propertyNames": name})


def _count(low: int, high: int) -> Schema:
    return _any_of({"type": "integer", "minimum": low, "maximum": high}, _TYPED_NUMBER, _VARIABLE)


def _swept(one: Schema) -> Schema:
    return _any_of(one, _RANGE, {"type": "array", "minItems": 1, "items": one})


def _record(properties: Mapping[str, Schema], required: Iterable[str] = ()) -> Schema:
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(required),
        "additionalProperties": False,
    }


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
