"""Compiles a translated game with Numba: once for a machine, whatever its parameters' values."""

import ast
import builtins
import collections
import copy
import functools
import hashlib
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from types import FunctionType, NoneType
from typing import Any

import numba
import numpy as np
from numba import NumbaWarning, types

from pipeline.components.cards import Deck
from pipeline.components.game import Game
from pipeline.kernels import lists, stand_ins, trials
from pipeline.kernels import trial_memory as at
from pipeline.kernels.addresses import borrowed, peek
from pipeline.kernels.decorators import named_kernel
from pipeline.kernels.trials import as_trial, begin
from pipeline.simulation.compiler.attributes import read_attributes
from pipeline.simulation.compiler.errors import CompileError, explained
from pipeline.simulation.compiler.generator_loops import rewrite_generators
from pipeline.simulation.compiler.numba_passes import jitted
from pipeline.simulation.compiler.origin_checks import add_origin_checks
from pipeline.simulation.compiler.origins import Origins
from pipeline.simulation.compiler.recursion import rewrite_recursion
from pipeline.simulation.compiler.syntax import STAND_IN, names_in
from pipeline.simulation.compiler.translation import (
    COUNT,
    Routine,
    Translation,
    field_name,
    translation_of,
)
from pipeline.simulation.compiler.unset import check_unset_variables
from pipeline.simulation.compiler.values import (
    Shape,
    as_constant,
    as_parameter,
    classes_in,
    declared_types,
    fingerprint,
    require_usable,
    shape_of,
)

MachineCode = Callable[[int, int, int, int, int], None]
"""Takes the addresses of a trial's memory and of seeds, their first trial, a start and a stop."""

_Trees = dict[Routine, ast.FunctionDef]

_UNCHECKED = {"blackjack", "holdem"}
"""Built-in games whose parameters keep their numbers small, and that checks would slow down."""
_MOST_NODES_INLINED = 6000
_IN_PLACE_OF: dict[object, object] = {
    any: stand_ins.any_of,
    all: stand_ins.all_of,
    sorted: lists.sorted_copy,
    # What happens to lie in memory could not be reproduced.
    np.empty: np.zeros,
    np.empty_like: np.zeros_like,
}
_STAND_INS = vars(stand_ins) | vars(lists)
_OPTIONAL = {float: types.float64, int: types.int64, bool: types.boolean}


@functools.cache
def program_of(kind: type[Game]) -> "Program":
    return Program(translation_of(kind))


class Program:
    def __init__(self, translation: Translation) -> None:
        for refusal in translation.refusals:
            raise refusal
        self._translation, self.names = translation, translation.returned
        kind = translation.kind
        self._is_checked = not (kind.is_built_in() and kind.name in _UNCHECKED)
        self._constants = {each: _constants(each) for each in translation.routines.values()}
        self._by_shapes: dict[object, Any] = {}
        self._by_digest: dict[str, Any] = {}
        self._failures: dict[object, CompileError] = {}

    def entry_for(self, game: Game, deck: Deck) -> MachineCode:
        """Machine code that plays this game. Raises `CompileError` if there can be none."""
        values, kinds, shapes = [], [], {}
        for name, written in read_attributes(self._translation, game, deck).items():
            values.append(value := as_parameter(written, declared_types(game, name)))
            require_usable(value, f"self.{name}", self._translation.attributes[name])
            kinds.append(_optional_type(game, name, value) or numba.typeof(value))
            shapes[name] = shape_of(written, value)
        key = *shapes.values(), *(classes := classes_in(tuple(values)))
        if key not in self._by_shapes:
            self._by_shapes[key] = self._kernel(self._trees(shapes), classes)
        signature = types.Tuple(kinds), *[types.int64] * 5
        return functools.partial(self._compiled(self._by_shapes[key], signature), tuple(values))

    def _compiled(self, kernel: Any, signature: tuple[Any, ...]) -> Any:
        key, main = (kernel, signature), self._translation.main
        if signature not in kernel.overloads and key not in self._failures:
            try:
                with warnings.catch_warnings(action="ignore", category=NumbaWarning):
                    kernel.compile(signature)
            except Exception as error:  # Unusual code can make Numba raise anything.
                files = {routine.source.file for routine in self._constants}
                self._failures[key] = explained(error, files, main.source.place(main.tree))
        if key in self._failures:
            raise self._failures[key]
        return kernel.overloads[signature].entry_point

    def _trees(self, attributes: Mapping[str, Shape]) -> _Trees:
        """Each routine as Numba is to see it, for a game whose attributes have these shapes."""
        trees = {routine: copy.deepcopy(routine.tree) for routine in self._constants}
        if self._is_checked:
            origins = Origins(self._translation, trees, attributes)
            for routine, tree in trees.items():
                add_origin_checks(tree, routine.source, origins)
        for routine, tree in trees.items():
            check_unset_variables(tree)
            rewrite_recursion(tree, routine)
            rewrite_generators(tree, routine.source)
        return trees

    def _kernel(self, trees: _Trees, classes: list[type]) -> Any:
        digest = self._digest(trees, classes)
        if digest not in self._by_digest:
            fields = list(map(field_name, self._translation.attributes))
            play_one = self._functions(trees, digest)[self._translation.main]
            loop = _loop(play_one, collections.namedtuple("the_game", fields))
            loop.__name__ = loop.__qualname__ = f"play_{digest}"
            self._by_digest[digest] = named_kernel(loop, f"game-{digest}")
        return self._by_digest[digest]

    def _functions(self, trees: _Trees, digest: str) -> dict[Routine, Any]:
        functions, namespaces = {}, {}
        inlined = {self._translation.main, *_worth_inlining(list(trees))}
        for number, (routine, tree) in enumerate(trees.items()):
            names = namespaces[routine] = self._namespace(routine, tree)
            # Machine code from several processes meets in one, so its symbols must all differ.
            function = _defined(tree, routine.source.file, names, f"{tree.name}_{number}_{digest}")
            functions[routine] = jitted(
                function, is_checked=self._is_checked, is_inlined=routine in inlined
            )
        for routine, names in namespaces.items():
            names |= {
                name: functions[each]
                for name, (each, _) in routine.names.items()
                if isinstance(each, Routine)
            }
        return functions

    def _namespace(self, routine: Routine, tree: ast.FunctionDef) -> dict[str, Any]:
        """The globals of a routine, but for its helpers."""
        names: dict[str, Any] = {COUNT: trials.count, "__builtins__": builtins}
        for name in names_in(tree):
            if name.startswith(STAND_IN):
                names[name] = _STAND_INS[name.removeprefix(STAND_IN)]
        for name, value in self._constants[routine].items():
            names[name] = _IN_PLACE_OF.get(value, value) if callable(value) else value
        return names

    def _digest(self, trees: _Trees, classes: list[type]) -> str:
        """A hash of all that the machine code is made from, besides the kernels' own source."""
        kind, numbers = self._translation.kind, {each: n for n, each in enumerate(trees)}
        parts: list[object] = [kind.__module__, kind.__qualname__, kind.source_digest]
        parts += [
            np.__version__,
            _own_source(),
            self._is_checked,
            list(self._translation.attributes),
        ]
        parts += map(fingerprint, classes)
        for routine, tree in trees.items():
            constants = self._constants[routine]
            parts.append(ast.dump(tree))
            parts += [
                (name, fingerprint(constants[name]) if name in constants else numbers[value])
                for name, (value, _) in routine.names.items()
            ]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@functools.cache
def _own_source() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(b"\0".join(sources)).hexdigest()


def _worth_inlining(routines: list[Routine]) -> set[Routine]:
    """A call that passes arrays costs more than a card does, but each copy must be compiled."""
    calls = {routine: routine.calls() for routine in routines}
    uses = sum(calls.values(), collections.Counter[Routine]())
    sizes: dict[Routine, int] = {}

    def size_inline(routine: Routine) -> int:
        """With all that is inlined into it; 0 if it is called instead."""
        if routine not in sizes:
            sizes[routine] = _MOST_NODES_INLINED + 1  # So that a recursion is too large.
            inner = sum(count * size_inline(each) for each, count in calls[routine].items())
            size = inner + sum(1 for _ in ast.walk(routine.tree))
            sizes[routine] = size if size * uses[routine] <= _MOST_NODES_INLINED else 0
        return sizes[routine]

    return set(filter(size_inline, routines))


def _loop(play_one: Any, game_type: Any) -> Any:
    def play(values: Any, memory: int, seeds: int, first: int, start: int, stop: int) -> None:
        game, trial = game_type(*borrowed(values)), as_trial(memory)
        for number in range(start, stop):
            begin(trial, seeds + 2 * 8 * at.SEED_WORDS * (number - first), number)
            if play_one(game, trial, trial) != peek(trial, at.OBSERVABLES):
                raise ValueError("an observable is missing")

    return play


def _defined(tree: ast.FunctionDef, file: str, names: dict[str, Any], symbol: str) -> FunctionType:
    """The rewritten function, whose globals are `names`."""
    made: dict[str, Any] = {}
    exec(compile(ast.Module([ast.fix_missing_locations(tree)], []), file, "exec"), names, made)
    function: FunctionType = made[tree.name]
    function.__qualname__ = symbol
    return function


def _constants(routine: Routine) -> dict[str, Any]:
    """What its global names stand for, but for its helpers."""
    constants = {}
    for name, (value, place) in routine.names.items():
        if not isinstance(value, Routine):
            constants[name] = as_constant(value)
            if not callable(value):
                written = name.removeprefix("_pipeline_").replace("__", ".")
                require_usable(constants[name], written, place)
    return constants


def _optional_type(game: Game, name: str, value: object) -> Any:
    """One type for a parameter that may be a number or None, so that both values compile."""
    declared = declared_types(game, name)
    kind = next((each for each in _OPTIONAL if each in declared), None)
    fits = value is None or type(value) is kind or (kind is int and type(value) is bool)
    return types.Optional(_OPTIONAL[kind]) if kind and NoneType in declared and fits else None
