"""Makes a variable that may not have been set raise when it is read. Numba would take it for 0."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any

from pipeline.simulation.compiler.syntax import (
    Comprehension,
    assignment,
    load,
    names_in,
    parameters_of,
    placed,
    stand_in,
    targets_of,
)


def check_unset_variables(tree: ast.FunctionDef) -> None:
    """Give each variable that may be read before it is set a flag, which those reads test."""
    for function in [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]:
        finder = _Finder()
        finder.block(function.body, _variables_of(function))
        flagger = _Flagger(finder.reads)
        flagger.generic_visit(function)
        unset = [assignment(_flag(name), ast.Constant(False), function) for name in flagger.names]
        function.body[:0] = unset


def _flag(name: str) -> str:
    return f"_is_set_{name}"


def _variables_of(function: ast.FunctionDef) -> set[str]:
    """Return a function's local variables, without its parameters."""
    nodes = list(_in_scope(function.body))
    outer = {name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names}
    return _assigned(nodes) - outer - set(parameters_of(function))


def _in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yield these nodes and their parts, except the parts that assign in a scope of their own."""
    for node in nodes:
        yield node
        if isinstance(node, ast.comprehension):
            yield from _in_scope([node.iter, *node.ifs])
        elif not isinstance(node, ast.FunctionDef | ast.Lambda):
            yield from _in_scope(ast.iter_child_nodes(node))


def _assigned(nodes: Iterable[ast.AST]) -> set[str]:
    names = set()
    for node in nodes:
        match node:
            case ast.Name(name, ast.Store()) | ast.MatchAs(name=str(name)):
                names.add(name)
    return names


class _Finder:
    """Finds the reads of variables that may be unset, by following one function's control flow."""

    def __init__(self) -> None:
        self.reads: set[ast.Name] = set()
        self._at_breaks: list[set[str]] = []

    def block(self, statements: list[ast.stmt], unset: set[str]) -> set[str]:
        """Return the variables that may be unset afterwards: none if the end is never reached."""
        for statement in statements:
            unset = self._statement(statement, unset)
        return unset

    def _statement(self, node: ast.stmt, unset: set[str]) -> set[str]:
        match node:
            case ast.If(test, body, orelse):
                after = self.block(body, self._if_true(test, unset))
                return after | self.block(orelse, self._read(test, unset))
            case ast.For(target, iterable):
                self._read(iterable, unset)
                self._read(target, unset)
                return self._loop(node, unset - names_in(target, ast.Store), unset)
            case ast.While(test):
                is_endless = isinstance(test, ast.Constant) and bool(test.value)
                at_end = set() if is_endless else self._read(test, unset)
                return self._loop(node, self._if_true(test, unset), at_end)
            case ast.Match(subject, cases):
                self._read(subject, unset)
                for case in cases:
                    bound = unset - _assigned(ast.walk(case.pattern))
                    self._read(case.guard or ast.Pass(), bound)
                    self.block(case.body, bound)
                return unset
            case ast.Break():
                self._at_breaks[-1] |= unset
            case ast.AugAssign(ast.Name(name) as target) if name in unset:
                self.reads.add(target)
        unset = self._read(node, unset)
        if isinstance(node, ast.Return | ast.Raise | ast.Break | ast.Continue):
            return set()
        return unset - _assigned(_in_scope(node.targets)) if isinstance(node, ast.Assign) else unset

    def _loop(self, node: ast.For | ast.While, within: set[str], at_end: set[str]) -> set[str]:
        self._at_breaks.append(set())
        self.block(node.body, within)
        return self._at_breaks.pop() | self.block(node.orelse, at_end)

    def _read(self, node: ast.AST, unset: set[str]) -> set[str]:
        """Note the node's reads of `unset` variables, and return those still unset after any :=."""
        match node:
            case ast.Name(name, ast.Load()) if name in unset:
                self.reads.add(node)
            case ast.NamedExpr(target, value):
                return self._read(value, unset) - {target.id}
            case ast.Assign(targets, value):
                return self._read_in_turn([value, *targets], unset)
            case ast.BoolOp(values=[first, *others]):
                self._read_in_turn(others, unset := self._read(first, unset))
            case ast.Compare(left, _, [right, *others]):
                self._read_in_turn(others, unset := self._read_in_turn([left, right], unset))
            case ast.IfExp(test, body, orelse):
                unset = self._read(test, unset)
                return self._read(body, unset) | self._read(orelse, unset)
            case ast.FunctionDef() | ast.Lambda():
                own = _variables_of(node) if isinstance(node, ast.FunctionDef) else set()
                self._read_in_turn(ast.iter_child_nodes(node), unset - own - {*parameters_of(node)})
            case _ if isinstance(node, Comprehension):
                self._read(node.generators[0].iter, unset)
                items = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
                self._read_in_turn([*node.generators, *items], unset - targets_of(node))
            case _:
                return self._read_in_turn(ast.iter_child_nodes(node), unset)
        return unset

    def _read_in_turn(self, nodes: Iterable[ast.AST], unset: set[str]) -> set[str]:
        for node in nodes:
            unset = self._read(node, unset)
        return unset

    def _if_true(self, test: ast.expr, unset: set[str]) -> set[str]:
        """Return the variables that may be unset if the test is true: all of an `and` has run."""
        is_and = isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And)
        return self._read_in_turn(ast.iter_child_nodes(test) if is_and else [test], unset)


class _Flagger(ast.NodeTransformer):
    """Sets and tests the flags. A := or an inner function sets none, which at worst raises."""

    def __init__(self, reads: set[ast.Name]) -> None:
        self._reads, self.names = reads, sorted({read.id for read in reads})
        self._depth = 0

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node not in self._reads or not isinstance(node.ctx, ast.Load):
            return node
        # Unlike a call, an `if` lets Numba learn from an append what an empty list holds.
        return placed(ast.IfExp(self._test(node), node, load(node.id)), node)

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        self.generic_visit(node)
        if isinstance(node.target, ast.Name) and node.target in self._reads:
            return [placed(ast.Expr(self._test(node.target)), node), node]
        return node

    def visit_Assign(self, node: ast.Assign) -> Any:
        return [self.generic_visit(node), *self._setting(_in_scope(node.targets), node)]

    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        node.body[:0] = self._setting(ast.walk(node.target), node)
        return node

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        self.generic_visit(node)
        node.body[:0] = self._setting(ast.walk(node.pattern), node.pattern)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.Lambda) -> ast.AST:
        self._depth += 1
        self.generic_visit(node)
        self._depth -= 1
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        return self.visit_FunctionDef(node)

    def _test(self, read: ast.Name) -> ast.expr:
        return stand_in("require", read, load(_flag(read.id)))

    def _setting(self, targets: Iterable[ast.AST], like: ast.AST) -> list[ast.stmt]:
        names = [] if self._depth else sorted(_assigned(targets).intersection(self.names))
        return [assignment(_flag(name), ast.Constant(True), like) for name in names]
