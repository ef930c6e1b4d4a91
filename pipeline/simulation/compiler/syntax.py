"""Builds the pieces of syntax that the rewrites put into a game."""

import ast
from typing import Any, TypeVar

STAND_IN = "_stand_in_"
"""A name that starts so means what, in `kernels.stand_ins` or `kernels.lists`, the rest names."""

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_Node = TypeVar("_Node", bound=ast.AST)


def stand_in(name: str, like: ast.AST, *arguments: ast.expr | int) -> ast.Call:
    """A call of such a function, on the line of `like`."""
    given = [ast.Constant(each) if isinstance(each, int) else each for each in arguments]
    return placed(ast.Call(load(STAND_IN + name), given, []), like)


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def assignment(name: str, value: ast.expr, like: ast.AST) -> ast.Assign:
    return placed(ast.Assign([ast.Name(name, ast.Store())], value), like)


def function(name: str, arguments: ast.arguments, body: list[ast.stmt], like: ast.AST) -> Any:
    made: Any = ast.parse(f"def {name}(): pass").body[0]  # Its fields vary with Python's version.
    made.args, made.body = arguments, body
    return placed(made, like)


def placed(node: _Node, like: ast.AST) -> _Node:
    """The node, on the line of `like`, as are those of its parts that have none."""
    return ast.fix_missing_locations(ast.copy_location(node, like))


def names_in(node: ast.AST, context: type[ast.expr_context] = ast.Load) -> set[str]:
    """The variables that are read in it, or with `ast.Store`, assigned."""
    nodes = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return {each.id for each in nodes if isinstance(each.ctx, context)}


def targets_of(node: Comprehension) -> set[str]:
    return {name for loop in node.generators for name in names_in(loop.target, ast.Store)}


def parameters_of(node: ast.FunctionDef | ast.Lambda) -> list[str]:
    own = node.args
    every = [*own.posonlyargs, *own.args, own.vararg, *own.kwonlyargs, own.kwarg]
    return [each.arg for each in every if each]
