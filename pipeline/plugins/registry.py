"""The games and shuffles that one config can name."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata

from pipeline.components.base import Component
from pipeline.components.game import Game
from pipeline.components.shuffle import Shuffle
from pipeline.games import GAMES
from pipeline.plugins.capture import capture_installed
from pipeline.plugins.loader import load_plugin
from pipeline.plugins.sources import PluginError, PluginSource
from pipeline.shuffles import SHUFFLES
from pipeline.util.names import plain_name

Name = tuple[type[Component], str]
"""Game or Shuffle, and a name: each of the two has its own names."""

BUILT_IN = "built in"
ENTRY_POINTS = "pipeline.plugins"
REPEAT = "repeat"
"""The step that repeats other steps. It belongs to the config, so no shuffle may take its name."""


class Registry:
    """Finds a name among the plug-ins that were added, then installed ones, then the built-ins.

    `sources` holds the plug-ins that were added, and the installed ones that were asked for.
    `notes` says where a plug-in hides a built-in, and `faults` why an installed one is not used.
    """

    def __init__(self, *, use_installed: bool = True) -> None:
        self.sources: list[PluginSource] = []
        self.faults: list[str] = []
        self.notes: dict[str, None] = {}
        self._kinds: dict[type[Component], dict[str, type[Component]]] = {
            Game: dict(GAMES),
            Shuffle: dict(SHUFFLES),
        }
        self._origins: dict[type[Component], PluginSource] = {}
        self._may_load_installed = use_installed

    def add(self, source: PluginSource) -> None:
        if all(source.identity != added.identity for added in self.sources):
            self._register(source)
            self.sources.append(source)

    def find(self, base: type[Component], typed: str) -> type[Component] | None:
        """Return the game or shuffle of that name, however it is spelt."""
        name = plain_name(typed)
        kind = (self._kinds[base] if self._owner(base, name) else self.everything(base)).get(name)
        if kind and (source := self._origins.get(kind)):
            if source not in self.sources:
                self.sources.append(source)
            if name in (GAMES if base is Game else SHUFFLES):
                self.notes[f"{name!r} is the one in {source.name}, not the built-in one."] = None
        return kind

    def everything(self, base: type[Component]) -> Mapping[str, type[Component]]:
        """Return all the games or all the shuffles by name, installed ones included."""
        if self._may_load_installed:
            self._may_load_installed = False
            self._load_installed()
        return self._kinds[base]

    def origin(self, kind: type[Component]) -> str:
        return self._origins[kind].name if kind in self._origins else BUILT_IN

    def _register(self, source: PluginSource) -> None:
        added: dict[Name, type[Component]] = {}
        for kind in load_plugin(source):
            base, name = _name(kind)
            owner = source.name if (base, name) in added else self._owner(base, name)
            if owner:
                raise PluginError(
                    f"the plug-in {source.name} defines the {base.__name__.lower()} {name!r}, "
                    f"a name that is already taken ({owner}). Rename one of them."
                )
            added[base, name] = kind
        for (base, name), kind in added.items():
            self._kinds[base][name] = kind
            self._origins[kind] = source

    def _owner(self, base: type[Component], name: str) -> str | None:
        """Return who has taken the name, so that no later plug-in can. A built-in gives way."""
        if (base, name) == (Shuffle, REPEAT):
            return BUILT_IN
        kind = self._kinds[base].get(name)
        return self._origins[kind].name if kind in self._origins else None

    def _load_installed(self) -> None:
        """Register the installed plug-ins. A broken one stops only the configs that use it."""
        names: dict[PluginSource, set[Name]] = {}
        for module in sorted({point.module for point in metadata.entry_points(group=ENTRY_POINTS)}):
            with self._noting_faults():
                source = capture_installed(module)
                names[source] = set(map(_name, load_plugin(source)))
        for source in names:
            with self._noting_faults():
                for other in names.keys() - {source}:
                    if shared := names[source] & names[other]:
                        raise PluginError(
                            f"the installed plug-in {source.name} is not used, as {other.name} "
                            f"also defines {min(name for _, name in shared)!r}. Uninstall one."
                        )
                self._register(source)

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except PluginError as error:
            self.faults.append(str(error))


def _name(kind: type[Component]) -> Name:
    return Game if issubclass(kind, Game) else Shuffle, kind.name
