"""Lets a helper call itself: always as the same machine code, and never past the stack's end."""

import ast

from pipeline.simulation.compiler.errors import CompileError
from pipeline.simulation.compiler.syntax import load, placed, stand_in
from pipeline.simulation.compiler.translation import Routine

_DEPTH = "_depth"
_DEEPEST = 500
"""Python, whose own limit is usually 1,000, plays a trial that goes deeper."""


def rewrite_recursion(tree: ast.FunctionDef, routine: Routine) -> None:
    """Change `tree`, which is a copy of the routine's."""
    for helper in routine.calls().keys() - {routine}:
        if routine in _reached_from(helper, set()):
            place = next(place for each, place in routine.names.values() if each is helper)
            problem = "Helpers cannot call each other in a circle. Let one call itself, or loop"
            raise CompileError(place, problem)
    own_names = {name for name, (value, _) in routine.names.items() if value is routine}
    if not own_names:
        return
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in own_names:
            # Numba would compile a copy for each literal, and cannot cache copies in a circle.
            node.args = [stand_in("without_literal", node, each) for each in node.args]
            for keyword in node.keywords:
                keyword.value = stand_in("without_literal", node, keyword.value)
            deeper = ast.BinOp(load(_DEPTH), ast.Add(), ast.Constant(1))
            node.keywords.append(placed(ast.keyword(_DEPTH, deeper), node))
    tree.args.args.append(placed(ast.arg(_DEPTH), tree))
    tree.args.defaults.append(placed(ast.Constant(0), tree))
    tree.body.insert(0, placed(ast.Expr(stand_in("within", tree, load(_DEPTH), 0, _DEEPEST)), tree))


def _reached_from(routine: Routine, seen: set[Routine]) -> set[Routine]:
    for helper in routine.calls().keys() - seen:
        seen.add(helper)
        _reached_from(helper, seen)
    return seen
