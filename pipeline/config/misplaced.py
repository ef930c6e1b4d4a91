"""Where a key belongs, that is no key of an experiment or of a config."""

from pipeline.components.base import Component
from pipeline.config.decks import DECK_KEYS
from pipeline.config.reading.nodes import Map, Node, one_line, scalars
from pipeline.config.variables import references
from pipeline.games import GAMES
from pipeline.shuffles import SHUFFLES
from pipeline.util.names import find_name, plain_name, shortened

_INCLUDES = ("include", "includes", "import", "imports", "extends", "inherit", "base")


def misplaced(key: str, value: Node, holder: Map) -> str | None:
    """`holder` is the mapping that has the key."""
    typed = shortened(one_line(value))
    if key in _INCLUDES:
        return (
            "A config is one file. Share values through `defaults` or YAML's anchors (&name and "
            "*name), and change them for one run with --set."
        )
    if find_name(key, [name for _, name in references([holder])]):
        return f"A variable is defined as `sweep: {{{key}: {typed}}}`."
    named = {plain_name(scalar.text) for scalar in scalars(holder)}
    kinds: dict[str, dict[str, type[Component]]] = {"game": {**GAMES}, "shuffle": {**SHUFFLES}}
    owners = [
        (name not in named, setting, name)
        for setting, own in kinds.items()
        for name, kind in own.items()
        if key in kind.model_fields
    ]
    if owners and not min(owners)[0]:
        _, setting, name = min(owners)
        return f"It is a parameter: write `{setting}: {{{name}: {{{key}: {typed}}}}}`."
    if step := next((each for each in (key, key.removesuffix("s")) if each in SHUFFLES), None):
        return f"It is a step: write `shuffle: {{{step}: {typed}}}`."
    if part := find_name("packs" if key == "decks" else key, DECK_KEYS):
        return f"Write `deck: {{{part}: {typed}}}`."
    if owners:
        _, setting, name = owners[0]
        return f"It is a parameter, as in `{setting}: {{{name}: {{{key}: {typed}}}}}`."
    return None
