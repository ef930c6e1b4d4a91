"""Rewrites a game's `play_one`, and each helper that it reaches, as Python that Numba compiles.

`say` is dropped, a returned dict is counted on the spot, methods become functions, and the names of
constants and helpers are looked up once, here. Line numbers are kept for messages.
"""

import ast
import contextlib
import copy
import functools
import inspect
from collections import Counter
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import Any, cast

from pipeline.components.game import Game
from pipeline.simulation.compiler.effects import has_effect, own_chance_or_state, unseeded_chance
from pipeline.simulation.compiler.errors import SIMPLER, CompileError, SourceLine
from pipeline.simulation.compiler.sources import Source, helper_in, is_cached, member_of
from pipeline.simulation.compiler.syntax import assignment, load, placed, stand_in
from pipeline.simulation.compiler.vocabulary import advice_against, may_be_called

TRIAL, COUNT = "_pipeline_trial", "_pipeline_count"
"""The names under which the rewritten `play_one` finds its trial and `runtime.trials.count`."""

_FACES = {"ranks", "suits", "kinds", "kind_names"}
_RETURN_A_DICT = 'Every return of play_one must spell out its dict, as in return {"won": won}'


@dataclass(eq=False)
class Routine:
    """One function, and what each global name in it stands for: a value, or another routine."""

    source: Source
    tree: ast.FunctionDef
    is_cached: bool
    """Whether the function is under `functools.cache` or the like."""
    names: dict[str, tuple[Any, SourceLine]] = field(default_factory=dict)

    def calls(self) -> Counter["Routine"]:
        """Return how often the function names each helper."""
        names = (node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name))
        values = (self.names[name][0] for name in names if name in self.names)
        return Counter(value for value in values if isinstance(value, Routine))


@functools.cache
def translation_of(kind: type[Game]) -> "Translation":
    return Translation(kind)


class Translation:
    """A game class's rewritten functions, and what was learnt about the game in rewriting them."""

    def __init__(self, kind: type[Game]) -> None:
        self.kind = kind
        self.routines: dict[FunctionType, Routine] = {}
        self.returned: list[str] = []
        """The names in the dicts that the game returns."""
        self.attributes: dict[str, SourceLine] = {}
        """The attributes of `self` that are read, each with the line of its first use."""
        self.deck_methods: set[str] = set()
        """The attributes that are methods given `trial.deck`. Each is called once, in Python."""
        self.impurities: list[str] = []
        """A description of each place where the game uses randomness or state of its own."""
        self.refusals: list[CompileError] = []
        """What cannot be compiled. The game may still run as plain Python."""
        self.other_attributes: dict[str, SourceLine] = {}
        """The attributes read from local variables, any of which may hold the game."""
        self.passes_self_on = False
        self.reads_faces = False
        """Whether the game names the trial's ranks, suits or kinds, on any branch or in `say`."""
        self.main = self.routine(_undecorated(kind.play_one), is_method=True, is_main=True)
        if self.passes_self_on:
            parameters = self.other_attributes.keys() & kind.model_fields.keys()
            for name in sorted(parameters):
                self.attributes.setdefault(name, self.other_attributes[name])
        if not kind.is_built_in():
            for name in self.attributes:
                self._find_randomness(*member_of(kind, name))

    def _find_randomness(self, function: FunctionType | None, is_method: bool) -> None:
        if function:
            with contextlib.suppress(CompileError):  # A lambda has no source of its own.
                self.impurities += unseeded_chance(Source(function, self.kind, is_method=is_method))

    def routine(
        self,
        function: FunctionType,
        *,
        is_method: bool,
        is_main: bool = False,
        is_cached: bool = False,
    ) -> Routine:
        if function not in self.routines:
            source = Source(function, self.kind, is_method=is_method)
            routine = Routine(source, copy.deepcopy(source.tree), is_cached)
            self.routines[function] = routine
            _Rewriter(self, routine, is_main=is_main).rewrite()
        return self.routines[function]


def field_name(attribute: str) -> str:
    """Return an attribute's name in the named tuple that stands for the game: no leading `_`."""
    return f"private{attribute}" if attribute.startswith("_") else attribute


def _undecorated(play_one: Any) -> FunctionType:
    """Return `play_one`. Refuse other decorators, which compiling would silently drop."""
    if (body := inspect.unwrap(play_one)) is not play_one:
        place = SourceLine(body.__code__.co_filename, body.__code__.co_firstlineno)
        raise CompileError(place, "play_one can have no decorator but @compiled")
    return cast(FunctionType, body)


def _first_appended_to(tree: ast.FunctionDef) -> list[ast.expr]:
    """Return the values that are assigned to a name whose next use is `name.append(...)`."""
    nodes = list(ast.walk(tree))
    appended_to = [
        node.value for node in nodes if isinstance(node, ast.Attribute) and node.attr == "append"
    ]
    uses = sorted((node for node in nodes if isinstance(node, ast.Name)), key=_position)

    def next_use(name: ast.expr, after: ast.expr) -> ast.Name | None:
        later = (use for use in uses if _position(use) > _position(after))
        return next((use for use in later if use.id == getattr(name, "id", "")), None)

    found = []
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.target if isinstance(node, ast.AnnAssign) else node.targets[0]
            sides = (getattr(each, "elts", None) or [each] for each in (target, node.value))
            pairs = zip(*sides, strict=False)
            found += [value for name, value in pairs if next_use(name, value) in appended_to]
    return found


def _position(node: ast.expr) -> tuple[int, int]:
    return node.lineno, node.col_offset


class _Rewriter(ast.NodeTransformer):
    def __init__(self, translation: Translation, routine: Routine, *, is_main: bool) -> None:
        self._result, self._routine, self._source = translation, routine, routine.source
        self._counts_returns, self._checks_returns = is_main, routine.is_cached
        self._typed_by_append = _first_appended_to(routine.tree)

    def rewrite(self) -> None:
        tree, source = self._routine.tree, self._source
        self._result.reads_faces |= any(
            isinstance(node, ast.Attribute) and node.attr in _FACES and not source.is_shared(node)
            for node in ast.walk(tree)
        )
        if self._routine.is_cached and has_effect(source, source.tree):
            self._result.impurities.append(f"keeps state between trials at {source.place(tree)}")
        # Python worked the defaults out when it defined the function.
        tree.args.defaults = [
            self._default(value, f"default_{number}")
            for number, value in enumerate(source.function.__defaults__ or ())
        ]
        defaults = source.function.__kwdefaults__ or {}
        tree.args.kw_defaults = [
            self._default(defaults[each.arg], f"default_{each.arg}")
            if each.arg in defaults
            else None
            for each in tree.args.kwonlyargs
        ]
        if self._counts_returns:
            tree.args.args.append(ast.arg(TRIAL))
            tree.body.append(ast.Return(None, lineno=tree.end_lineno or tree.lineno, col_offset=0))
        self.generic_visit(tree)
        ast.fix_missing_locations(tree)

    def visit(self, node: ast.AST) -> Any:
        if not hasattr(node, "lineno"):
            return super().visit(node)
        if found := own_chance_or_state(self._source, node):
            self._result.impurities.append(f"{found} at {self._source.place(node)}")
            return node
        if advice := advice_against(node):
            self._refuse(node, advice)
        try:
            return super().visit(node)
        except CompileError as refusal:
            self._result.refusals.append(refusal)
            return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer = self._counts_returns, self._checks_returns
        self._counts_returns = self._checks_returns = False
        self.generic_visit(node)
        self._counts_returns, self._checks_returns = outer
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        match node.value:
            case ast.Call(ast.Attribute(owner, "say")) if not self._source.is_shared(owner):
                if has_effect(self._source, node.value):
                    problem = "A run skips say, so it must not deal, draw or change anything"
                    self._refuse(node, f"{problem}. Do that on the line before")
                return ast.copy_location(ast.Pass(), node)
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        """Raise a bare error. The message comes from playing the trial again in Python."""
        return ast.copy_location(ast.Raise(self._name_for(RuntimeError, "error", node)), node)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        node.msg = None
        return self.generic_visit(node)

    def visit_Return(self, node: ast.Return) -> Any:
        if self._counts_returns:
            return self._counted(node.value, node)
        self.generic_visit(node)
        if self._checks_returns and node.value:
            node.value = stand_in("kept_result", node, node.value)
        return node

    def visit_List(self, node: ast.List) -> ast.AST:
        """Type an empty list as one of integers, unless an append shows Numba what it holds."""
        if node.elts or node in self._typed_by_append:
            return self.generic_visit(node)
        return stand_in("no_integers", node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        match node:
            case ast.Compare(
                ops=[ast.In() | ast.NotIn()], comparators=[ast.Set() | ast.List() as items]
            ):
                node.comparators = [ast.Tuple(items.elts, ast.Load())]  # It needs no allocation.
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node.func:
            case ast.Attribute(owner, "sort") if not self._source.is_shared(owner):
                self.generic_visit(node)
                call = stand_in("sort", node, node.func.value)
                call.keywords = node.keywords
                return node if node.args else call
        if not (isinstance(node.func, ast.Attribute) and self._source.is_game(node.func.value)):
            return self.generic_visit(node)
        name, game = node.func.attr, node.func.value
        if [getattr(each, "attr", "") for each in node.args] == ["deck"] and not (
            node.keywords or self._source.is_shared(node.args[0])
        ):
            self._result.deck_methods.add(name)
            return self.visit_Attribute(node.func)
        function, takes_self = member_of(self._result.kind, name)
        member = inspect.getattr_static(self._result.kind, name, None)
        if function is None or isinstance(member, property | functools.cached_property):
            return self.generic_visit(node)
        routine = self._result.routine(function, is_method=takes_self, is_cached=is_cached(member))
        node.func = self._name_for(routine, f"method_{name}", node)
        self.generic_visit(node)
        node.args[:0] = [game] * takes_self
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if self._source.is_game(node.value):
            self._result.attributes.setdefault(node.attr, self._source.place(node))
            node.attr = field_name(node.attr)
            return node
        # Looked up here, and not by Numba, so that the value goes into the machine code's digest.
        if isinstance(owner := self._source.value_of(node.value), ModuleType):
            if not hasattr(owner, node.attr):
                raise CompileError(self._source.place(node), f"{ast.unparse(node)} is not defined")
            value = self._usable(getattr(owner, node.attr), node)
            return self._name_for(value, ast.unparse(node).replace(".", "__"), node)
        if not self._source.is_shared(node):
            self._result.other_attributes.setdefault(node.attr, self._source.place(node))
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        self._result.passes_self_on |= self._source.is_game(node)
        if node.id not in self._source.locals and node.id not in self._routine.names:
            if node.id not in self._source.outside:
                raise CompileError(self._source.place(node), f"The name {node.id} is not defined")
            value = self._usable(self._source.outside[node.id], node)
            self._routine.names[node.id] = value, self._source.place(node)
        return node

    def _counted(self, value: ast.expr | None, node: ast.Return) -> list[ast.stmt]:
        """Return statements that count each item of a returned dict, and return their number."""
        items: list[tuple[object, ast.expr]] = []
        match value:
            case ast.IfExp(test, body, orelse):
                choice = ast.If(
                    self.visit(test), self._counted(body, node), self._counted(orelse, node)
                )
                return [ast.copy_location(choice, node)]
            case ast.Dict(keys, values):
                items = [
                    (getattr(key, "value", None), each)
                    for key, each in zip(keys, values, strict=True)
                ]
            case ast.Call(ast.Name("dict"), [], keywords):
                items = [(each.arg, each.value) for each in keywords]
            case _ if value is not None:
                raise CompileError(self._source.place(node), _RETURN_A_DICT)
        names = [name for name, _ in items if isinstance(name, str)]
        if len(set(names)) < len(items):
            raise CompileError(self._source.place(node), f"{_RETURN_A_DICT}, with each name once")
        returned = self._result.returned
        returned += [name for name in names if name not in returned]
        # All are worked out before any is counted, since Python may yet have to play the trial.
        statements: list[ast.stmt] = [
            assignment(f"_observed_{name}", self.visit(each), each)
            for name, (_, each) in zip(map(returned.index, names), items, strict=True)
        ]
        for name, (_, each) in zip(map(returned.index, names), items, strict=True):
            arguments: list[ast.expr] = [load(TRIAL), ast.Constant(name), load(f"_observed_{name}")]
            statements.append(placed(ast.Expr(ast.Call(load(COUNT), arguments, [])), each))
        return [*statements, ast.copy_location(ast.Return(ast.Constant(len(items))), node)]

    def _usable(self, value: Any, node: ast.expr) -> Any:
        """Return a helper's routine, or any other value unchanged. Refuse what cannot be used."""
        if function := helper_in(value):
            return self._result.routine(function, is_method=False, is_cached=is_cached(value))
        if isinstance(value, ModuleType):
            self._refuse(node, "A module is no value. Name what you need of it, as in math.sqrt")
        elif callable(value) and not may_be_called(value):
            self._refuse(node, f"A compiled game has no {ast.unparse(node)}. {SIMPLER}")
        return value

    def _default(self, value: object, hint: str) -> ast.expr:
        tree = self._routine.tree
        if isinstance(value, list | set | dict):
            self._refuse(tree, "A default that can change is kept between trials. Give a tuple")
        elif callable(value):
            self._refuse(tree, "A default cannot be a function. Hand it in at each call")
        return self._name_for(value, hint, tree)

    def _name_for(self, value: object, hint: str, node: ast.AST) -> ast.Name:
        self._routine.names[name := f"_pipeline_{hint}"] = value, self._source.place(node)
        self._source.outside[name] = value.source.function if isinstance(value, Routine) else value
        return ast.copy_location(load(name), node)

    def _refuse(self, node: ast.AST, problem: str) -> None:
        self._result.refusals.append(CompileError(self._source.place(node), problem))
