"""Builds an experiment's cells from its template, and checks that each can be played."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from operator import itemgetter
from typing import Generic, TypeVar

from pipeline.components.faults import describe_failure
from pipeline.components.game import Game
from pipeline.components.shuffle import Steps
from pipeline.components.simulation import Simulation
from pipeline.config.components import ComponentReader
from pipeline.config.layout import Layout
from pipeline.config.model import Cell
from pipeline.config.nodes import Node, atom_text
from pipeline.config.problems import LocatedError, Place, Problem, Problems, mistake
from pipeline.config.templates import Template
from pipeline.config.trials import read_trials
from pipeline.config.values import read_count_within
from pipeline.config.variables import Choice, Variables
from pipeline.limits import MAX_DECK_SIZE, MAX_SEED
from pipeline.names import find_name, shortened, unknown_name
from pipeline.plugins.contract import check_declarations
from pipeline.plugins.sources import PluginError
from pipeline.stats.trials import Trials

T = TypeVar("T")

_ENOUGH_PROBLEMS = 500


def read_deck_size(node: Node) -> int:
    return read_count_within(node, "deck_size", 2, MAX_DECK_SIZE)


def read_seed(node: Node) -> int:
    return read_count_within(node, "seed", 0, MAX_SEED)


class _Shared(Generic[T]):
    """A part of a cell, made once for all the cells that agree on the dimensions it depends on.

    It is None where it could not be made; the reason has then been reported.
    """

    def __init__(
        self, make: Callable[[Choice], T], needs: set[str], of: int, problems: Problems
    ) -> None:
        self.needs = needs
        self._make, self._problems = make, problems
        self._key = _key_along(needs)
        self._recurs = len(needs) < of
        self._made: dict[object, T | None] = {}

    def __call__(self, choice: Choice) -> T | None:
        key = self._key(choice)
        if key in self._made:
            return self._made[key]
        part = None
        with self._problems:
            part = self._make(choice)
        if self._recurs:
            self._made[key] = part
        return part


class CellBuilder:
    def __init__(self, template: Template, reader: ComponentReader, problems: Problems) -> None:
        self.layout = Layout()
        self._template, self._reader, self._problems = template, reader, problems
        self._variables = Variables(template.dimensions)
        kind = template.game or Game
        self._game = self._setting("game", self._read_game, None)
        no_steps: Steps | None = None if kind.uses_shuffle else ()
        self._shuffle = self._setting("shuffle", reader.steps, no_steps)
        self._deck = self._setting("deck_size", read_deck_size, None if kind.uses_deck_size else 0)
        self._trials = self._setting("trials", read_trials, None)
        self._seed = self._setting("seed", read_seed, None)
        self._metrics: dict[object, tuple[str, ...]] = {}
        self._rules_key = _key_along(self._game.needs | self._deck.needs)
        self._targets: dict[tuple[Trials, str], Trials] = {}

    def cells(self, indices: Iterable[tuple[int, ...]]) -> list[Cell]:
        """The cells at these places. They are incomplete if there is any problem."""
        cells = []
        most = len(self._problems) + _ENOUGH_PROBLEMS
        for index in indices:
            if cell := self._cell(index):
                cells.append(cell)
            elif len(self._problems) > most:
                break
        return cells

    def _setting(self, name: str, read: Callable[[Node], T], absent: T | None) -> _Shared[T | None]:
        node = self._template.settings.get(name)
        return _Shared(
            lambda choice: absent if node is None else read(self._variables.fill(node, choice)),
            set(() if node is None else self._variables.needs(node)),
            len(self._template.dimensions),
            self._problems,
        )

    def _read_game(self, node: Node) -> Game:
        kind, first = self._reader.game_kind(node), self._template.game
        if first and kind is not first:
            raise mistake(
                node.place,
                f"an experiment has one game, but this one has {first.name} and {kind.name}. "
                "Give each its own experiment.",
            )
        return self._reader.game(node)

    def _cell(self, index: tuple[int, ...]) -> Cell | None:
        choice = dict(zip(self._template.dimensions, index, strict=True))
        game, steps, deck_size = self._game(choice), self._shuffle(choice), self._deck(choice)
        trials, seed = self._trials(choice), self._seed(choice)
        if game is None or deck_size is None:
            return None
        with self._problems:
            try:
                metrics = self._checked_metrics(game, steps or (), deck_size, choice)
                trials = trials and self._with_metric(trials, metrics, choice)
                # Once there is a problem, cells are only checked: none will be played.
                if not self._problems and trials and steps is not None and seed is not None:
                    return Cell(index, Simulation(game, steps, deck_size, seed), trials)
            except LocatedError:
                raise
            except (Exception, SystemExit) as error:
                raise self._in_cell(self._game_place, _failure(game, error), choice) from error
        return None

    @property
    def _game_place(self) -> Place:
        return self._template.settings["game"].place

    def _checked_metrics(
        self, game: Game, steps: Steps, deck_size: int, choice: Choice
    ) -> tuple[str, ...]:
        """The names of the cell's metrics, once the game has agreed to its deck and shuffle."""
        try:
            game.check(deck_size, steps)
        except ValueError as error:
            message = f"{str(error).rstrip('.')}."
            raise self._in_cell(self._deck_place(choice), message, choice) from None
        key = self._rules_key(choice)
        if key not in self._metrics:
            observables, metrics = game.observables(deck_size), game.metrics(deck_size)
            if not game.is_built_in():
                check_declarations(game.name, observables, metrics)
            self.layout.add(observables, metrics)
            self._metrics[key] = tuple(metrics)
        return self._metrics[key]

    def _with_metric(self, trials: Trials, metrics: tuple[str, ...], choice: Choice) -> Trials:
        if not trials.has_target:
            return trials
        metric = metrics[0] if trials.metric is None else find_name(trials.metric, metrics)
        if metric is None:
            message = unknown_name("metric", trials.metric or "", metrics)
            raise self._in_cell(self._template.settings["trials"].place, message, choice)
        if (trials, metric) not in self._targets:
            self._targets[trials, metric] = replace(trials, metric=metric)
        return self._targets[trials, metric]

    def _deck_place(self, choice: Choice) -> Place:
        """Where the cell's deck size is written; where its game is, if the size is a default."""
        node = self._template.settings.get("deck_size")
        if node and ("deck_size" in self._template.written.own or self._deck.needs):
            return self._variables.fill(node, choice).place
        return self._game_place

    def _in_cell(self, place: Place, message: str, choice: Choice) -> LocatedError:
        labels = _describe(self._template, choice)
        cell = f"in the experiment {self._template.written.name!r}{labels}: "
        return LocatedError(Problem(place, message, cell))


def _key_along(dimensions: set[str]) -> Callable[[Choice], object]:
    return itemgetter(*dimensions) if dimensions else lambda choice: ()


def _failure(game: Game, error: BaseException) -> str:
    if isinstance(error, PluginError):
        return str(error)
    return f"setting up {game.name} raised {describe_failure(error)}"


def _describe(template: Template, choice: Mapping[str, int]) -> str:
    labels = (
        f"{name}={shortened(atom_text(dimension.labels[choice[name]]))}"
        for name, dimension in template.dimensions.items()
    )
    return f", where {', '.join(labels)}" if choice else ""
