"""Rewrites generator expressions, which Numba lacks, so that items are made as in Python.

One that is used up at once becomes a list. Where Python stops early, or acts between two items, it
becomes a loop in a function of its own, which Numba inlines.
"""

import ast
import itertools
from typing import Any

from pipeline.simulation.compiler.errors import CompileError
from pipeline.simulation.compiler.sources import Source
from pipeline.simulation.compiler.syntax import (
    Comprehension,
    as_list,
    function,
    load,
    names_in,
    placed,
    targets_of,
)

_USING_ALL_ITEMS = (sum, min, max, sorted, list, set, tuple)
_FIRST, _OWNER = "_first_iterable", "_owner"


def rewrite_generators(tree: ast.FunctionDef, source: Source) -> None:
    _Rewriter(source).generic_visit(tree)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, source: Source) -> None:
        self._source, self._numbers = source, itertools.count()
        self._functions: list[ast.stmt] = []
        """The new functions, which are defined just before the current statement."""
        self._inner_names: set[str] = set()
        """The variables of enclosing comprehensions, which a new function takes as arguments."""

    def visit(self, node: ast.AST) -> Any:
        outer_functions, outer_names = self._functions, self._inner_names
        if isinstance(node, ast.stmt):
            self._functions = []
            statement = super().visit(node)
            functions, self._functions = self._functions, outer_functions
            return [*functions, statement]
        if isinstance(node, Comprehension):
            self._inner_names = outer_names | targets_of(node)
        rewritten = super().visit(node)
        self._inner_names = outer_names
        return rewritten

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        if not any(isinstance(each, ast.GeneratorExp) for each in ast.walk(node)):
            return node
        return self._define(node.args, [ast.Return(node.body)], node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if isinstance(node.targets[0], ast.Tuple | ast.List) and len(node.targets) == 1:
            node.value = as_list(node.value)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not (node.args and isinstance(items := node.args[0], ast.GeneratorExp)):
            return self.generic_visit(node)
        called, method = self._source.value_of(node.func), getattr(node.func, "attr", "")
        if called is any or called is all:
            test = items.elt if called is any else ast.UnaryOp(ast.Not(), items.elt)
            found, otherwise = (ast.Return(ast.Constant(called is each)) for each in (any, all))
            return self._loop(items, ast.If(test, [found], []), otherwise, {})
        if method == "extend" and isinstance(node.func, ast.Attribute):
            append = ast.Call(ast.Attribute(load(_OWNER), "append", ast.Load()), [items.elt], [])
            return self._loop(items, ast.Expr(append), ast.Pass(), {_OWNER: node.func.value})
        if method == "join" or any(called is each for each in _USING_ALL_ITEMS):
            node.args[0] = as_list(items)
        return self.generic_visit(node)

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        problem = "It cannot make items one at a time here. Write a list, as in [x for x in ...]"
        raise CompileError(self._source.place(node), problem)

    def _loop(
        self, items: ast.GeneratorExp, step: ast.stmt, end: ast.stmt, given: dict[str, ast.expr]
    ) -> ast.expr:
        """Return a call of a new function that runs `step` for each item, and then `end`."""
        if any(isinstance(each, ast.NamedExpr) for each in ast.walk(items)):
            problem = "It has no := within a generator. Write a loop with break"
            raise CompileError(self._source.place(items), problem)
        unseen = sorted(names_in(items) & self._inner_names - targets_of(items))
        given = given | {_FIRST: items.generators[0].iter} | {name: load(name) for name in unseen}
        items.generators[0].iter = load(_FIRST)
        for loop in reversed(items.generators):
            for condition in reversed(loop.ifs):
                step = ast.If(condition, [step], [])
            step = ast.For(loop.target, loop.iter, [step], [])
        parameters = ast.arguments([], [ast.arg(name) for name in given], None, [], [], None, [])
        arguments = [self.visit(placed(each, items)) for each in given.values()]
        return placed(ast.Call(self._define(parameters, [step, end], items), arguments, []), items)

    def _define(self, parameters: ast.arguments, body: list[ast.stmt], like: ast.AST) -> ast.Name:
        made = function(f"_loop_{next(self._numbers)}", parameters, body, like)
        outer_names, self._inner_names = self._inner_names, set()
        self.generic_visit(made)
        self._inner_names = outer_names
        self._functions.append(made)
        return placed(load(made.name), like)
