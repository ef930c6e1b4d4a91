"""The built-in games, one to a file."""

from pipeline.components.base import find_components
from pipeline.components.game import Game

GAMES = find_components(__name__, Game)  # type: ignore[type-abstract]
