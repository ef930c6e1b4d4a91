"""Finds, from its source alone, which parameters a plug-in may read as it plays.

When in doubt it says that a parameter is read, which costs only the sharing of trials.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator

from pydantic import BaseModel

from pipeline.components.base import Component
from pipeline.components.trial import is_compiled
from pipeline.plugins.sources import PluginSource

_METHODS_THAT_DO_NOT_PLAY = {"metrics", "exact_laws", "exact_values", "check"}
_READ_ANY_FIELD = {"getattr", "attrgetter", "vars", "locals", "eval", "exec", "__dict__"} | {
    name for name in dir(BaseModel) if name.startswith(("model_dump", "dict", "json"))
}
_WHOLE_SELF = "self"


def metric_parameters_read(kind: type[Component], source: PluginSource) -> frozenset[str]:
    """Return the `metric_parameters` that any code but that of metrics and checks may read."""
    if not kind.metric_parameters:
        return frozenset()
    # The compiler itself refuses a game whose play reads one.
    harmless = _METHODS_THAT_DO_NOT_PLAY | (
        {"play_one"} if is_compiled(getattr(kind, "play_one", None)) else set()
    )
    uses = _names_used(ast.parse(code) for name, code in source.files if name.endswith(".py"))
    used = _reached(uses.keys() - _reached(harmless, uses), uses)
    if used & (_READ_ANY_FIELD | {_WHOLE_SELF}):
        return frozenset(kind.metric_parameters)
    return frozenset(used.intersection(kind.metric_parameters))


def _names_used(trees: Iterable[ast.AST]) -> dict[str, set[str]]:
    """Return the names that each function uses, by its name. Code outside any is under ""."""
    uses = defaultdict(set)
    for tree in trees:
        for function, name in _uses_in(tree, ""):
            uses[function].add(name)
    return uses


def _uses_in(node: ast.AST, function: str) -> Iterator[tuple[str, str]]:
    match node:
        case ast.FunctionDef(name=name) if not function:
            function = name
        case ast.Return(value=ast.Name(id="self")):  # As every validator ends.
            return
        case ast.Attribute(value=ast.Name(id="self"), attr=name):
            yield function, name
            return
        case ast.Attribute(attr=name) | ast.Name(id=name, ctx=ast.Load()):
            yield function, name
        case ast.alias(name=name) if function or node.asname:
            yield function, name
    for child in ast.iter_child_nodes(node):
        yield from _uses_in(child, function)


def _reached(functions: Iterable[str], uses: dict[str, set[str]]) -> set[str]:
    """Return these functions and every name that they use, directly or through others."""
    reached: set[str] = set()
    waiting = set(functions)
    while waiting:
        reached.add(name := waiting.pop())
        waiting |= uses.get(name, set()) - reached
    return reached
